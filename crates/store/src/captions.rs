//! What a model has said of each picture, by its hash. A caption is deleted with its picture.

use futures_util::future::try_join_all;

use crate::Result;
use crate::database::{NOTES, read, write};

pub async fn of(hashes: Vec<String>) -> Result<Vec<Option<String>>> {
    read(async move |transaction| try_join_all(hashes.iter().map(|hash| transaction.get(NOTES, hash))).await).await
}

pub async fn keep(hash: String, caption: String) -> Result<()> {
    write(async move |transaction| transaction.put(NOTES, &hash, &[caption], &[])).await
}
