//! What tabs tell each other.

use std::cell::OnceCell;

use browser::to_json;
use gloo_events::EventListener;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use store::chats::Record;
use wasm_bindgen::JsCast;
use web_sys::{BroadcastChannel, MessageEvent};

use super::{app, project};
use crate::chat::ChatNews;

#[derive(Serialize, Deserialize)]
pub enum News {
    Saved(Record),
    /// Chats were renamed, imported or deleted.
    Records,
    Deleting(String),
    Files,
    Chat(String, ChatNews),
}

#[derive(Default)]
pub struct Channel(OnceCell<BroadcastChannel>);

impl Channel {
    pub fn post(&self, news: &News) {
        if let Some(channel) = self.0.get() {
            drop(channel.post_message(&to_json(news).into()));
        }
    }

    pub fn listen(&self) {
        let Ok(channel) = BroadcastChannel::new(&project::database(&project::current())) else { return };
        let listener = EventListener::new(self.0.get_or_init(|| channel), "message", |event| {
            let text = event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default();
            serde_json::from_str(&text).into_iter().for_each(hear);
        });
        listener.forget();
    }
}

fn hear(news: News) {
    let app = app();
    match news {
        News::Saved(record) => {
            app.current
                .get_untracked()
                .filter(|chat| chat.id == record.id)
                .into_iter()
                .for_each(|chat| chat.catch_up());
            app.note_record(record);
        }
        News::Records => app.refresh_records(),
        News::Deleting(id) => app.close_chat(&id),
        News::Files => app.files.notify(),
        News::Chat(id, news) => {
            if let Some(chat) = app.open_chat(&id) {
                chat.hear(news);
            }
        }
    }
}
