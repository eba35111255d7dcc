//! The intab app.

mod api;
mod app;
mod browser;
mod chat;
mod embed;
mod place;
mod store;
mod views;

use leptos::mount::mount_to_body;

fn main() {
    // Locks and hashing exist only there.
    if !leptos::prelude::window().is_secure_context() {
        return mount_to_body(views::NeedsHttps);
    }
    wasm_bindgen_futures::spawn_local(async {
        app::app().start().await;
        mount_to_body(views::Root);
        if let Some(embed) = embed::embed() {
            embed.begin().await;
        }
    });
}
