//! The intab app.

mod api;
mod app;
mod chat;
mod embed;
mod picker;
mod views;
mod worker;

fn main() {
    // Locks and hashing exist only there.
    if !leptos::prelude::window().is_secure_context() {
        return views::ask_for_https();
    }
    wasm_bindgen_futures::spawn_local(async {
        app::app().start().await;
        views::send_queued();
        if views::mount().await.is_ok()
            && let Some(embed) = embed::embed()
        {
            embed.begin().await;
        }
    });
}
