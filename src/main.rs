//! The intab app.

mod api;
mod app;
mod browser;
mod chat;
mod place;
mod store;
mod views;

fn main() {
    leptos::mount::mount_to_body(views::Root);
}
