//! Stored chats: a small record for the list, and a row for each entry.

use agent::{Body, Entry, EntryId, Part};
use serde::{Deserialize, Serialize};

use super::Result;
use super::database::{CHATS, ENTRIES, Keys, Transaction, numbered, read, write};
use crate::browser::blob::Hashed;

const TITLE_CHARS: usize = 60;
const SNIPPET_BYTES: usize = 40;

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

pub enum Added {
    Stored(Record),
    /// The store has only this many entries, so nothing was added. Its data was cleared.
    Gap(usize),
}

#[derive(Clone, PartialEq)]
pub struct Hit {
    pub entry: EntryId,
    pub snippet: String,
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
    read(async move |transaction| match transaction.get(CHATS, &id).await? {
        Some(record) => Ok(Some((record, transaction.all(ENTRIES, &entries_from(&id, first)).await?))),
        None => Ok(None),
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

pub(super) async fn extend(transaction: &Transaction, mut record: Record, addition: &Addition) -> Result<Record> {
    for (id, entry) in (addition.from..).zip(&addition.entries) {
        transaction.put(ENTRIES, &key(&addition.id, id), entry, &[])?;
        for media in entry.body.parts().iter().filter_map(Part::media) {
            if let Some(blob) = addition.blobs.iter().find(|blob| blob.hash == media.blob) {
                transaction.keep(blob).await?;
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
    transaction.put(CHATS, &record.id, &record, &record.blobs)?;
    Ok(record)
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
        transaction.put(CHATS, &id, &record, &record.blobs)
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

/// The last place in a chat where a lower-case `query` was said.
pub async fn search(id: &str, query: &str) -> Result<Option<Hit>> {
    let (_, entries) = load(id, 0).await?.unwrap_or_default();
    let snippet = |text: &str| {
        let at = text.to_lowercase().find(query)?;
        let start = text.floor_char_boundary(at.saturating_sub(SNIPPET_BYTES / 2));
        let lead = if start > 0 { "…" } else { "" };
        Some(format!("{lead}{}", &text[start..text.floor_char_boundary(at + query.len() + 2 * SNIPPET_BYTES)]))
    };
    let hit = |(entry, Entry { body, .. }): (usize, &Entry)| {
        let mut said = body.texts().chain(body.parts().iter().filter_map(Part::path));
        Some(Hit { entry, snippet: said.find_map(snippet)? })
    };
    Ok(entries.iter().enumerate().rev().find_map(hit))
}
