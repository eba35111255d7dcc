//! The changes to the file store, each with its diff and its Undo.

use jobs::{DiffLine, Job};
use leptos::prelude::*;

use super::dialog::{Dialog, Question, Questions};
use super::files::Changer;
use super::widgets::loaded;
use crate::app::app;
use crate::browser::{clock, worker};
use crate::store::Result;
use crate::store::files::{self, Author, Change, Edit, File, Version};

const PAGE: usize = 30;

#[component]
pub fn History(changer: Changer, files: Memo<Vec<File>>) -> impl IntoView {
    let questions: Questions = expect_context();
    let (shown, limit) = (RwSignal::new(None::<Change>), RwSignal::new(PAGE));
    let history = loaded(|| {
        app().files.track();
        files::history()
    });
    let changes = Memo::new(move |_| history.get().and_then(Result::ok).unwrap_or_default());

    let undo = move |change: Change| {
        let current = |edit: &Edit| {
            files.read_untracked().iter().find(|file| file.path == edit.path).map(|file| file.version.clone())
        };
        let Some(since) = change.edits.iter().find(|edit| current(edit) != edit.after) else {
            return changer.run(files::undo(change));
        };
        let text = format!(
            "{} has changed again since. Its later changes will be undone too; you can undo that in turn.",
            since.path
        );
        let question = Question { title: "Undo this change?", text, field: None, action: "Undo" };
        questions.ask(question, move |_| changer.run(files::undo(change.clone())));
    };
    let clear = move |_| {
        let text = "This frees the room that old versions and deleted files take. They cannot be brought back.".into();
        let question = Question { title: "Clear the history?", text, field: None, action: "Clear" };
        questions.ask(question, move |_| changer.run(files::clear_history()));
    };
    let row = move |change: Change| {
        let who = if change.by == Author::Agent { "Agent" } else { "You" };
        let (what, when, change) = (describe(&change), clock::written(change.at), StoredValue::new(change));
        view! {
            <li>
                <button class="row" on:click=move |_| shown.set(Some(change.get_value()))>
                    <span dir="auto">{what}</span><small>{who}" · "{when}</small>
                </button>
                <button class="quiet" on:click=move |_| undo(change.get_value())>"Undo"</button>
            </li>
        }
    };
    view! {
        <div hidden=move || changes.read().is_empty()>
            <div class="bar"><h3>"History"</h3><button class="quiet" on:click=clear>"Clear"</button></div>
            <ul class="rows">
                <For each=move || changes.get().into_iter().rev().take(limit.get()) key=|change| (change.id, change.at) children=row />
            </ul>
            {move || (changes.read().len() > limit.get()).then(|| view! {
                <button class="quiet" on:click=move |_| *limit.write() += PAGE>"Show older"</button>
            })}
        </div>
        {move || shown.get().map(|change| view! {
            <Dialog title=describe(&change) wide=true on_close=move || shown.set(None)><Diff change /></Dialog>
        })}
    }
}

fn describe(change: &Change) -> String {
    match &change.edits[..] {
        [Edit { path, before: None, .. }] => format!("Created {path}"),
        [Edit { path, after: None, .. }] => format!("Deleted {path}"),
        [Edit { path, .. }] => format!("Changed {path}"),
        [from, to] if from.after.is_none() && from.before == to.after => {
            format!("Renamed {} to {}", from.path, to.path)
        }
        edits => format!("Changed {} files", edits.len()),
    }
}

#[component]
fn Diff(change: Change) -> impl IntoView {
    let lines = loaded(move || difference(change.clone()));
    let line = |line| match line {
        DiffLine::Same(text) => view! { <div>{text}</div> }.into_any(),
        DiffLine::Removed(text) => view! { <del>{text}</del> }.into_any(),
        DiffLine::Added(text) => view! { <ins>{text}</ins> }.into_any(),
        DiffLine::Gap => view! { <div class="gap">"⋯"</div> }.into_any(),
    };
    move || {
        Some(match lines.get()? {
            Ok(lines) if lines.is_empty() => view! { <p class="hint">"The text is the same."</p> }.into_any(),
            Ok(lines) => {
                view! { <div class="diff" tabindex="0">{lines.into_iter().map(line).collect_view()}</div> }.into_any()
            }
            Err(error) => view! { <p class="hint">{error.to_string()}</p> }.into_any(),
        })
    }
}

/// From what the change found to what it left. For a rename, those are the same.
async fn difference(change: Change) -> Result<Vec<DiffLine>> {
    let text = async |version: Option<&Version>| match version {
        Some(version) => Result::Ok(
            version.text(usize::MAX).await?.ok_or("This file is not text, so there is no diff to show.")?.content,
        ),
        None => Ok(String::new()),
    };
    let before = text(change.edits.first().and_then(|edit| edit.before.as_ref())).await?;
    let after = text(change.edits.last().and_then(|edit| edit.after.as_ref())).await?;
    Ok(worker::run(Job::Diff { before, after }).await?)
}
