//! The one way from a reply's calls to their results: look up, validate, ask, run.

use std::rc::Rc;

use claude::{Message, block_str};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, pending};
use futures_util::lock::Mutex;
use futures_util::stream::{self, LocalBoxStream, StreamExt};
use serde_json::json;

use crate::step::Tally;
use crate::{Activity, Aid, Call, Driver, Output, Part, Run, ToolResult};

pub(crate) struct Gate<'a, D> {
    run: &'a Run<'a, D>,
    tally: &'a Tally,
    /// The user gets one question at a time.
    asking: Mutex<()>,
}

/// The gate, as the call at one position sees it.
struct Passage<'a, D>(&'a Gate<'a, D>, usize);

impl<'a, D: Driver> Gate<'a, D> {
    pub fn new(run: &'a Run<'a, D>, tally: &'a Tally) -> Self {
        Self { run, tally, asking: Mutex::new(()) }
    }

    /// Runs the calls side by side, but the ordered ones one after another, and yields each result as it comes.
    pub async fn run_calls(&'a self, message: &Message) -> LocalBoxStream<'a, ToolResult> {
        let mut prepared = Vec::new();
        for (index, block) in message.calls() {
            let name = block_str(block, "name");
            let call = if let Some(call) = message.unfinished.iter().find(|call| call.index == index) {
                Err(json!({ "INVALID_JSON": call.input }).to_string())
            } else if self.run.setup.has_tool(name) {
                self.run.driver.prepare(name, &block["input"], Rc::new(Passage(self, index))).await
            } else {
                Err(format!("There is no tool named {name:?}."))
            };
            prepared.push((index, call));
        }
        let (ordered, free): (Vec<_>, Vec<_>) =
            prepared.into_iter().partition(|(_, call)| call.as_ref().is_ok_and(|call| call.ordered));

        let finish = move |(index, call)| async move {
            let Output { text, is_error, media } = self.permit_and_run(call).await.into();
            ToolResult { call: index, text, is_error, media }
        };
        let free: stream::FuturesUnordered<_> = free.into_iter().map(finish).collect();
        stream::select(free, stream::iter(ordered).then(finish)).boxed_local()
    }

    async fn permit_and_run(&self, call: Result<Call<'_>, String>) -> Result<Output, String> {
        let call = call?;
        if let Some(question) = &call.question {
            self.allow(question).await?;
        }
        self.halt_if_stopped().await;
        Ok(call.work.await)
    }

    async fn allow(&self, question: &str) -> Result<(), String> {
        let _turn = self.asking.lock().await;
        self.halt_if_stopped().await;
        if self.run.driver.ask(question).await { Ok(()) } else { Err("The user denied this call.".into()) }
    }

    /// The calls get one last turn after a Stop, in which nothing may begin.
    async fn halt_if_stopped(&self) {
        if self.run.driver.stopped().now_or_never().is_some() {
            pending().await
        }
    }
}

impl<D: Driver> Aid for Passage<'_, D> {
    fn allow<'a>(&'a self, question: &'a str) -> LocalBoxFuture<'a, Result<(), String>> {
        self.0.allow(question).boxed_local()
    }

    fn report(&self, progress: String) {
        self.0.run.driver.show(Activity::Calling(self.1, progress));
    }

    fn consult(&self, message: Vec<Part>) -> LocalBoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            let answer = self.0.run.consult(message, self.0.tally).await;
            self.0.halt_if_stopped().await;
            answer
        })
    }
}
