//! What the embedding page may ask of the frame.

use agent::{Ending, Part, Start};
use jobs::Job;
use serde_json::{Value, json};
use store::files::File;
use wasm_bindgen::JsCast;
use web_sys::Blob;

use super::bridge::{Incoming, Returned};
use super::{Embed, embed};
use crate::app::app;
use crate::worker;

pub async fn serve(Incoming { method, body, blobs }: Incoming) -> Result<Returned, String> {
    let embed = embed().expect("only a widget has a bridge");
    let path = || body.as_str().unwrap_or_default().to_owned();
    let stops = embed.stops.get();
    if ["ask", "list", "read", "write"].contains(&method.as_str()) {
        app().confirm_visitor().await.map_err(|error| error.message)?;
    }
    match (method.as_str(), &blobs[..]) {
        ("look", _) => embed.refresh_look().await,
        ("focus", _) => crate::views::focus(),
        ("stop", _) => {
            embed.stops.set(stops + 1);
            app().open_chats().into_iter().for_each(|chat| chat.stop());
        }
        ("ask", _) => return ask(embed, body.as_str().unwrap_or_default(), blobs, stops).await.map(Returned::Json),
        ("list", _) => {
            let files = worker::run::<Vec<File>>(Job::List).await?.into_iter();
            let listed = files
                .filter(|file| file.path.marked_folder().is_none())
                .map(|file| json!({ "path": file.path, "bytes": file.version.bytes }));
            return Ok(Returned::Json(listed.collect()));
        }
        ("read", _) => {
            let (opened, blob) = worker::open_file(path(), usize::MAX).await?;
            return Ok(opened.text.map_or(Returned::Blob(blob), |text| Returned::Json(text.content.into())));
        }
        ("write", [content]) => worker::run_on(Job::Save { path: path(), expected: None }, &[content.into()]).await?.0,
        _ => return Err(format!("The widget has no method {method}.")),
    }
    Ok(Returned::Json(Value::Null))
}

async fn ask(embed: &Embed, text: &str, blobs: Vec<Blob>, stops_before: u32) -> Result<Value, String> {
    let _turn = embed.asking.lock().await;
    let (chat, mut parts) = (app().chat(), Vec::new());
    for blob in blobs {
        let name = blob.dyn_ref::<web_sys::File>().map_or("attachment".into(), web_sys::File::name);
        parts.push(chat.prepare(&name, &blob).await.map_err(|error| format!("{name} was not attached. {error}"))?);
    }
    parts.extend((!text.trim().is_empty()).then(|| Part::Text(text.into())));
    if parts.is_empty() {
        return Err("ask() needs some text, or a file.".into());
    }
    chat.settled().await;
    if embed.stops.get() != stops_before {
        return Err(Ending::Stopped.explanation());
    }
    let outcome = chat.begin(Start::Say(parts)).ok_or("The chat is busy.")?.await;
    outcome.map(|answer| answer.to_json())
}
