//! Stored chats: a small record for the list, and its entries in rows under the number of the first.

use std::mem::take;

use agent::{Body, Entry, EntryId, Part};
use browser::blob::Hashed;
use js_sys::JsString;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::database::{CHATS, ENTRIES, Keys, Transaction, numbered, read, write};

const TITLE_CHARS: usize = 60;
const ENTRIES_A_ROW: usize = 50;
/// How many chats a search, an export or an import takes at a time. Between them, the page can draw.
pub const AT_ONCE: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub title: String,
    pub updated: u64,
    pub head: Option<EntryId>,
    /// How many entries are stored.
    pub length: usize,
    pub blobs: Vec<String>,
}

/// Entries to add to a chat that has `from` of them.
pub struct Addition {
    pub id: String,
    pub from: usize,
    pub entries: Vec<Entry>,
    pub head: Option<EntryId>,
    /// Blobs that they may name, and that may not be stored yet.
    pub blobs: Vec<Hashed>,
}

/// A chat as it is exported.
#[derive(Deserialize)]
pub struct Whole {
    pub id: String,
    pub title: String,
    pub head: Option<EntryId>,
    pub entries: Vec<Entry>,
}

pub enum Added {
    Stored(Record),
    /// The store has only this many entries, so nothing was added. Its data was cleared.
    Gap(usize),
}

fn key(chat: &str, entry: EntryId) -> String {
    format!("{chat}/{}", numbered(entry))
}

fn entries_from(chat: &str, first: EntryId) -> Keys {
    Keys(key(chat, first), key(chat, EntryId::MAX))
}

/// The newest first.
pub async fn list() -> Result<Vec<Record>> {
    let mut records: Vec<Record> = read(async |transaction| transaction.all(CHATS, &Keys::all()).await).await?;
    records.sort_unstable_by_key(|record| std::cmp::Reverse(record.updated));
    Ok(records)
}

/// A chat's record, and its entries from number `first` on.
pub async fn load(id: &str, first: usize) -> Result<Option<(Record, Vec<Entry>)>> {
    let id = id.to_owned();
    read(async move |transaction| {
        let Some(record) = transaction.get::<Record>(CHATS, &id).await? else { return Ok(None) };
        // The row that holds it starts at most a row's length before it.
        let mut entries: Vec<Entry> =
            transaction.all(ENTRIES, &entries_from(&id, first.saturating_sub(ENTRIES_A_ROW))).await?;
        entries.drain(..entries.len().saturating_sub(record.length.saturating_sub(first)));
        Ok(Some((record, entries)))
    })
    .await
}

pub async fn add(addition: Addition) -> Result<Added> {
    write(async move |transaction| {
        let record: Record = transaction.get(CHATS, &addition.id).await?.unwrap_or_default();
        match record.length {
            length if length < addition.from => Ok(Added::Gap(length)),
            length if length > addition.from => Err("Another tab changed this chat. Reload the page.".into()),
            _ => extend(transaction, record, &addition).await.map(Added::Stored),
        }
    })
    .await
}

async fn extend(transaction: &Transaction, mut record: Record, addition: &Addition) -> Result<Record> {
    for (first, row) in (addition.from..).step_by(ENTRIES_A_ROW).zip(addition.entries.chunks(ENTRIES_A_ROW)) {
        transaction.put(ENTRIES, &key(&addition.id, first), row, &[])?;
    }
    for entry in &addition.entries {
        for (_, media) in entry.body.media() {
            if let Some(blob) = addition.blobs.iter().find(|blob| blob.hash == media.blob) {
                transaction.keep(&blob.hash, &blob.blob).await?;
            }
            record.blobs.push(media.blob.clone());
        }
        if record.title.is_empty() {
            record.title = title(&entry.body);
        }
        record.updated = entry.at;
    }
    record.id.clone_from(&addition.id);
    (record.head, record.length) = (addition.head, addition.from + addition.entries.len());
    transaction.put(CHATS, &record.id, &[&record], &record.blobs)?;
    Ok(record)
}

/// Stores all or none, but for those that another tab has stored by now. Returns the ids of the others.
pub async fn add_whole(mut chats: Vec<Whole>, blobs: Vec<Hashed>) -> Result<Vec<String>> {
    write(async move |transaction| {
        let (mut added, mut addition) =
            (Vec::new(), Addition { id: String::new(), from: 0, entries: Vec::new(), head: None, blobs });
        for chats in chats.chunks_mut(AT_ONCE) {
            let keys: Vec<_> = chats.iter().map(|chat| Keys::only(&chat.id)).collect();
            let stored = transaction.each_as_json(CHATS, &keys).await?;
            for (chat, _) in chats.iter_mut().zip(stored).filter(|(_, record)| record.length() == 0) {
                addition =
                    Addition { id: chat.id.clone(), entries: take(&mut chat.entries), head: chat.head, ..addition };
                extend(transaction, Record { title: take(&mut chat.title), ..Record::default() }, &addition).await?;
                added.push(take(&mut chat.id));
            }
        }
        Ok(added)
    })
    .await
}

/// A message's first words, or the name of what it holds.
pub fn title(first: &Body) -> String {
    let text = first.texts().next().or(first.parts().iter().find_map(Part::path)).unwrap_or_default();
    let words = text.split_whitespace().take(TITLE_CHARS).collect::<Vec<_>>().join(" ");
    match words.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => format!("{}…", words[..end].trim_end()),
        None => words,
    }
}

pub async fn rename(id: String, title: String) -> Result<()> {
    write(async move |transaction| {
        let record = Record { title, ..transaction.get(CHATS, &id).await?.ok_or("This chat is not stored.")? };
        transaction.put(CHATS, &id, &[&record], &record.blobs)
    })
    .await
}

pub async fn delete(id: String) -> Result<()> {
    write(async move |transaction| {
        let record: Record = transaction.get(CHATS, &id).await?.unwrap_or_default();
        transaction.delete(ENTRIES, &entries_from(&id, 0))?;
        transaction.delete(CHATS, &Keys::only(&id))?;
        transaction.free(&record.blobs).await
    })
    .await
}

/// The entries that each of these records counts, unparsed. A chat that is gone by now has none.
pub async fn entries_as_json(records: &[Record]) -> Result<Vec<JsString>> {
    let ranges: Vec<_> =
        records.iter().map(|record| Keys(key(&record.id, 0), key(&record.id, record.length.max(1) - 1))).collect();
    read(async move |transaction| transaction.each_as_json(ENTRIES, &ranges).await).await
}
