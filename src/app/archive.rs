//! Export and import: one JSON file with chats, files and the blobs that they name.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use agent::{Entry, EntryId, FORMAT, Part};
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::document;
use serde::Deserialize;
use serde_json::value::RawValue;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::Blob;

use crate::worker;
use browser::blob::{self, Hashed};
use browser::{clock, random_id, to_json};
use jobs::Job;
use store::chats::{self, Addition, Record};
use store::files::{self, File};
use store::{Result, unbracketed};

const MAX_IMPORT_BYTES: f64 = 1536.0 * 1024.0 * 1024.0;
const LONGEST_STRETCH_MS: u64 = 30;
const NOT_AN_EXPORT: &str = "This is not an intab export, or it is damaged. Export it again.";

#[derive(Deserialize)]
struct Header {
    intab: u32,
}

#[derive(Deserialize)]
struct Archive<'a> {
    intab: u32,
    /// Parsed a few at a time, so that the page stays alive.
    #[serde(borrow)]
    chats: Vec<&'a RawValue>,
    files: Vec<File>,
    /// Base64 by hash.
    #[serde(borrow)]
    blobs: BTreeMap<String, Base64<'a>>,
}

#[derive(Deserialize)]
struct Base64<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
pub struct Chat {
    pub id: String,
    pub title: String,
    pub head: Option<EntryId>,
    pub entries: Vec<Entry>,
}

/// Gathers an export a chat at a time. What is done leaves WebAssembly's memory.
#[derive(Default)]
pub struct Export {
    chats: Vec<JsValue>,
    blobs: BTreeSet<String>,
    /// The files that the chats attached or had a tool work on.
    mentioned: BTreeSet<String>,
}

impl Export {
    pub fn add(&mut self, chat: &Chat) {
        for body in chat.entries.iter().map(|entry| &entry.body) {
            self.blobs.extend(body.media().map(|(_, media)| media.blob.clone()));
            let blocks = body.reply().into_iter().flat_map(|reply| &reply.message.content);
            let paths = body
                .parts()
                .iter()
                .filter_map(Part::path)
                .chain(blocks.filter_map(|block| block["input"]["path"].as_str()));
            self.mentioned.extend(paths.filter_map(|path| Some(files::stored_path(path).ok()?.to_string())));
        }
        self.write(&chat.id, &chat.title, chat.head, unbracketed(&chat.entries));
    }

    /// Copies stored chats without parsing them, and so learns nothing of the files that they used.
    pub async fn add_stored(&mut self, records: &[Record]) -> Result<()> {
        for records in records.chunks(chats::AT_ONCE) {
            let (stored, first) = (records.iter().zip(chats::entries_as_json(records).await?), self.chats.len());
            for (record, entries) in stored.filter(|(_, entries)| entries.length() > 0) {
                self.blobs.extend(record.blobs.iter().cloned());
                self.write(&record.id, &record.title, record.head, entries.into());
            }
            let written = self.chats.split_off(first);
            self.chats.extend((!written.is_empty()).then(|| blob::join(written).into()));
        }
        Ok(())
    }

