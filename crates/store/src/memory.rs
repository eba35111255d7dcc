//! The tables in memory, for a frame that the browser denies storage.

use std::cell::RefCell;
use std::collections::BTreeMap;

use wasm_bindgen::JsValue;

use crate::database::Keys;

type Tables = BTreeMap<(&'static str, String), JsValue>;

thread_local! {
    static TABLES: RefCell<Tables> = const { RefCell::new(Tables::new()) };
}

/// It never waits, so no other can come between its steps. It keeps what it replaced, to undo a failure.
#[derive(Default)]
pub struct Transaction(RefCell<Vec<(&'static str, String, Option<JsValue>)>>);

impl Transaction {
    pub fn rows(&self, table: &'static str, Keys(first, last): &Keys) -> Vec<(String, JsValue)> {
        let range = (table, first.clone())..=(table, last.clone());
        TABLES.with_borrow(|tables| tables.range(range).map(|((_, key), row)| (key.clone(), row.clone())).collect())
    }

    pub fn set(&self, table: &'static str, key: String, row: Option<JsValue>) {
        let before = replace(table, key.clone(), row);
        self.0.borrow_mut().push((table, key, before));
    }

    pub fn undo(&self) {
        self.0.take().into_iter().rev().for_each(|(table, key, before)| drop(replace(table, key, before)));
    }
}

fn replace(table: &'static str, key: String, row: Option<JsValue>) -> Option<JsValue> {
    TABLES.with_borrow_mut(|tables| match row {
        Some(row) => tables.insert((table, key), row),
        None => tables.remove(&(table, key)),
    })
}
