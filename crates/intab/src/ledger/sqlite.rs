//! The ledger in a file. Each call is one short transaction, quicker than handing it to another thread.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::{Caps, Charge, FORMAT, Hold, RATE_WINDOW, Row, THREAD_LIFE_SECONDS, Totals, dollars, nanos};

pub const FILE_NAME: &str = "ledger.sqlite";
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS spend (
        day TEXT, model TEXT, visitor TEXT,
        requests INTEGER DEFAULT 0,
        input INTEGER DEFAULT 0, output INTEGER DEFAULT 0, cache_read INTEGER DEFAULT 0, cache_write INTEGER DEFAULT 0,
        spent INTEGER DEFAULT 0, held INTEGER DEFAULT 0,
        PRIMARY KEY (day, model, visitor)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS threads (key TEXT PRIMARY KEY, tokens INTEGER, at INTEGER);
    CREATE INDEX IF NOT EXISTS threads_by_age ON threads (at);
";

pub struct Sqlite {
    connection: Mutex<Connection>,
    /// Each caller's attempts, and when the first of them came. A minute's worth needs no disk.
    attempts: Mutex<HashMap<String, (u32, Instant)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sqlite {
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
            Ok(Self { connection: Mutex::new(connection), attempts: Mutex::default() })
        };
        open().with_context(|| format!("cannot open the ledger {}", path.display()))
    }

    /// Gives the totals if it refuses.
    pub(super) fn hold(&self, hold: &Hold, caps: Caps) -> Result<Option<Totals>> {
        let mut connection = lock(&self.connection);
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let sums: (i64, i64, i64, i64) = transaction
            .prepare_cached(
                "SELECT ifnull(sum(spent), 0), ifnull(sum(held), 0),
                        ifnull(sum(spent * (visitor = ?2)), 0), ifnull(sum(held * (visitor = ?2)), 0)
                 FROM spend WHERE day = ?1",
            )?
            .query_row([&hold.day, &hold.visitor], |row| row.try_into())?;
        if hold.nanos > nanos(caps.shortfall(sums.into()).left_usd) {
            return Ok(Some(sums.into()));
        }
        transaction
            .prepare_cached(
                "INSERT INTO spend (day, model, visitor, held) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET held = held + ?4",
            )?
            .execute(params![hold.day, hold.model, hold.visitor, hold.nanos])?;
        transaction.commit()?;
        Ok(None)
    }

    pub(super) fn settle(&self, hold: &Hold, charge: &Charge) -> Result<()> {
        let mut connection = lock(&self.connection);
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let ([requests, input, output, read, write], spent) = (charge.counts(), nanos(charge.usd));
        let Hold { day, model, visitor, nanos: held } = hold;
        transaction
            .prepare_cached(
                "UPDATE spend SET held = held - ?, spent = spent + ?, requests = requests + ?,
                     input = input + ?, output = output + ?, cache_read = cache_read + ?, cache_write = cache_write + ?
                 WHERE day = ? AND model = ? AND visitor = ?",
            )?
            .execute(params![held, spent, requests, input, output, read, write, day, model, visitor])?;
        if let Some((key, tokens)) = &charge.thread {
            transaction
                .prepare_cached("DELETE FROM threads WHERE at < unixepoch() - ?")?
                .execute([THREAD_LIFE_SECONDS])?;
            transaction
                .prepare_cached("INSERT OR REPLACE INTO threads VALUES (?, ?, unixepoch())")?
                .execute(params![key, i64::try_from(*tokens).unwrap_or(i64::MAX)])?;
        }
        Ok(transaction.commit()?)
    }

    pub(super) fn thread_tokens(&self, key: &str) -> Result<Option<u64>> {
        let connection = lock(&self.connection);
        let mut query = connection.prepare_cached("SELECT tokens FROM threads WHERE key = ?")?;
        Ok(query.query_row([key], |row| row.get(0)).optional()?.map(i64::unsigned_abs))
    }

    pub(super) fn count(&self, who: &str) -> (u32, Duration) {
        let mut attempts = lock(&self.attempts);
        // Sweeping only when the map would grow keeps its cost constant for each call.
        if attempts.len() == attempts.capacity() {
            attempts.retain(|_, (_, since)| since.elapsed() < RATE_WINDOW);
        }
        let (count, since) = attempts.entry(who.to_owned()).or_insert((0, Instant::now()));
        if since.elapsed() >= RATE_WINDOW {
            (*count, *since) = (0, Instant::now());
        }
        *count += 1;
        (*count, RATE_WINDOW.saturating_sub(since.elapsed()))
    }

    pub(super) fn rows(&self) -> Result<Vec<Row>> {
        let connection = lock(&self.connection);
        let mut query = connection.prepare("SELECT * FROM spend ORDER BY 1, 2, 3")?;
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