    fn write(&mut self, id: &str, title: &str, head: Option<EntryId>, entries: JsValue) {
        let comma = if self.chats.is_empty() { "" } else { "," };
        let start =
            format!(r#"{{"id":{},"title":{},"head":{},"entries":["#, to_json(&id), to_json(&title), to_json(&head));
        self.chats.extend([format!("{comma}\n{start}").into(), entries, "]}".into()]);
    }

    /// `unstored` has the blobs that may have failed to reach the store.
    pub async fn finish(mut self, mut files: Vec<File>, all_files: bool, unstored: &[Hashed]) -> Result<Blob> {
        files.retain(|file| all_files || self.mentioned.contains(file.path.as_str()));
        // Where the browser denies storage, only the worker has the files.
        let hashes: Vec<_> = files.iter().map(|file| file.version.blob.clone()).collect();
        let ((), contents) = if files.is_empty() {
            Default::default()
        } else {
            worker::run_on(Job::Contents(hashes.clone()), &[]).await?
        };
        let mut at_hand: BTreeMap<_, _> = hashes.iter().zip(contents).collect();
        at_hand.extend(unstored.iter().map(|content| (&content.hash, content.blob.clone().into())));
        self.blobs.extend(hashes.iter().cloned());
        let mut parts: Vec<JsValue> = vec![format!(r#"{{"intab":{FORMAT},"chats":["#).into()];
        parts.append(&mut self.chats);
        parts.push(format!("],\n\"files\":{},\n\"blobs\":{{", to_json(&files)).into());
        let mut comma = "";
        for hash in &self.blobs {
            let content = match at_hand.remove(hash) {
                Some(content) => content.dyn_into().ok(),
                None => store::blob(hash).await?,
            };
            let Some(content) = content else { continue };
            parts.extend([
                format!("{comma}\n{}:\"", to_json(hash)).into(),
                blob::base64(&content).await?.into(),
                "\"".into(),
            ]);
            comma = ",";
        }
        parts.push("}}\n".into());
        Ok(blob::join(parts))
    }
}

/// What an import added.
pub struct Imported {
    pub chats: Vec<String>,
    pub files: usize,
    /// Files whose own name was taken.
    pub renamed: Vec<String>,
}

/// Adds all of an export or, if it is damaged, none. It overwrites nothing, and skips what is already here.
pub async fn import(file: &Blob) -> Result<Imported> {
    if file.size() > MAX_IMPORT_BYTES {
        return Err("An import may have 1.5 GB. Export the chats one at a time.".into());
    }
    let bytes = blob::bytes(file).await?;
    let json = str::from_utf8(&bytes).map_err(|_| NOT_AN_EXPORT)?.trim_start_matches('\u{feff}');
    let Some(archive) = serde_json::from_str::<Archive>(json).ok().filter(|archive| archive.intab <= FORMAT) else {
        let is_newer = serde_json::from_str::<Header>(json).is_ok_and(|header| header.intab > FORMAT);
        return Err(if is_newer {
            "A newer intab made this export. Upgrade intab, then import it."
        } else {
            NOT_AN_EXPORT
        }
        .into());
    };

    let mut blobs = Vec::new();
    for (hash, Base64(text)) in archive.blobs {
        let content = Hashed::new(&blob::from_base64(&text).ok_or(NOT_AN_EXPORT)?).await?;
        blobs.push(Some(content).filter(|content| content.hash == hash).ok_or(NOT_AN_EXPORT)?);
    }
    let stored: BTreeSet<_> = chats::list().await?.into_iter().map(|record| record.id).collect();
    let (mut chats, mut seen) = (Vec::new(), BTreeSet::new());
    let mut paused_at = clock::now();
    for chat in archive.chats {
        let chat = unless_stored(serde_json::from_str(chat.get()).map_err(|_| NOT_AN_EXPORT)?, &stored).await?;
        chats.extend(chat.filter(|chat| seen.insert(chat.id.clone())));
        // A hidden page draws nothing, and its timers are slow.
        if clock::now().abs_diff(paused_at) > LONGEST_STRETCH_MS && !document().hidden() {
            TimeoutFuture::new(0).await;
            paused_at = clock::now();
        }
    }
    // The blobs are in the order of their hashes.
    let content = |file: &File| {
        blobs.binary_search_by_key(&&file.version.blob, |blob| &blob.hash).map(|at| blobs[at].blob.clone().into())
    };
    let contents: Vec<JsValue> =
        archive.files.iter().map(content).collect::<std::result::Result<_, _>>().map_err(|_| NOT_AN_EXPORT)?;
    let ((files, renamed), _) = if contents.is_empty() {
        Default::default()
    } else {
        worker::run_on(Job::Import(archive.files), &contents).await?
    };
    let whole = |Chat { id, title, head, entries }| (title, Addition { id, from: 0, entries, head, blobs: Vec::new() });
    Ok(Imported { chats: chats::add_whole(chats.into_iter().map(whole).collect(), blobs).await?, files, renamed })
}

/// None for a chat that is already here. One that differs from its stored namesake gets an id of its own.
async fn unless_stored(mut chat: Chat, stored_ids: &BTreeSet<String>) -> Result<Option<Chat>> {
    let sound = chat.head.is_some_and(|head| head < chat.entries.len())
        && chat.entries.iter().enumerate().all(|(id, entry)| entry.can_be(id));
    if !sound {
        return Err(NOT_AN_EXPORT.into());
    }
    let stored = if stored_ids.contains(&chat.id) { chats::load(&chat.id, 0).await? } else { None };
    if stored.as_ref().is_some_and(|(_, entries)| entries.starts_with(&chat.entries)) {
        return Ok(None);
    }
    // The id goes into an address.
    if stored.is_some()
        || chat.id.is_empty()
        || !chat.id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    {
        chat.id = random_id();
    }
    Ok(Some(chat))
}
