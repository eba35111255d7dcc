//! The file store that all chats share. Every change is recorded, so that it can be undone.

use jobs::Job;
use serde::{Deserialize, Serialize};
use tools::{FilePath, Text};
use web_sys::Blob;

use super::database::{CHANGES, FILES, Keys, Transaction, numbered, read, write};
use super::{Error, Result};
use crate::browser::blob::Hashed;
use crate::browser::{clock, composed, worker};

pub const MAX_FILE_BYTES: f64 = 200.0 * 1024.0 * 1024.0;
/// The oldest changes are forgotten past either of these.
const MAX_CHANGES: usize = 500;
const MAX_HISTORY_BYTES: u64 = 500 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct File {
    pub path: FilePath,
    pub version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub blob: String,
    pub bytes: u64,
}

/// Edits that were made together, and are undone together. A rename is two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: usize,
    pub at: u64,
    pub by: Author,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: FilePath,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    User,
    Agent,
}

impl Version {
    pub(super) fn of(content: &Hashed) -> Self {
        Self { blob: content.hash.clone(), bytes: content.blob.size() as u64 }
    }

    pub async fn blob(&self) -> Result<Blob> {
        super::blob(&self.blob).await?.ok_or("The file's content is no longer stored.".into())
    }

    /// Up to `most` bytes of its text. None if it is not text.
    pub async fn text(&self, most: usize) -> Result<Option<Text>> {
        Ok(worker::run_on(Job::Decode(most), Some(&self.blob().await?)).await?.0)
    }
}

impl Change {
    fn blobs(&self) -> Vec<String> {
        self.edits
            .iter()
            .flat_map(|edit| [&edit.before, &edit.after])
            .flatten()
            .map(|version| version.blob.clone())
            .collect()
    }
}

/// A name as it is stored, whichever way its letters were typed.
pub fn stored_path(name: &str) -> Result<FilePath> {
    FilePath::new(&composed(name)).map_err(|error| format!("{error}.").into())
}

fn missing(path: &FilePath) -> Error {
    format!("There is no file {path}. List the files to see what there is.").into()
}

pub async fn list() -> Result<Vec<File>> {
    read(async |transaction| transaction.all(FILES, &Keys::all()).await).await
}

/// The oldest first.
pub async fn history() -> Result<Vec<Change>> {
    read(async |transaction| transaction.all(CHANGES, &Keys::all()).await).await
}

pub async fn find(path: FilePath) -> Result<Version> {
    read(async move |transaction| current(transaction, &path).await?.ok_or_else(|| missing(&path))).await
}

async fn hashed(content: &Blob) -> Result<Hashed> {
    check_size(content)?;
    Ok(Hashed::new(content).await?)
}

pub fn check_size(content: &Blob) -> Result<()> {
    if content.size() > MAX_FILE_BYTES {
        return Err(
            format!("A file may have {} MB. Split it, or use a part of it.", MAX_FILE_BYTES as u64 >> 20).into()
        );
    }
    Ok(())
}

/// With `expected`, fails unless that is still the file's version.
pub async fn save(path: FilePath, content: &Blob, expected: Option<String>, by: Author) -> Result<()> {
    let content = hashed(content).await?;
    write(async move |transaction| {
        if expected.is_some() && current(transaction, &path).await?.map(|version| version.blob) != expected {
            return Err(format!("{path} has changed since it was read. Read it again.").into());
        }
        transaction.keep(&content).await?;
        change(transaction, vec![(path, Some(Version::of(&content)))], by).await
    })
    .await
}

/// Stores a file without overwriting another. Returns where it is.
pub async fn add(path: FilePath, content: &Blob) -> Result<FilePath> {
    let content = hashed(content).await?;
    write(async move |transaction| {
        let (file, _) = place_for(transaction, &path, Version::of(&content)).await?;
        transaction.keep(&content).await?;
        change(transaction, vec![(file.path.clone(), Some(file.version.clone()))], Author::User).await?;
        Ok(file.path)
    })
    .await
}

/// The first of a path's alternatives that is free, or that already holds this version, and whether it is free.
pub(super) async fn place_for(transaction: &Transaction, wanted: &FilePath, version: Version) -> Result<(File, bool)> {
    for path in wanted.alternatives() {
        let there = current(transaction, &path).await?;
        if there.as_ref().is_none_or(|there| *there == version) && !is_folder(transaction, &path).await? {
            return Ok((File { path, version }, there.is_none()));
        }
    }
    unreachable!("there is no end of alternatives")
}

