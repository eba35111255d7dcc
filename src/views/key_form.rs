//! Hands a pasted key to the proxy.

use leptos::prelude::*;
use leptos::{ev, html};
use wasm_bindgen_futures::spawn_local;

use crate::api;
use crate::app::app;

#[component]
pub fn KeyForm(#[prop(into)] on_accepted: UnsyncCallback<()>) -> impl IntoView {
    let (input, problem, checking) = (NodeRef::<html::Input>::new(), RwSignal::new(None), RwSignal::new(false));
    let submit = move |event: ev::SubmitEvent| {
        event.prevent_default();
        let Some(input) = input.get_untracked() else { return };
        checking.set(true);
        spawn_local(async move {
            let outcome = async { api::submit_key(&input.value()).await.map(|()| input.set_value("")) }.await;
            match outcome {
                Ok(()) if app().reconnect().await.is_ok() => on_accepted.try_run(()).unwrap_or_default(),
                outcome => drop(problem.try_set(outcome.err().map(|error| error.message))),
            }
            checking.try_set(false);
        });
    };
    view! {
        <form class="key-form" on:submit=submit>
            <input type="password" required autocomplete="off" aria-label="API key" placeholder="sk-ant-…" node_ref=input />
            <button class="primary" disabled=checking>{move || if checking.get() { "Checking…" } else { "Save key" }}</button>
        </form>
        {move || problem.get().map(|problem| view! { <p class="note problem" role="alert">{problem}</p> })}
    }
}
