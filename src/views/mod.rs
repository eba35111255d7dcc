//! The screen. Views read state and call its methods; they keep none that matters.

mod attachment;
mod block;
mod composer;
mod dialog;
mod file_history;
mod file_view;
mod files;
mod icon;
mod markdown;
mod notices;
mod pickers;
mod prompt;
mod secret_form;
mod sidebar;
mod tool_card;
mod transcript;
mod turn;
mod usage;
mod welcome;
mod widgets;

use gloo_events::EventListener;
use leptos::prelude::*;

pub use self::composer::focus;
use self::icon::Icon;
use self::widgets::{IconButton, files_in};
use crate::app::app;
use crate::embed::embed;

#[component]
pub fn NeedsHttps() -> impl IntoView {
    let advice =
        "Open it at 127.0.0.1 on the machine that runs it, or put it, and any page that embeds it, behind HTTPS.";
    view! { <main class="welcome"><h1>"intab needs HTTPS"</h1><p>{advice}</p></main> }
}

#[component]
pub fn Root() -> impl IntoView {
    fit_above_keyboard();
    let (chats_open, files_open, dragging) = (RwSignal::new(false), RwSignal::new(false), RwSignal::new(false));
    provide_context(dialog::Questions::default());
    let title = Memo::new(|_| app().current.get().map(|chat| chat.title()).unwrap_or_default());
    Effect::new(move || {
        document()
            .set_title(&title.with(|title| if title.is_empty() { "intab".into() } else { format!("{title} · intab") }))
    });

    let heading = move || {
        let agents_title = || app().current.get()?.agent()?.title;
        let own = Some(title.get()).filter(|title| !title.is_empty());
        if embed().is_some() { agents_title().or(own).unwrap_or("Chat".into()) } else { own.unwrap_or("intab".into()) }
    };
    let can_close = || embed().is_some_and(|embed| embed.look.read().layout.as_deref() != Some("inline"));
    let close = || embed().iter().for_each(|embed| embed.set_open(false));
    let escape = move |event: web_sys::KeyboardEvent| {
        let in_composer =
            event_target::<web_sys::Element>(&event).matches(".composer > .text-box textarea").unwrap_or(false);
        if event.key() == "Escape" && in_composer && !widgets::is_composing(&event) && can_close() {
            close();
        }
    };

    let holds_files = |event: &web_sys::DragEvent| {
        event.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0))
    };
    let drag_over = move |event: web_sys::DragEvent| {
        if holds_files(&event) {
            event.prevent_default();
            dragging.set(true);
        }
    };
    let drop_files = move |event: web_sys::DragEvent| {
        dragging.set(false);
        // The Files panel takes what is dropped on it.
        if let Some(chat) = app().current.get_untracked().filter(|_| holds_files(&event) && !event.default_prevented())
        {
            event.prevent_default();
            chat.attach(files_in(event.data_transfer().and_then(|data| data.files())));
        }
    };
    view! {
        <div class="app" class:embedded=embed().is_some() class:dragging=dragging on:keydown=escape on:dragover=drag_over on:dragleave=move |_| dragging.set(false) on:drop=drop_files>
            <main>
                <header class="bar">
                    <IconButton icon=Icon::Menu label="Chats" class="narrow-only" on:click=move |_| chats_open.set(true) />
                    <h1>{heading}</h1>
                    <sidebar::NewChat />
                    <button class="quiet" aria-expanded=move || files_open.get().to_string() on:click=move |_| files_open.update(|open| *open = !*open)>
                        {Icon::Folder.view()}
                        <span class="wide-label">"Files"</span>
                    </button>
                    {move || can_close().then(|| view! { <IconButton icon=Icon::Close label="Close chat" on:click=move |_| close() /> })}
                </header>
                {move || app().current.get().map(|chat| view! {
                    <transcript::Transcript chat />
                    <notices::Notices chat />
                    <composer::Composer chat />
                })}
            </main>
            <sidebar::Sidebar open=chats_open />
            {move || files_open.get().then(|| view! { <files::FilesPanel open=files_open /> })}
            <dialog::QuestionDialog />
            <div class="unseen" aria-live="polite" aria-atomic="true">{|| app().announcement.get()}</div>
        </div>
    }
}

/// Safari lays its keyboard over the page, where other browsers make the page shorter.
fn fit_above_keyboard() {
    let (Some(viewport), Some(body)) = (window().visual_viewport(), document().body()) else { return };
    let visible = viewport.clone();
    let fit = move |_: &_| {
        if visible.scale() <= 1.0 {
            drop(body.style().set_property("--visible-height", &format!("{}px", visible.height() as u32)));
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
    };
    EventListener::new(&viewport, "resize", fit).forget();
}
