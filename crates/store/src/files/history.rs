//! The record of changes to the files.

use browser::clock;
use serde::{Deserialize, Serialize};
use tools::FilePath;

use super::{Version, write};
use crate::Result;
use crate::database::{CHANGES, Keys, NOTES, Transaction, numbered, read};

/// The oldest changes are forgotten past either of these.
const MAX_CHANGES: usize = 500;
const MAX_HISTORY_BYTES: u64 = 500 * 1024 * 1024;
const SUMMARY: &str = "history";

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
    /// Whoever gave it.
    Command,
}

/// What a write must know of the history, without reading all of it.
#[derive(Serialize, Deserialize)]
struct Summary {
    /// It counts every write to the files, recorded or not.
    last_id: usize,
    /// Each change, and the bytes that it replaced.
    kept: Vec<(usize, u64)>,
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

    fn summary(&self) -> (usize, u64) {
        (self.id, self.edits.iter().flat_map(|edit| &edit.before).map(|version| version.bytes).sum())
    }
}

impl Summary {
    async fn of(transaction: &Transaction) -> Result<Self> {
        if let Some(summary) = transaction.get(NOTES, SUMMARY).await? {
            return Ok(summary);
        }
        // Before version 3, a database had none.
        let kept: Vec<_> = after(transaction, 0).await?.iter().map(Change::summary).collect();
        Ok(Self { last_id: kept.last().map_or(0, |(id, _)| *id), kept })
    }

    /// Stores it, without these changes.
    async fn forget(mut self, transaction: &Transaction, changes: &[Change]) -> Result<()> {
        changes.iter().try_for_each(|change| transaction.delete(CHANGES, &Keys::only(&numbered(change.id))))?;
        self.kept.retain(|(id, _)| changes.iter().all(|change| change.id != *id));
        transaction.put(NOTES, SUMMARY, &[self], &[])?;
        transaction.free(&changes.iter().flat_map(Change::blobs).collect::<Vec<_>>()).await
    }
}

/// The last so many changes, the oldest first.
pub async fn history(limit: usize) -> Result<Vec<Change>> {
    read(async move |transaction| {
        let before = Summary::of(transaction).await?.kept.into_iter().rev().nth(limit);
        after(transaction, before.map_or(0, |(id, _)| id)).await
    })
    .await
}

pub async fn recorded(id: usize) -> Result<Change> {
    let found = read(async move |transaction| transaction.get(CHANGES, &numbered(id)).await).await?;
    found.ok_or("That change is no longer in the history.".into())
}

pub async fn clear_history() -> Result<()> {
    write(async |transaction| Summary::of(transaction).await?.forget(transaction, &after(transaction, 0).await?).await)
        .await
}

pub(super) async fn last_id(transaction: &Transaction) -> Result<usize> {
    Ok(Summary::of(transaction).await?.last_id)
}

pub(super) async fn after(transaction: &Transaction, id: usize) -> Result<Vec<Change>> {
    transaction.all(CHANGES, &Keys(numbered(id + 1), numbered(usize::MAX))).await
}

pub(super) async fn record(transaction: &Transaction, by: Author, edits: Vec<Edit>) -> Result<()> {
    if edits.is_empty() {
        return Ok(());
    }
    let mut summary = Summary::of(transaction).await?;
    summary.last_id += 1;
    let change = Change { id: summary.last_id, at: clock::now(), by, edits };
    transaction.put(CHANGES, &numbered(change.id), &[&change], &change.blobs())?;

    let mut bytes = 0;
    let fits = |(_, replaced): &&(usize, u64)| {
        bytes += replaced;
        bytes <= MAX_HISTORY_BYTES
    };
    let kept = summary.kept.iter().rev().take(MAX_CHANGES - 1).take_while(fits).count();
    let old = match summary.kept.iter().rev().nth(kept) {
        Some((newest, _)) => transaction.all(CHANGES, &Keys(numbered(0), numbered(*newest))).await?,
        None => Vec::new(),
    };
    summary.kept.push(change.summary());
    summary.forget(transaction, &old).await
}

/// Forgets the changes that touched nothing but this file or folder, which has been removed off the record.
pub(super) async fn forget_file(transaction: &Transaction, path: &FilePath) -> Result<()> {
    let (mut summary, mut changes) = (Summary::of(transaction).await?, after(transaction, 0).await?);
    summary.last_id += 1;
    changes.retain(|change| change.edits.iter().all(|edit| edit.path == *path || edit.path.is_inside(path)));
    summary.forget(transaction, &changes).await
}
