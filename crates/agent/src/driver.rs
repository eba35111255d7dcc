//! What the loop needs from the place where it runs.

use std::time::Duration;

use claude::{ApiError, Progress};
use futures_util::Stream;
use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Part, Request};

pub trait Driver {
    /// Sends a request and yields its response's body. Dropping the future or the stream cancels it.
    async fn send(&self, request: Request) -> Result<impl Stream<Item = Result<Vec<u8>, ApiError>>, SendError>;

    /// Stores the log's new entries, then shows them. The loop never cancels this.
    async fn save(&self);

    fn show(&self, activity: Activity);

    /// Looks a tool up and checks its input. The error is for the model.
    async fn prepare(&self, tool: &str, input: &Value) -> Result<Call<'_>, String>;

    /// Asks the user to allow something.
    async fn ask(&self, question: &str) -> bool;

    /// The messages that the user has typed since the last step.
    fn take_waiting(&self) -> Vec<Vec<Part>>;

    /// Completes once the user has pressed Stop.
    async fn stopped(&self);

    async fn sleep(&self, duration: Duration);

    /// Milliseconds since 1970.
    fn now(&self) -> u64;

    /// A number in `0..1`.
    fn random(&self) -> f64;
}

pub enum SendError {
    Api(ApiError),
    MissingBlob(String),
}

/// A tool call that is ready to run.
pub struct Call<'a> {
    /// What to ask the user first, if anything.
    pub question: Option<String>,
    /// Whether it must wait for the ordered calls before it, as a read must wait for a write.
    pub ordered: bool,
    /// Does nothing until it is polled. Either outcome is text for the model.
    pub work: LocalBoxFuture<'a, Result<String, String>>,
}

/// What is going on, and is not in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    /// A request went out. Its reply, if one comes, will be the entry with this id.
    Asking(crate::EntryId),
    Writing(Progress),
    Retrying {
        at: u64,
        reason: String,
    },
}
