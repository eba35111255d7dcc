//! The platform, in Rust's terms. Nothing here knows about chats.

pub mod blob;
pub mod clock;
pub mod lock;
pub mod memo;
pub mod scope;
pub mod worker;

use js_sys::Reflect;
use leptos::prelude::window;
use wasm_bindgen::JsValue;

pub fn random_id() -> String {
    window().crypto().expect("a secure context has it").random_uuid()
}

pub fn copy(text: &str) {
    drop(window().navigator().clipboard().write_text(text));
}

pub fn property(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}

pub fn object(fields: &[(&str, &JsValue)]) -> js_sys::Object {
    let object = js_sys::Object::new();
    for (name, value) in fields {
        Reflect::set(&object, &(*name).into(), value).expect("a plain object takes any field");
    }
    object
}

pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("we serialize only plain data")
}

/// Korean and Japanese file names from a Mac come with their letters taken apart.
pub fn composed(text: &str) -> String {
    js_sys::JsString::from(text).normalize("NFC").into()
}
