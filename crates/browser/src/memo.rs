//! Small notes that must be written at once, as when the page is going away. Losing one does no harm.

use serde::Serialize;
use serde::de::DeserializeOwned;
use web_sys::Storage;

use crate::scope::scoped;
use crate::window;

#[derive(Clone, Copy)]
pub enum Memo {
    ThisTab,
    AllTabs,
}

impl Memo {
    fn storage(self) -> Option<Storage> {
        match self {
            Self::ThisTab => window().session_storage().ok()?,
            Self::AllTabs => window().local_storage().ok()?,
        }
    }

    pub fn get<T: DeserializeOwned>(self, key: &str) -> Option<T> {
        serde_json::from_str(&self.storage()?.get_item(&scoped(key)).ok()??).ok()
    }

    pub fn take<T: DeserializeOwned>(self, key: &str) -> Option<T> {
        let value = self.get(key);
        self.storage()?.remove_item(&scoped(key)).ok()?;
        value
    }

    pub fn set(self, key: &str, value: &impl Serialize) {
        if let Some(storage) = self.storage() {
            drop(storage.set_item(&scoped(key), &super::to_json(value)));
        }
    }
}
