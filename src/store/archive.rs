//! Export and import: one JSON file with chats, files and the blobs that they name.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use agent::{Entry, EntryId, FORMAT, Log, Part};
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;
use web_sys::Blob;

use super::Result;
use super::chats::{self, Addition, Record};
use super::database::{CHATS, Transaction, write};
use super::files::{self, File, Version};
use crate::browser::blob::{self, Hashed};
use crate::browser::{random_id, to_json};

const MAX_IMPORT_BYTES: f64 = 1536.0 * 1024.0 * 1024.0;
const NOT_AN_EXPORT: &str = "This is not an intab export, or it is damaged. Export it again.";

#[derive(Deserialize)]
struct Header {
    intab: u32,
}

#[derive(Deserialize)]
struct Archive<'a> {
    chats: Vec<Chat>,
    files: Vec<File>,
    /// Base64 by hash.
    #[serde(borrow)]
    blobs: BTreeMap<String, Base64<'a>>,
}

#[derive(Deserialize)]
struct Base64<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Serialize, Deserialize)]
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
            self.blobs.extend(body.parts().iter().filter_map(Part::media).map(|media| media.blob.clone()));
            let blocks = body.reply().into_iter().flat_map(|reply| &reply.message.content);
            let paths = body
                .parts()
                .iter()
                .filter_map(Part::path)
                .chain(blocks.filter_map(|block| block["input"]["path"].as_str()));
            self.mentioned.extend(paths.filter_map(|path| Some(files::stored_path(path).ok()?.to_string())));
        }
        let comma = if self.chats.is_empty() { "" } else { "," };
        self.chats.push(blob::of(format!("{comma}\n{}", to_json(chat)).as_bytes()).into());
    }

    /// `unstored` has the blobs that may have failed to reach the store.
    pub async fn finish(mut self, mut files: Vec<File>, all_files: bool, unstored: &[Hashed]) -> Result<Blob> {
        files.retain(|file| all_files || self.mentioned.contains(file.path.as_str()));
        self.blobs.extend(files.iter().map(|file| file.version.blob.clone()));
        let mut parts: Vec<JsValue> = vec![format!(r#"{{"intab":{FORMAT},"chats":["#).into()];
        parts.append(&mut self.chats);
        parts.push(format!("],\n\"files\":{},\n\"blobs\":{{", to_json(&files)).into());
        let mut comma = "";
        for hash in &self.blobs {
            let content = match unstored.iter().find(|blob| blob.hash == *hash) {
                Some(content) => Some(content.blob.clone()),
                None => super::blob(hash).await?,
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
#[derive(Default)]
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
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    if serde_json::from_slice::<Header>(json).map_err(|_| NOT_AN_EXPORT)?.intab > FORMAT {
        return Err("A newer intab made this export. Upgrade intab, then import it.".into());
    }
    let archive: Archive = serde_json::from_slice(json).map_err(|_| NOT_AN_EXPORT)?;

    let mut blobs = Vec::new();
    for (hash, Base64(text)) in archive.blobs {
        let content = Hashed::new(&blob::from_base64(&text).ok_or(NOT_AN_EXPORT)?).await?;
        blobs.push(Some(content).filter(|content| content.hash == hash).ok_or(NOT_AN_EXPORT)?);
    }
    let stored: BTreeSet<_> = chats::list().await?.into_iter().map(|record| record.id).collect();
    let mut chats = Vec::new();
    for chat in archive.chats {
        chats.extend(unless_stored(chat, &stored).await?);
    }
    write(async move |transaction| store(transaction, chats, archive.files, blobs).await).await
}

/// None for a chat that is already here. One that differs from its stored namesake gets an id of its own.
async fn unless_stored(mut chat: Chat, stored_ids: &BTreeSet<String>) -> Result<Option<Chat>> {
    let sound = chat.head.is_some_and(|head| head < chat.entries.len()) && Log::default().restore(chat.entries.clone());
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

async fn store(transaction: &Transaction, chats: Vec<Chat>, files: Vec<File>, blobs: Vec<Hashed>) -> Result<Imported> {
    let mut imported = Imported::default();
    for File { path, version } in files {
        let content = blobs.iter().find(|blob| blob.hash == version.blob).ok_or(NOT_AN_EXPORT)?;
        let (file, is_new) = files::place_for(transaction, &path, Version::of(content)).await?;
        transaction.keep(content).await?;
        files::put(transaction, &file).await?;
        imported.files += usize::from(is_new);
        imported.renamed.extend((is_new && file.path != path).then(|| file.path.to_string()));
    }
    let mut addition = Addition { id: String::new(), from: 0, entries: Vec::new(), head: None, blobs };
    for Chat { id, title, head, entries } in chats {
        if transaction.get::<Record>(CHATS, &id).await?.is_none() {
            addition = Addition { id: id.clone(), entries, head, ..addition };
            chats::extend(transaction, Record { title, ..Record::default() }, &addition).await?;
            imported.chats.push(id);
        }
    }
    Ok(imported)
}
