//! What has been spent, in SQLite. It holds counts and never any text of a conversation.
//!
//! Money is held before a request and settled after it. A hold whose process was killed stays for the rest of its
//! day, as that request may have been billed in full.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use claude::Usage;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

pub const FILE_NAME: &str = "ledger.sqlite";
const FORMAT: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS spend (
        day TEXT, model TEXT, visitor TEXT,
        requests INTEGER DEFAULT 0,
        input INTEGER DEFAULT 0, output INTEGER DEFAULT 0, cache_read INTEGER DEFAULT 0, cache_write INTEGER DEFAULT 0,
        spent INTEGER DEFAULT 0, held INTEGER DEFAULT 0,
        PRIMARY KEY (day, model, visitor)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS replies (id TEXT PRIMARY KEY, visitor TEXT, context_tokens INTEGER, at INTEGER);
    CREATE INDEX IF NOT EXISTS replies_by_age ON replies (at);
";

/// Money is kept in whole billionths of a dollar, so that sums are exact.
fn nanos(usd: f64) -> i64 {
    (usd * 1e9).round() as i64
}

fn dollars(nanos: i64) -> f64 {
    nanos as f64 / 1e9
}

pub struct Ledger(Mutex<Connection>);

#[derive(Debug)]
#[must_use]
pub struct Hold {
    day: String,
    model: String,
    visitor: String,
    nanos: i64,
}

/// What is left of today's cap.
#[derive(Debug, PartialEq)]
pub struct Shortfall {
    pub left_usd: f64,
    /// Held by other requests, most of which will come back.
    pub held_usd: f64,
}

/// A reply that a later request may continue as a thread.
pub struct ThreadEnd<'a> {
    pub id: &'a str,
    pub context_tokens: u64,
}

#[derive(Debug, PartialEq)]
pub struct Row {
    pub day: String,
    pub model: String,
    pub visitor: String,
    /// Requests, then input, output, cache read and cache write tokens.
    pub counts: [i64; 5],
    pub spent_usd: f64,
    pub held_usd: f64,
}

impl Ledger {
    pub fn open(data: &Path) -> Result<Self> {
        let path = data.join(FILE_NAME);
        let open = || {
            let connection = Connection::open(&path)?;
            connection.busy_timeout(Duration::from_secs(5))?;
            let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            ensure!(format <= FORMAT, "a newer intab wrote it; upgrade this one");
            // With these, a commit survives the death of the process without waiting for the disk.
            connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
            connection.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {FORMAT};"))?;
            Ok(Self(Mutex::new(connection)))
        };
        open().with_context(|| format!("cannot open the ledger {}", path.display()))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Holds `usd` if today's cap, by UTC, covers it.
    pub fn hold(&self, model: &str, visitor: &str, usd: f64, cap_usd: f64) -> Result<Result<Hold, Shortfall>> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (day, spent, held): (String, i64, i64) = transaction
            .prepare_cached("SELECT date(), ifnull(sum(spent), 0), ifnull(sum(held), 0) FROM spend WHERE day = date()")?
            .query_row([], |row| row.try_into())?;
        let left = nanos(cap_usd).saturating_sub(spent).saturating_sub(held).max(0);
        if nanos(usd) > left {
            return Ok(Err(Shortfall { left_usd: dollars(left), held_usd: dollars(held) }));
        }
        transaction
            .prepare_cached(
                "INSERT INTO spend (day, model, visitor, held) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET held = held + ?4",
            )?
            .execute(params![day, model, visitor, nanos(usd)])?;
        transaction.commit()?;
        Ok(Ok(Hold { day, model: model.into(), visitor: visitor.into(), nanos: nanos(usd) }))
    }

    /// Replaces a hold with what was really used.
    pub fn settle(&self, hold: Hold, usage: &Usage, usd: f64, thread: Option<ThreadEnd>) -> Result<()> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let [input, output, read, write] = [usage.input, usage.output, usage.cache_read, usage.cache_write].map(count);
        transaction
            .prepare_cached(
                "UPDATE spend SET held = held - ?, spent = spent + ?, requests = requests + ?,
                     input = input + ?, output = output + ?, cache_read = cache_read + ?, cache_write = cache_write + ?
                 WHERE day = ? AND model = ? AND visitor = ?",
            )?
            .execute(params![
                hold.nanos,
                nanos(usd),
                usage.total() > 0,
                input,
                output,
                read,
                write,
                hold.day,
                hold.model,
                hold.visitor
            ])?;
        if let Some(ThreadEnd { id, context_tokens }) = thread {
            transaction.prepare_cached("DELETE FROM replies WHERE at < unixepoch() - 3600")?.execute([])?;
            transaction
                .prepare_cached("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, unixepoch())")?
                .execute(params![id, hold.visitor, count(context_tokens)])?;
        }
        Ok(transaction.commit()?)
    }

    /// The size of the history behind one of this visitor's recent replies.
    pub fn context_tokens(&self, reply: &str, visitor: &str) -> Result<Option<u64>> {
        let connection = self.connection();
        let mut query = connection.prepare_cached("SELECT context_tokens FROM replies WHERE id = ? AND visitor = ?")?;
        Ok(query.query_row([reply, visitor], |row| row.get(0)).optional()?.map(i64::unsigned_abs))
    }

    pub fn rows(&self) -> Result<Vec<Row>> {
        let connection = self.connection();
        let mut query = connection.prepare("SELECT * FROM spend WHERE requests > 0 OR held > 0 ORDER BY 1, 2, 3")?;
        let rows = query.query_map([], |row| {
            Ok(Row {
                day: row.get(0)?,
                model: row.get(1)?,
                visitor: row.get(2)?,
                counts: [row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?, row.get(7)?],
                spent_usd: dollars(row.get(8)?),
                held_usd: dollars(row.get(9)?),
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

/// No real count comes near this bound, and under it sums cannot overflow.
fn count(tokens: u64) -> u32 {
    tokens.try_into().unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_counts_until_it_is_settled_even_by_another_process() {
        let data = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| Ledger::open(data.path()).unwrap());
        let hold = first.hold("m", "owner", 0.75, 1.0).unwrap().unwrap();
        assert_eq!(
            second.hold("n", "owner", 0.5, 1.0).unwrap().unwrap_err(),
            Shortfall { left_usd: 0.25, held_usd: 0.75 }
        );

        let thread = ThreadEnd { id: "msg", context_tokens: 9 };
        first.settle(hold, &Usage { output: 3, ..Usage::default() }, 0.5, Some(thread)).unwrap();
        assert!(second.hold("n", "owner", 0.5, 1.0).unwrap().is_ok());
        assert_eq!(second.context_tokens("msg", "owner").unwrap(), Some(9));
        assert_eq!(second.context_tokens("msg", "stranger").unwrap(), None);
    }

    #[test]
    fn a_newer_ledger_is_refused() {
        let data = tempfile::tempdir().unwrap();
        Connection::open(data.path().join(FILE_NAME)).unwrap().pragma_update(None, "user_version", FORMAT + 1).unwrap();
        assert!(Ledger::open(data.path()).is_err_and(|error| format!("{error:#}").contains("newer")));
    }
}
