//! Bytes that stay outside WebAssembly's memory.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gloo_timers::callback::Timeout;
use js_sys::{Array, ArrayBuffer, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, HtmlElement, Url};

pub const SVG: &str = "image/svg+xml";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ["crypto", "subtle"])]
    fn digest(algorithm: &str, data: &ArrayBuffer) -> Promise;
}

/// Each part is a string, bytes or another blob, which is not copied.
pub fn join(parts: impl IntoIterator<Item = JsValue>) -> Blob {
    // With this type a browser saves it, and never runs it as a page.
    let options = BlobPropertyBag::new();
    options.set_type("application/octet-stream");
    Blob::new_with_blob_sequence_and_options(&parts.into_iter().collect::<Array>(), &options).expect("parts are valid")
}

/// An `<img>` shows an SVG only by its type.
pub fn typed(blob: &Blob, media_type: &str) -> Blob {
    blob.slice_with_f64_and_f64_and_content_type(0.0, blob.size(), media_type).expect("a slice cannot fail")
}

pub fn of(bytes: &[u8]) -> Blob {
    join([Uint8Array::from(bytes).into()])
}

pub async fn bytes(blob: &Blob) -> Result<Vec<u8>, JsValue> {
    Ok(Uint8Array::new(&blob.array_buffer().await?).to_vec())
}

pub async fn base64(blob: &Blob) -> Result<Blob, JsValue> {
    Ok(of(STANDARD.encode(bytes(blob).await?).as_bytes()))
}

pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}

/// A blob and the name that it is stored under: its SHA-256.
#[derive(Clone)]
pub struct Hashed {
    pub hash: String,
    pub blob: Blob,
}

impl Hashed {
    pub async fn new(blob: &Blob) -> Result<Self, JsValue> {
        let buffer = blob.array_buffer().await?;
        // A copy, as a picked file can no longer be read once it changes on disk.
        Ok(Self { hash: hash(buffer.unchecked_ref()).await?, blob: join([buffer]) })
    }
}

pub async fn hash(content: &ArrayBuffer) -> Result<String, JsValue> {
    let digest = Uint8Array::new(&digest("SHA-256", content).await?).to_vec();
    Ok(digest
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect())
}

/// An address for a blob, for as long as this lives.
pub struct Address(pub String);

impl Address {
    pub fn of(blob: &Blob) -> Self {
        Self(Url::create_object_url_with_blob(blob).unwrap_or_default())
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        drop(Url::revoke_object_url(&self.0));
    }
}

pub fn download(name: &str, blob: &Blob) -> Result<(), JsValue> {
    let link: HtmlElement = crate::window().document().ok_or(JsValue::NULL)?.create_element("a")?.unchecked_into();
    let address = Address::of(blob);
    link.set_attribute("href", &address.0)?;
    link.set_attribute("download", name)?;
    link.click();
    Timeout::new(60_000, || drop(address)).forget();
    Ok(())
}
