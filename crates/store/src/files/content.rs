//! Files' contents, each stored once under its hash.

use std::collections::{BTreeMap, BTreeSet};

use browser::blob;
use futures_util::future::try_join_all;
use js_sys::{ArrayBuffer, Uint8Array};
use tools::MAX_FILE_BYTES;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::Blob;

use super::{Edit, Version};
use crate::Result;
use crate::database::{Transaction, read};

pub const LOST: &str = "The file's content is no longer stored.";
/// Up to this size, content is stored as bytes. Each blob is a file on disk, and many times slower to write and to read.
const SMALL_BYTES: u64 = 48 * 1024;
/// From this many on, reading the whole table is quicker than asking for each.
const MANY: usize = 1000;

/// An `ArrayBuffer` or a `Blob`.
#[derive(Clone)]
pub struct Stored(pub JsValue);

impl Stored {
    pub fn blob(&self) -> Blob {
        self.0.clone().dyn_into().unwrap_or_else(|bytes| blob::join([bytes]))
    }

    pub async fn buffer(&self) -> Result<ArrayBuffer> {
        Ok(match self.0.dyn_ref::<Blob>() {
            Some(blob) => {
                blob.array_buffer().await.map_err(|_| "It could not be read. Pick it again.")?.unchecked_into()
            }
            None => self.0.clone().dyn_into().map_err(|_| LOST)?,
        })
    }

    pub async fn bytes(&self) -> Result<Vec<u8>> {
        Ok(Uint8Array::new(&self.buffer().await?.into()).to_vec())
    }
}

/// Ready to be stored.
#[derive(Clone)]
pub struct Content {
    pub version: Version,
    pub stored: Stored,
}

impl Content {
    /// It is copied, as a picked file can no longer be read once it changes on disk.
    pub async fn new(source: &Stored, executable: bool) -> Result<Self> {
        source.0.dyn_ref().map_or(Ok(()), |blob: &Blob| check_size(blob.size() as u64))?;
        let buffer = source.buffer().await?;
        let version = Version { blob: blob::hash(&buffer).await?, bytes: buffer.byte_length().into(), executable };
        check_size(version.bytes)?;
        let stored = if version.bytes <= SMALL_BYTES { buffer.into() } else { blob::join([buffer.into()]).into() };
        Ok(Self { version, stored: Stored(stored) })
    }

    pub async fn of(bytes: &[u8], executable: bool) -> Result<Self> {
        Self::new(&Stored(Uint8Array::from(bytes).buffer().into()), executable).await
    }
}

pub fn check_size(bytes: u64) -> Result<()> {
    let refusal = || format!("A file may have {} MB. Split it, or use a part of it.", MAX_FILE_BYTES >> 20).into();
    if bytes > MAX_FILE_BYTES { Err(refusal()) } else { Ok(()) }
}

/// Stores those that the edits name.
pub async fn keep(transaction: &Transaction, contents: &[Content], edits: &[Edit]) -> Result<()> {
    let mut named: BTreeSet<_> = edits.iter().flat_map(|edit| &edit.after).map(|version| &version.blob).collect();
    for Content { version, stored } in contents.iter().filter(|content| named.remove(&content.version.blob)) {
        transaction.keep(&version.blob, &stored.0).await?;
    }
    Ok(())
}

pub async fn contents(hashes: Vec<String>) -> Result<Vec<Option<Stored>>> {
    read(async move |transaction| {
        let found = if hashes.len() < MANY {
            try_join_all(hashes.iter().map(|hash| transaction.blob(hash))).await?
        } else {
            let all: BTreeMap<_, _> = transaction.all_blobs().await?.into_iter().collect();
            hashes.iter().map(|hash| all.get(hash).cloned()).collect()
        };
        Ok(found.into_iter().map(|found| found.map(Stored)).collect())
    })
    .await
}
