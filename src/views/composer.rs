//! Where the user writes.

use agent::Part;
use leptos::html::Textarea;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, HtmlElement};

use super::attachment::{Chip, Preview};
use super::icon::Icon;
use super::pickers::Pickers;
use super::usage::ChatUsage;
use super::widgets::{FileButton, IconButton, TextBox, files_in};
use crate::browser::blob;
use crate::chat::{Attachment, Chat, Runner};

/// A longer paste would make typing slow, and becomes a file.
const MAX_PASTE_BYTES: usize = 20_000;

/// Gives the focus to the text box, as when the button that had it goes away.
pub fn focus() {
    if let Ok(Some(node)) = document().query_selector(".composer textarea") {
        drop(node.unchecked_into::<HtmlElement>().focus());
    }
}

#[component]
pub fn Composer(chat: Chat) -> impl IntoView {
    let node = NodeRef::<Textarea>::new();
    // On a phone, that would bring up the keyboard over a chat that was opened to be read. A widget that
    // comes back after a navigation must leave the focus with the page.
    let has_mouse = window().match_media("(pointer: coarse)").ok().flatten().is_none_or(|coarse| !coarse.matches());
    Effect::new(move |_| {
        node.get().filter(|_| has_mouse && crate::embed::embed().is_none()).map(|node| node.focus().is_ok())
    });

    let paste = move |event: ClipboardEvent| {
        let Some(data) = event.clipboard_data() else { return };
        let text = data.get_data("text/plain").unwrap_or_default();
        // A spreadsheet or a word processor adds a picture of the text that was copied.
        let is_rich_text = !text.trim().is_empty() && data.types().includes(&"text/html".into(), 0);
        let mut files = if is_rich_text { Vec::new() } else { files_in(data.files()) };
        if files.is_empty() && text.len() > MAX_PASTE_BYTES {
            files.push(("pasted.txt".into(), blob::of(text.as_bytes())));
        }
        if !files.is_empty() {
            event.prevent_default();
            chat.attach(files);
        }
    };
    let attachment = move |Attachment { id, name, part, .. }| {
        let label = format!("Remove {name}");
        let remove = move |_| {
            chat.detach(id);
            focus();
        };
        view! {
            <div class="pending">
                {part.map_or_else(|| view! { <Chip name detail="Preparing…" /> }.into_any(), |part| view! { <Preview chat part /> }.into_any())}
                <IconButton icon=Icon::Close label on:click=remove />
            </div>
        }
    };
    let waiting = move |parts: Vec<Part>| {
        let text = parts.iter().filter_map(|part| part.text().or(part.path())).collect::<Vec<_>>().join(", ");
        let elsewhere = chat.run.runner.get() == Runner::AnotherTab;
        let when = if elsewhere { "Sent when the other tab is done" } else { "Joins at the next step" };
        view! { <p class="waiting"><b>{when}</b><span dir="auto">{text}</span></p> }
    };
    let is_running = Memo::new(move |_| chat.run.runner.get() != Runner::Nobody);
    let stop = move |_| {
        chat.stop();
        focus();
    };
    let send = move |_| {
        chat.send_draft();
        focus();
    };
    view! {
        <div class="column">
            {move || chat.run.waiting.get().into_iter().map(waiting).collect_view()}
            <div class="composer" on:paste=paste>
                <div class="previews">
                    <For each=move || chat.draft.attachments.get() key=|one| (one.id, one.part.is_some()) children=attachment />
                </div>
                <TextBox label="Message" placeholder="Ask anything" text=chat.draft.text.clone().into() node on_submit=move || chat.send_draft() />
                <div class="controls">
                    <FileButton icon=Icon::Clip label="Attach" on_files=move |files| chat.attach(files) />
                    <Pickers chat />
                    {move || is_running.get().then(|| view! { <IconButton icon=Icon::Stop label="Stop" class="stop" on:click=stop /> })}
                    <IconButton icon=Icon::Send label="Send" class="primary" on:click=send />
                </div>
            </div>
            <ChatUsage chat />
        </div>
    }
}