pub async fn rename(from: FilePath, to: FilePath) -> Result<()> {
    write(async move |transaction| {
        let version = current(transaction, &from).await?.ok_or_else(|| missing(&from))?;
        if current(transaction, &to).await?.is_some() {
            return Err(format!("There is already a file {to}. Choose another name.").into());
        }
        change(transaction, vec![(from, None), (to, Some(version))], Author::User).await
    })
    .await
}

pub async fn delete(path: FilePath, by: Author) -> Result<()> {
    write(async move |transaction| {
        current(transaction, &path).await?.ok_or_else(|| missing(&path))?;
        change(transaction, vec![(path, None)], by).await
    })
    .await
}

/// Deletes a file and its history. This needs no room, so it works when the storage is full.
pub async fn erase(file: File) -> Result<()> {
    write(async move |transaction| {
        if current(transaction, &file.path).await?.as_ref() != Some(&file.version) {
            return Ok(());
        }
        transaction.delete(FILES, &Keys::only(file.path.as_str()))?;
        let mut changes: Vec<Change> = transaction.all(CHANGES, &Keys::all()).await?;
        changes.retain(|change| change.edits.iter().all(|edit| edit.path == file.path));
        forget(transaction, &changes).await?;
        transaction.free(&[file.version.blob]).await
    })
    .await
}

/// Puts back what was there before. That is a change too, so nothing is lost by it.
pub async fn undo(undone: Change) -> Result<()> {
    let edits = undone.edits.into_iter().rev().map(|edit| (edit.path, edit.before)).collect();
    write(async move |transaction| change(transaction, edits, Author::User).await).await
}

pub async fn clear_history() -> Result<()> {
    write(async |transaction| forget(transaction, &transaction.all(CHANGES, &Keys::all()).await?).await).await
}

async fn current(transaction: &Transaction, path: &FilePath) -> Result<Option<Version>> {
    Ok(transaction.get::<File>(FILES, path.as_str()).await?.map(|file| file.version))
}

async fn is_folder(transaction: &Transaction, path: &FilePath) -> Result<bool> {
    Ok(!transaction.all::<File>(FILES, &Keys::starting_with(&format!("{path}/"))).await?.is_empty())
}

pub(super) async fn put(transaction: &Transaction, file: &File) -> Result<()> {
    let path = file.path.as_str();
    if is_folder(transaction, &file.path).await? {
        return Err(format!("{path} is a folder. Choose another name.").into());
    }
    for (slash, _) in path.match_indices('/') {
        if transaction.get::<File>(FILES, &path[..slash]).await?.is_some() {
            return Err(format!("{} is a file, not a folder. Choose another name.", &path[..slash]).into());
        }
    }
    transaction.put(FILES, path, &[file], std::slice::from_ref(&file.version.blob))
}

async fn change(transaction: &Transaction, wanted: Vec<(FilePath, Option<Version>)>, by: Author) -> Result<()> {
    let mut edits = Vec::new();
    for (path, after) in wanted {
        let before = current(transaction, &path).await?;
        match &after {
            _ if before == after => continue,
            Some(version) => put(transaction, &File { path: path.clone(), version: version.clone() }).await?,
            None => transaction.delete(FILES, &Keys::only(path.as_str()))?,
        }
        edits.push(Edit { path, before, after });
    }
    if edits.is_empty() {
        return Ok(());
    }
    let older: Vec<Change> = transaction.all(CHANGES, &Keys::all()).await?;
    let change = Change { id: older.last().map_or(1, |last| last.id + 1), at: clock::now(), by, edits };
    transaction.put(CHANGES, &numbered(change.id), &[&change], &change.blobs())?;

    let mut bytes = 0;
    let fits = |change: &&Change| {
        bytes += change.edits.iter().flat_map(|edit| &edit.before).map(|version| version.bytes).sum::<u64>();
        bytes <= MAX_HISTORY_BYTES
    };
    let kept = older.iter().rev().take(MAX_CHANGES - 1).take_while(fits).count();
    forget(transaction, &older[..older.len() - kept]).await
}

async fn forget(transaction: &Transaction, changes: &[Change]) -> Result<()> {
    changes.iter().try_for_each(|change| transaction.delete(CHANGES, &Keys::only(&numbered(change.id))))?;
    transaction.free(&changes.iter().flat_map(Change::blobs).collect::<Vec<_>>()).await
}
