//! The Files panel.

use leptos::prelude::*;
use web_sys::{Blob, DragEvent};

use super::dialog::{Question, Questions};
use super::file_history::History;
use super::file_view::FileView;
use super::icon::Icon;
use super::widgets::{FileButton, IconButton, file_size, files_in, loaded};
use crate::app::app;
use crate::browser::blob;
use crate::store::files::{self, Author, File, stored_path};
use crate::store::{Error, Result};

const PAGE: usize = 200;

/// Runs changes to the store, and shows in the panel why one failed.
#[derive(Clone, Copy)]
pub struct Changer(RwSignal<Option<String>>);

impl Changer {
    pub fn run(self, change: impl Future<Output = Result<()>> + 'static) {
        self.0.try_set(None);
        app().attempt(async move {
            let outcome = change.await;
            app().files_changed();
            // If the panel has closed, the app tells it instead.
            outcome.or_else(|error| self.0.try_set(Some(error.to_string())).map_or(Ok(()), |_| Err(error)))
        });
    }
}

#[component]
pub fn FilesPanel(open: RwSignal<bool>) -> impl IntoView {
    let (changer, viewed, limit) = (Changer(RwSignal::new(None)), RwSignal::new(None), RwSignal::new(PAGE));
    let listed = loaded(|| {
        app().files.track();
        files::list()
    });
    let files = Memo::new(move |_| listed.get().and_then(Result::ok).unwrap_or_default());
    let problem = move || changer.0.get().or_else(|| listed.read().as_ref()?.as_ref().err().map(Error::to_string));
    let upload = move |picked: Vec<(String, Blob)>| {
        changer.run(async {
            let mut problems = Vec::new();
            for (name, blob) in picked {
                let added = async { files::add(stored_path(&name)?, &blob).await }.await;
                problems.extend(added.err().map(|error| format!("{name} was not saved. {error}")));
            }
            if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
        });
    };
    let dropped = move |event: DragEvent| {
        event.prevent_default();
        upload(files_in(event.data_transfer().and_then(|data| data.files())));
    };
    view! {
        <aside class="files" aria-label="Files" on:drop=dropped>
            <div class="bar">
                <h2>"Files"</h2>
                <FileButton icon=Icon::Upload label="Upload" worded=true on_files=upload />
                <IconButton icon=Icon::Close label="Close files" on:click=move |_| open.set(false) />
            </div>
            {move || problem().map(|problem| view! { <p class="note problem" role="alert">{problem}</p> })}
            <div class="scrolls">
                <ul class="rows">
                    <For each=move || files.get().into_iter().take(limit.get()) key=File::clone let:file><FileRow file changer viewed /></For>
                </ul>
                {move || files.read().is_empty().then(|| view! {
                    <p class="hint">"No files yet. Attachments and what the agent writes are kept here, for all of your chats."</p>
                })}
                {move || (files.read().len() > limit.get()).then(|| view! {
                    <button class="quiet" on:click=move |_| *limit.write() += PAGE>"Show more"</button>
                })}
                <History changer files />
            </div>
            {move || viewed.get().map(|file| view! { <FileView file viewed /> })}
        </aside>
    }
}

#[component]
fn FileRow(file: File, changer: Changer, viewed: RwSignal<Option<File>>) -> impl IntoView {
    let questions: Questions = expect_context();
    let (name, size, file) = (file.path.to_string(), file_size(file.version.bytes), StoredValue::new(file));
    let rename = move |_| {
        let from = file.get_value().path;
        let question =
            Question { title: "Rename file", text: "Name".into(), field: Some(from.to_string()), action: "Save" };
        questions.ask(question, move |to| {
            let from = from.clone();
            if to != from.as_str() {
                changer.run(async move { files::rename(from, stored_path(&to)?).await });
            }
        });
    };
    let download = move |_| {
        let File { path, version } = file.get_value();
        changer.run(async move { Ok(blob::download(path.name(), &version.blob().await?)?) });
    };
    let delete = move |_| changer.run(delete(file.get_value(), changer, questions));
    view! {
        <li>
            <button class="row" on:click=move |_| viewed.set(Some(file.get_value()))><span dir="auto">{name.clone()}</span><small>{size}</small></button>
            <div class="row-actions">
                <IconButton icon=Icon::Pencil label=format!("Rename {name}") on:click=rename />
                <IconButton icon=Icon::Download label=format!("Download {name}") on:click=download />
                <IconButton icon=Icon::Trash label=format!("Delete {name}") on:click=delete />
            </div>
        </li>
    }
}

/// Recording a deletion takes room. When there is none, the way out is to delete for good.
async fn delete(file: File, changer: Changer, questions: Questions) -> Result<()> {
    match files::delete(file.path.clone(), Author::User).await {
        Err(Error::Full) => {
            let text = format!("The storage is full, so deleting {} could not be undone.", file.path);
            let question = Question { title: "Delete it for good?", text, field: None, action: "Delete" };
            questions.ask(question, move |_| changer.run(files::erase(file.clone())));
            Ok(())
        }
        outcome => outcome,
    }
}
