//! Transactions over tables of JSON rows, and blobs that last as long as a row names them.

use std::cell::{Cell, RefCell};

use futures_channel::oneshot;
use gloo_events::EventListener;
use js_sys::{Array, Promise};
use leptos::prelude::window;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::spawn_local;
use web_sys::{Blob, IdbDatabase, IdbIndexParameters, IdbObjectStore, IdbRequest, IdbTransaction, IdbTransactionMode};

use super::Result;
use crate::browser::blob::Hashed;
use crate::browser::{object, property, to_json};

const NAME: &str = "intab/default";

pub const CHATS: &str = "chats";
pub const ENTRIES: &str = "entries";
pub const FILES: &str = "files";
pub const CHANGES: &str = "changes";
const BLOBS: &str = "blobs";
/// Each has an index of the blobs that its rows name.
const BLOB_OWNERS: [&str; 3] = [CHATS, FILES, CHANGES];

thread_local! {
    static OPEN: RefCell<Option<IdbDatabase>> = const { RefCell::new(None) };
    static ON_LOST: Cell<fn()> = const { Cell::new(|| ()) };
}

/// Sets what happens when the database is cleared or upgraded under us.
pub fn on_lost(react: fn()) {
    ON_LOST.set(react);
}

pub async fn read<T: 'static>(work: impl AsyncFnOnce(&Transaction) -> Result<T> + 'static) -> Result<T> {
    transact(IdbTransactionMode::Readonly, work).await
}

/// All of `work` is stored, or none. It may await nothing but its transaction, which ends as soon as it is idle.
pub async fn write<T: 'static>(work: impl AsyncFnOnce(&Transaction) -> Result<T> + 'static) -> Result<T> {
    transact(IdbTransactionMode::Readwrite, work).await
}

async fn transact<T: 'static>(
    mode: IdbTransactionMode,
    work: impl AsyncFnOnce(&Transaction) -> Result<T> + 'static,
) -> Result<T> {
    let whole = async move {
        let database = open().await?;
        let transaction = database.transaction_with_str_sequence_and_mode(&database.object_store_names(), mode);
        let transaction = Transaction(transaction.inspect_err(|_| OPEN.set(None))?);
        let ended = Promise::new(&mut |end, _| {
            transaction.0.set_oncomplete(Some(&end));
            transaction.0.set_onabort(Some(&end));
        });
        let outcome = work(&transaction).await;
        if outcome.is_err() {
            drop(transaction.0.abort());
        }
        let completed = property(&ended.await?, "type") == "complete";
        match transaction.0.error() {
            Some(error) => Err(JsValue::from(error).into()),
            None if completed => outcome,
            None => outcome.and(Err("This browser's storage was closed. Try again.".into())),
        }
    };
    // In a task of its own, so that a caller that is cancelled or busy cannot leave it half done.
    let (sender, receiver) = oneshot::channel();
    spawn_local(async move { drop(sender.send(whole.await)) });
    receiver.await.expect("the task runs to its end")
}

async fn open() -> Result<IdbDatabase> {
    if let Some(database) = OPEN.with_borrow(Clone::clone) {
        return Ok(database);
    }
    let factory = window().indexed_db()?.ok_or("This browser gives the app no storage.")?;
    let request = factory.open_with_u32(NAME, agent::FORMAT)?;
    let upgrading = request.clone();
    let _upgrade = EventListener::once(&request, "upgradeneeded", move |_| {
        drop(upgrading.result().and_then(|database| create_tables(&database.unchecked_into())));
    });
    let database: IdbDatabase = done(request.into()).await?.unchecked_into();
    if let Some(first) = OPEN.with_borrow(Clone::clone) {
        database.close();
        return Ok(first);
    }
    for event in ["close", "versionchange"] {
        let lose = |_: &_| {
            OPEN.take().iter().for_each(IdbDatabase::close);
            ON_LOST.get()();
        };
        EventListener::new(&database, event, lose).forget();
    }
    OPEN.set(Some(database.clone()));
    Ok(database)
}

fn create_tables(database: &IdbDatabase) -> std::result::Result<(), JsValue> {
    let each_item = IdbIndexParameters::new();
    each_item.set_multi_entry(true);
    for table in BLOB_OWNERS {
        database.create_object_store(table)?.create_index_with_str_and_optional_parameters(BLOBS, BLOBS, &each_item)?;
    }
    [ENTRIES, BLOBS].into_iter().try_for_each(|table| database.create_object_store(table).map(drop))
}

async fn done(request: IdbRequest) -> Result<JsValue> {
    let settled = Promise::new(&mut |settle, _| {
        request.set_onsuccess(Some(&settle));
        request.set_onerror(Some(&settle));
    });
    settled.await?;
    match request.error()? {
        Some(error) => Err(JsValue::from(error).into()),
        None => Ok(request.result()?),
    }
}

pub struct Transaction(IdbTransaction);

impl Transaction {
    fn table(&self, name: &str) -> Result<IdbObjectStore> {
        Ok(self.0.object_store(name)?)
    }

    pub async fn get<T: DeserializeOwned>(&self, table: &str, key: &str) -> Result<Option<T>> {
        Ok(self.all(table, &key.into()).await?.pop())
    }

    /// The rows in a range of keys, in order. `undefined` is every row.
    pub async fn all<T: DeserializeOwned>(&self, table: &str, range: &JsValue) -> Result<Vec<T>> {
        let rows: Array = done(self.table(table)?.get_all_with_key(range)?).await?.unchecked_into();
        let field = JsValue::from("json");
        let parse = |row| serde_json::from_str(&js_sys::Reflect::get(&row, &field).ok()?.as_string()?).ok();
        rows.iter().map(|row| parse(row).ok_or_else(|| format!("Some stored {table} are damaged.").into())).collect()
    }

    pub async fn keys(&self, table: &str, range: &JsValue) -> Result<Vec<String>> {
        let keys: Array = done(self.table(table)?.get_all_keys_with_key(range)?).await?.unchecked_into();
        Ok(keys.iter().filter_map(|key| key.as_string()).collect())
    }

    pub fn put(&self, table: &str, key: &JsValue, value: &impl Serialize, blobs: &[String]) -> Result<()> {
        let blobs: Array = blobs.iter().map(JsValue::from).collect();
        self.table(table)?.put_with_key(&object(&[("json", &to_json(value).into()), (BLOBS, &blobs)]), key)?;
        Ok(())
    }

    pub fn delete(&self, table: &str, range: &JsValue) -> Result<()> {
        Ok(self.table(table)?.delete(range).map(drop)?)
    }

    pub async fn blob(&self, hash: &str) -> Result<Option<Blob>> {
        Ok(done(self.table(BLOBS)?.get(&hash.into())?).await?.dyn_into().ok())
    }

    /// A row of this transaction must name it.
    pub async fn keep(&self, Hashed { hash, blob }: &Hashed) -> Result<()> {
        if self.blob(hash).await?.is_none() {
            self.table(BLOBS)?.put_with_key(blob, &hash.into())?;
        }
        Ok(())
    }

    /// Deletes those of these blobs that no row names.
    pub async fn free(&self, hashes: &[String]) -> Result<()> {
        'hashes: for hash in hashes {
            for table in BLOB_OWNERS {
                if done(self.table(table)?.index(BLOBS)?.count_with_key(&hash.into())?).await? != 0 {
                    continue 'hashes;
                }
            }
            self.delete(BLOBS, &hash.into())?;
        }
        Ok(())
    }
}
