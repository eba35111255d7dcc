//! The worker that opens documents. It keeps the last few open, as an agent asks about one many times.

use std::cell::RefCell;
use std::rc::Rc;

use browser::blob;
use browser::line::{Line, Message};
use documents::Document;
use jobs::{Reading, Wanted};
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::MessagePort;

const KEPT_OPEN: usize = 3;

thread_local! {
    /// By path and hash, the last used last.
    static OPEN: RefCell<Vec<(String, Rc<Document>)>> = RefCell::default();
}

fn main() {}

#[wasm_bindgen]
pub async fn answer(message: Array, port: MessagePort) {
    let line = Line::accept(port);
    if let Err(error) = read(Message::of(&message), &line).await {
        line.finish(&Err::<(), _>(error), &[]);
    }
}

async fn read(message: Message, line: &Line) -> Result<(), String> {
    let Reading { documents: named, wanted } = message.parse().ok_or("Reload the page: it is out of date.")?;
    let mut documents = Vec::new();
    for ((path, hash), content) in named.into_iter().zip(message.parts) {
        let key = format!("{hash}{path}");
        let document = match OPEN.with_borrow_mut(|open| open.extract_if(.., |(known, _)| *known == key).next()) {
            Some((_, document)) => document,
            None => Rc::new(Document::open(
                path,
                blob::bytes(content.unchecked_ref()).await.map_err(|_| "The file could not be read.")?,
            )?),
        };
        documents.push(document.clone());
        OPEN.with_borrow_mut(|open| {
            open.push((key, document));
            open.drain(..open.len().saturating_sub(KEPT_OPEN));
        });
    }
    match wanted {
        Wanted::Answer(query) => line.finish(&documents[0].answer(&query, documents.get(1).map(Rc::as_ref)), &[]),
        Wanted::Drawing { page, side } => {
            let pixels = documents[0].draw(page, side)?;
            line.finish(&Ok::<_, ()>(pixels.width), &[Uint8Array::from(&pixels.rgba[..]).into()]);
        }
    }
    Ok(())
}
