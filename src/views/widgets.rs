//! Small pieces that many views use.

use leptos::html::Input;
use leptos::prelude::*;
use web_sys::{Blob, FileList};

use super::icon::Icon;

#[component]
pub fn IconButton(icon: Icon, #[prop(into)] label: String, #[prop(optional)] class: &'static str) -> impl IntoView {
    view! { <button type="button" class=format!("icon-button {class}") aria-label=label.clone() title=label>{icon.view()}</button> }
}

/// A button over a file input. On a phone, the picker offers the camera too.
#[component]
pub fn FileButton(
    icon: Icon,
    label: &'static str,
    /// Whether the label is written beside the icon.
    #[prop(optional)]
    worded: bool,
    #[prop(into)] on_files: UnsyncCallback<(Vec<(String, Blob)>,)>,
) -> impl IntoView {
    let input = NodeRef::<Input>::new();
    let picked = move |_| {
        let Some(input) = input.get_untracked() else { return };
        on_files.run((files_in(input.files()),));
        // So that the same file can be picked again.
        input.set_value("");
    };
    let pick = move |_| input.get_untracked().iter().for_each(|input| input.click());
    view! {
        <button type="button" class=if worded { "quiet" } else { "icon-button" } aria-label=label title=label on:click=pick>
            {icon.view()}
            {worded.then_some(label)}
        </button>
        <input type="file" multiple hidden node_ref=input on:change=picked />
    }
}

pub fn files_in(list: Option<FileList>) -> Vec<(String, Blob)> {
    let Some(list) = list else { return Vec::new() };
    (0..list.length()).filter_map(|index| list.get(index)).map(|file| (file.name(), file.into())).collect()
}

pub fn file_size(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{}.{} MB", bytes / 1_000_000, bytes / 100_000 % 10),
    }
}

/// What `load` gives, loaded again whenever a signal that it reads changes. A slow, older load never wins.
pub fn loaded<T: Send + Sync + 'static, F: Future<Output = T> + 'static>(
    load: impl Fn() -> F + 'static,
) -> RwSignal<Option<T>> {
    let (value, latest) = (RwSignal::new(None), StoredValue::new(0));
    Effect::new(move || {
        *latest.write_value() += 1;
        let (loading, number) = (load(), latest.get_value());
        wasm_bindgen_futures::spawn_local(async move {
            let result = loading.await;
            if latest.try_get_value() == Some(number) {
                value.set(Some(result));
            }
        });
    });
    value
}
