//! The app's worker: a WebAssembly module of its own, for what would make the app large or the page slow.

mod markup;
mod pdf;
mod picture;
mod text;

use jobs::{Job, Prepared};
use js_sys::{Array, Uint8Array};
use serde::Serialize;
use tools::{FilePath, Glimpse, Task};
use wasm_bindgen::prelude::*;
use web_sys::Blob;

#[wasm_bindgen]
extern "C" {
    /// highlight.js, which `worker-boot.js` loads on first use. It gives spans, or nothing for an unknown language.
    #[wasm_bindgen(catch)]
    async fn highlight(code: &str, language: &str) -> Result<JsValue, JsValue>;

    /// A page writes its schemas' patterns for JavaScript's regular expressions, so JavaScript checks them.
    #[wasm_bindgen(catch, js_name = schemaErrors)]
    async fn schema_errors(input: &str, schema: &str) -> Result<JsValue, JsValue>;
}

fn main() {}

/// Answers one message from the app.
#[wasm_bindgen]
pub async fn answer(job: String, blob: Option<Blob>) -> Array {
    let mut returned = None;
    let result = match (serde_json::from_str(&job), blob) {
        (Ok(Job::Calculate(expression)), _) => json(calculator::evaluate(&expression)),
        (Ok(Job::Decode(most)), Some(blob)) => json(bytes(&blob).await.map(|bytes| text::start_of(&bytes, most))),
        (Ok(Job::WorkOn(path, task)), Some(blob)) => json(work_on(&path, task, &blob, &mut returned).await),
        (Ok(Job::Prepare), Some(blob)) => json(prepare(&blob, &mut returned).await),
        (Ok(Job::Highlight { code, language }), _) => {
            let spans = highlight(&code, &language).await.ok().and_then(|spans| spans.as_string());
            json(
                spans
                    .ok_or("Unknown language.".into())
                    .and_then(|spans| markup::read(&format!("<span>{spans}</span>"))),
            )
        }
        (Ok(Job::Math { latex, display }), _) => json(markup::math(&latex, display)),
        (Ok(Job::Validate { input, schema }), _) => {
            json(match schema_errors(&input, &schema).await.ok().and_then(|errors| errors.as_string()) {
                Some(errors) if errors.is_empty() => Ok(()),
                Some(errors) => Err(format!("Invalid input. {errors:.2000}")),
                None => {
                    Err("The input could not be checked against the tool's schema, so the tool did not run.".into())
                }
            })
        }
        (Ok(Job::Diff { before, after }), _) => json(Ok(text::diff(&before, &after))),
        (Ok(Job::Decode(_) | Job::WorkOn(..) | Job::Prepare) | Err(_), _) => {
            json::<()>(Err("Reload the page: it is out of date.".into()))
        }
    };
    Array::of2(&result.into(), &returned.into())
}

fn json<T: Serialize>(result: Result<T, String>) -> String {
    serde_json::to_string(&result).expect("results are plain data")
}

async fn bytes(blob: &Blob) -> Result<Vec<u8>, String> {
    let buffer =
        blob.array_buffer().await.map_err(|_| "It could not be read. If it is a folder, pick the files in it.")?;
    Ok(Uint8Array::new(&buffer).to_vec())
}

async fn work_on(
    path: &FilePath,
    task: Task,
    blob: &Blob,
    returned: &mut Option<Blob>,
) -> Result<Option<String>, String> {
    let Some(text) = text::decode(&bytes(blob).await?) else { return Ok(None) };
    let done = task.run(path, &text)?;
    let stored = |edited: String| Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(edited.as_bytes())));
    *returned = done.edited.map(stored).transpose().map_err(|_| "The browser has no room for the edited file.")?;
    Ok(Some(done.said))
}

/// What a file is comes from its bytes, never from its name.
async fn prepare(blob: &Blob, returned: &mut Option<Blob>) -> Result<Prepared, String> {
    if let Some(bitmap) = picture::decode(blob).await {
        picture::check_shape(&bitmap)?;
        let (shrunk, width, height) = picture::for_model(&bitmap).await.map_err(|_| picture::ADVICE)?;
        *returned = Some(shrunk);
        return Ok(Prepared::Image { width, height });
    }
    let bytes = bytes(blob).await?;
    if bytes.trim_ascii_start().starts_with(b"%PDF-") {
        return pdf::pages(bytes).map(|pages| Prepared::Pdf { pages });
    }
    if let Some(text) = text::decode(&bytes) {
        return Ok(Prepared::Text(Glimpse::of(&text.content)));
    }
    Err(picture::advice_for(&bytes)
        .unwrap_or("The agent reads pictures, PDFs and text. Save it as a PDF, or as text or CSV.")
        .into())
}
