//! The state of the whole tab: the proxy's settings, the chats that are open, and notices for the user.

mod library;
mod tabs;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use agent::Settings;
use claude::{ApiError, Model};
use futures_util::future::join;
use futures_util::lock::Mutex;
use gloo_events::EventListener;
use leptos::prelude::*;
pub use tabs::News;
use tools::Toolbox;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::spawn_local;
use web_sys::UrlSearchParams;

use crate::api;
use crate::browser::memo::Memo;
use crate::chat::Chat;
use crate::place::Tab;
use crate::store::{self, chats::Record};

const CHAT_PATH: &str = "/chat/";

#[derive(Default)]
pub struct App {
    pub settings: ArcRwSignal<Option<Arc<Settings>>>,
    pub models: ArcRwSignal<Vec<Model>>,
    /// The stored chats, newest first.
    pub records: ArcRwSignal<Vec<Record>>,
    pub current: ArcRwSignal<Option<Chat>>,
    pub files: ArcTrigger,
    pub notice: ArcRwSignal<Option<Notice>>,
    /// The browser would not promise to keep our storage.
    pub evictable: ArcRwSignal<bool>,
    /// What screen readers are told.
    pub announcement: ArcRwSignal<String>,
    pub toolbox: Toolbox<Tab>,
    chats: RefCell<BTreeMap<String, Chat>>,
    /// Whether the list of models has been answered. Its lock makes callers share one attempt.
    connected: Mutex<bool>,
    asked_to_persist: Cell<bool>,
    tabs: tabs::Channel,
}

#[derive(Clone, PartialEq)]
pub enum Notice {
    Problem(String),
    Done(String),
}

pub fn app() -> &'static App {
    thread_local! {
        static APP: &'static App = Box::leak(Box::default());
    }
    APP.with(|app| *app)
}

impl App {
    pub fn start(&'static self) {
        let query = UrlSearchParams::new_with_str(&location().search().unwrap_or_default());
        if let Some(token) = query.ok().and_then(|query| query.get(api::TOKEN)) {
            Memo::AllTabs.set(api::TOKEN, &token);
            set_address(&location().pathname().unwrap_or_default(), false);
        }
        self.attempt(async { self.connect().await.map(drop).map_err(|error| error.message) });
        self.follow_address();
        self.refresh_records();
        self.tabs.listen();
        store::on_lost(|| app().storage_lost());
        EventListener::new(&window(), "popstate", |_| _ = self.follow_address()).forget();
        EventListener::new(&window(), "pagehide", |_| self.open_chats().into_iter().for_each(Chat::before_unload))
            .forget();
    }

    /// Gets the settings and the models, unless we have them.
    pub async fn connect(&self) -> Result<Arc<Settings>, ApiError> {
        let mut connected = self.connected.lock().await;
        if let Some(settings) = self.settings.get_untracked().filter(|_| *connected) {
            return Ok(settings);
        }
        let show_settings = async {
            let settings = Arc::new(api::settings().await?);
            self.settings.set(Some(settings.clone()));
            Ok(settings)
        };
        let (settings, models) = join(show_settings, api::models()).await;
        // A look-alike may have no list at all.
        *connected = settings.is_ok() && models.as_ref().map_or_else(|error| error.status == Some(404), |_| true);
        self.models.set(models.unwrap_or_default());
        settings
    }

    pub async fn reconnect(&self) -> Result<(), ApiError> {
        *self.connected.lock().await = false;
        self.connect().await.map(drop)
    }

    /// Runs something in the background, and tells the user if it fails.
    pub fn attempt<E: ToString>(&'static self, work: impl Future<Output = Result<(), E>> + 'static) {
        spawn_local(async {
            if let Err(error) = work.await {
                self.report(error.to_string());
            }
        });
    }

    pub fn report(&self, problem: String) {
        self.notice.set(Some(Notice::Problem(problem)));
    }

    pub fn files_changed(&self) {
        self.files.notify();
        self.tell(&News::Files);
    }

    pub fn tell(&self, news: &News) {
        self.tabs.post(news);
    }

    pub fn address_of(id: &str) -> String {
        format!("{CHAT_PATH}{id}")
    }

    /// Shows a stored chat, or a new one.
    pub fn go_to(&self, id: Option<&str>) -> Chat {
        let address = id.map_or("/".into(), Self::address_of);
        set_address(&address, location().pathname().is_ok_and(|path| path != address));
        self.follow_address()
    }

    fn follow_address(&self) -> Chat {
        let path = location().pathname().unwrap_or_default();
        let chat = match path.strip_prefix(CHAT_PATH) {
            Some(id) => self.open_chat(id).unwrap_or_else(|| Chat::stored(id)),
            // What was typed into a new chat waits there.
            None => self.open_chats().into_iter().find(|chat| chat.is_new.get_untracked()).unwrap_or_else(Chat::new),
        };
        self.chats.borrow_mut().insert(chat.id.clone(), chat);
        let before = self.current.get_untracked();
        if before != Some(chat) {
            self.current.set(Some(chat));
            before.into_iter().for_each(Chat::unload);
            chat.catch_up();
        }
        chat
    }

    /// A new chat gets its address with its first message.
    pub fn chat_began(&self, chat: Chat) {
        if self.current.get_untracked() == Some(chat) {
            set_address(&Self::address_of(&chat.id), false);
        }
    }

    fn open_chat(&self, id: &str) -> Option<Chat> {
        self.chats.borrow().get(id).copied()
    }

    fn open_chats(&self) -> Vec<Chat> {
        self.chats.borrow().values().copied().collect()
    }
}

fn set_address(address: &str, as_new_page: bool) {
    drop(window().history().and_then(|history| match as_new_page {
        true => history.push_state_with_url(&JsValue::NULL, "", Some(address)),
        false => history.replace_state_with_url(&JsValue::NULL, "", Some(address)),
    }));
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
