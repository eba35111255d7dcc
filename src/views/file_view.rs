//! One file: its text to read and edit, or its picture.

use leptos::prelude::*;
use leptos::{ev, html};
use tools::Text;
use wasm_bindgen_futures::spawn_local;

use super::attachment::address_of;
use super::dialog::Dialog;
use super::widgets::{file_size, loaded};
use crate::app::app;
use crate::browser::blob;
use crate::store::files::{self, Author, File};

/// A text box grows slow past this.
const MAX_EDITED_BYTES: usize = 1_000_000;
const SHOWN_BYTES: usize = 100_000;

#[component]
pub fn FileView(file: File, viewed: RwSignal<Option<File>>) -> impl IntoView {
    let (file, changed) = (StoredValue::new(file), RwSignal::new(false));
    let text = loaded(move || async move { file.try_get_value().ok_or("")?.version.text(2 * MAX_EDITED_BYTES).await });
    let content = move || {
        Some(match text.get()? {
            Ok(Some(text)) if text.content.len() <= MAX_EDITED_BYTES => view! { <Editor file=file.get_value() text viewed changed /> }.into_any(),
            Ok(Some(Text { content, .. })) => view! {
                <p class="hint">"This is the start of the file. It is too large to edit here: download it, or ask the agent."</p>
                <pre class="diff" tabindex="0">{content[..content.floor_char_boundary(SHOWN_BYTES)].to_owned()}</pre>
            }
            .into_any(),
            Ok(None) => view! { <Picture file=file.get_value() /> }.into_any(),
            Err(error) => view! { <p class="note problem" role="alert">{error.to_string()}</p> }.into_any(),
        })
    };
    view! { <Dialog title=file.get_value().path.to_string() wide=true unsaved=changed on_close=move || viewed.set(None)>{content}</Dialog> }
}

#[component]
fn Editor(file: File, text: Text, viewed: RwSignal<Option<File>>, changed: RwSignal<bool>) -> impl IntoView {
    let (node, problem) = (NodeRef::<html::Textarea>::new(), RwSignal::new(None));
    let shown = text.content.clone();
    let save = move |event: ev::SubmitEvent| {
        event.prevent_default();
        let Some(node) = node.get_untracked() else { return };
        let (path, content, version) = (file.path.clone(), text.changed_to(&node.value()), file.version.blob.clone());
        spawn_local(async move {
            // After a failure the dialog stays, so that the edit is not lost.
            match files::save(path, &blob::of(content.as_bytes()), Some(version), Author::User).await {
                Ok(()) => drop(viewed.try_set(None)),
                Err(error) => drop(problem.try_set(Some(format!("Not saved. {error}")))),
            }
            app().files_changed();
        });
    };
    view! {
        <form on:submit=save>
            <textarea class="source" aria-label="File content" spellcheck="false" node_ref=node prop:value=shown on:input=move |_| changed.set(true) />
            {move || problem.get().map(|problem| view! { <p class="note problem" role="alert">{problem}</p> })}
            <div class="actions"><button class="primary" disabled=move || !changed.get()>"Save"</button></div>
        </form>
    }
}

#[component]
fn Picture(file: File) -> impl IntoView {
    let (File { path, version }, failed) = (file, RwSignal::new(false));
    let size = file_size(version.bytes);
    let source = address_of(move || {
        let version = version.clone();
        async move { version.blob().await.ok() }
    });
    view! {
        <img class="whole" src=source alt=path.to_string() hidden=failed on:error=move |_| failed.set(true) />
        <p class="hint">{size}{move || failed.get().then_some(". There is no preview of this kind of file; download it to open it.")}</p>
    }
}
