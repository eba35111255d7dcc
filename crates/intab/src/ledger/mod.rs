//! What has been spent. It holds counts, and never any text of a conversation.
//!
//! Money is held before a request and settled after it. A hold whose process was killed stays for the rest of its
//! day, as that request may have been billed in full.

mod redis;
mod sqlite;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use claude::Usage;
pub use sqlite::FILE_NAME;

const FORMAT: u32 = 1;
const THREAD_LIFE_SECONDS: u32 = 3600;
const RATE_WINDOW: Duration = Duration::from_secs(60);

/// Money is kept in whole billionths of a dollar, so that sums are exact. Redis's scripts count exactly up to this bound.
fn nanos(usd: f64) -> i64 {
    (usd * 1e9).round().min(1e15) as i64
}

fn dollars(nanos: i64) -> f64 {
    nanos as f64 / 1e9
}

/// One machine uses SQLite. Several share Redis.
pub enum Ledger {
    Sqlite(sqlite::Sqlite),
    Redis(Box<redis::Redis>),
}

#[derive(Debug)]
#[must_use]
pub struct Hold {
    day: String,
    model: String,
    visitor: String,
    nanos: i64,
}

/// In dollars for a day, by UTC.
#[derive(Clone, Copy)]
pub struct Caps {
    pub everyone: f64,
    pub visitor: f64,
}

/// What is left under the tighter cap.
#[derive(Debug, PartialEq)]
pub struct Shortfall {
    pub is_visitors_own: bool,
    pub left_usd: f64,
    /// Held by other requests, most of which will come back.
    pub held_usd: f64,
}

/// What a request really used.
#[derive(Default)]
pub struct Charge {
    pub usage: Usage,
    pub usd: f64,
    /// The key under which a later request may continue its reply, and the size of the history behind that.
    pub thread: Option<(String, u64)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Row {
    pub day: String,
    pub model: String,
    pub visitor: String,
    /// Requests, then input, output, cache read and cache write tokens.
    pub counts: [i64; 5],
    pub spent_usd: f64,
    pub held_usd: f64,
}

/// Spent and held by everyone, then by one visitor.
type Totals = [i64; 4];

impl Caps {
    fn shortfall(self, [spent, held, own_spent, own_held]: Totals) -> Shortfall {
        let (left, own_left) = (nanos(self.everyone) - spent - held, nanos(self.visitor) - own_spent - own_held);
        let is_visitors_own = own_left < left;
        let held = if is_visitors_own { own_held } else { held };
        Shortfall { is_visitors_own, left_usd: dollars(left.min(own_left).max(0)), held_usd: dollars(held) }
    }
}

impl Charge {
    /// In the order of `Row::counts`. No real count nears the bound, and under it sums cannot overflow.
    fn counts(&self) -> [u32; 5] {
        let Usage { input, output, cache_read, cache_write, .. } = self.usage;
        [u64::from(self.usage.total() > 0), input, output, cache_read, cache_write]
            .map(|count| count.try_into().unwrap_or(u32::MAX))
    }
}

impl Ledger {
    pub fn open(redis_url: Option<&str>, data: &Path) -> Result<Self> {
        Ok(match redis_url {
            Some(url) => Self::Redis(redis::Redis::open(url)?.into()),
            None => Self::Sqlite(sqlite::Sqlite::open(data)?),
        })
    }

    /// Holds `usd` if both caps cover it.
    pub async fn hold(&self, model: &str, visitor: &str, usd: f64, caps: Caps) -> Result<Result<Hold, Shortfall>> {
        let day = jiff::Timestamp::now().strftime("%F").to_string();
        let hold = Hold { day, model: model.into(), visitor: visitor.into(), nanos: nanos(usd) };
        let refused = match self {
            Self::Sqlite(ledger) => ledger.hold(&hold, caps)?,
            Self::Redis(ledger) => ledger.hold(&hold, caps).await?,
        };
        Ok(refused.map_or(Ok(hold), |totals| Err(caps.shortfall(totals))))
    }

    pub async fn settle(&self, hold: Hold, charge: &Charge) -> Result<()> {
        match self {
            Self::Sqlite(ledger) => ledger.settle(&hold, charge),
            Self::Redis(ledger) => ledger.settle(&hold, charge).await,
        }
    }

    /// The size of the history behind a reply of the last hour.
    pub async fn thread_tokens(&self, key: &str) -> Result<Option<u64>> {
        match self {
            Self::Sqlite(ledger) => ledger.thread_tokens(key),
            Self::Redis(ledger) => ledger.thread_tokens(key).await,
        }
    }

    /// Counts an attempt. Past `per_minute` of them, gives the time until that minute ends.
    pub async fn throttle(&self, who: &str, per_minute: u32) -> Result<Option<Duration>> {
        let (count, left) = match self {
            Self::Sqlite(ledger) => ledger.count(who),
            Self::Redis(ledger) => ledger.count(who).await?,
        };
        Ok((count > per_minute).then_some(left))
    }

    /// By day, model and visitor.
    pub async fn rows(&self) -> Result<Vec<Row>> {
        let mut rows = match self {
            Self::Sqlite(ledger) => ledger.rows()?,
            Self::Redis(ledger) => ledger.rows().await?,
        };
        rows.retain(|row| row.counts[0] > 0 || row.held_usd > 0.0);
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_hold_counts_until_it_is_settled_even_for_another_process() {
        let (data, caps) = (tempfile::tempdir().unwrap(), Caps { everyone: 1.0, visitor: 0.8 });
        let [first, second] = [(); 2].map(|()| Ledger::open(None, data.path()).unwrap());
        let hold = first.hold("m", "a", 0.75, caps).await.unwrap().unwrap();
        let refused = async |visitor| second.hold("n", visitor, 0.5, caps).await.unwrap().unwrap_err();
        assert_eq!(refused("b").await, Shortfall { is_visitors_own: false, left_usd: 0.25, held_usd: 0.75 });

        let charge =
            Charge { usage: Usage { output: 3, ..Usage::default() }, usd: 0.4, thread: Some(("key".into(), 9)) };
        first.settle(hold, &charge).await.unwrap();
        assert_eq!(refused("a").await, Shortfall { is_visitors_own: true, left_usd: 0.4, held_usd: 0.0 });
        assert!(second.hold("n", "b", 0.5, caps).await.unwrap().is_ok());
        assert_eq!(second.thread_tokens("key").await.unwrap(), Some(9));
    }

    #[test]
    fn a_newer_ledger_is_refused() {
        let data = tempfile::tempdir().unwrap();
        let newer = rusqlite::Connection::open(data.path().join(FILE_NAME)).unwrap();
        newer.pragma_update(None, "user_version", FORMAT + 1).unwrap();
        assert!(Ledger::open(None, data.path()).is_err_and(|error| format!("{error:#}").contains("newer")));
    }
}
