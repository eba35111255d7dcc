//! The one way from a reply's calls to their results: look up, validate, ask, run.

use claude::{Message, block_str};
use futures_util::stream::{self, LocalBoxStream, StreamExt};
use serde_json::json;

use crate::{Call, Driver, Setup, ToolResult};

/// Runs the calls side by side, but the ordered ones one after another, and yields each result as it comes.
pub(crate) async fn run_calls<'a>(
    driver: &'a impl Driver,
    setup: &Setup,
    message: &Message,
) -> LocalBoxStream<'a, ToolResult> {
    let mut prepared = Vec::new();
    for (index, block) in message.calls() {
        let name = block_str(block, "name");
        let call = if let Some(call) = message.unfinished.iter().find(|call| call.index == index) {
            Err(json!({ "INVALID_JSON": call.input }).to_string())
        } else if setup.tools.iter().any(|tool| tool["name"] == name) {
            driver.prepare(name, &block["input"]).await
        } else {
            Err(format!("There is no tool named {name:?}."))
        };
        prepared.push((index, call));
    }
    // The user gets one question at a time.
    let waits = |call: &Call| call.ordered || call.question.is_some();
    let (ordered, free): (Vec<_>, Vec<_>) = prepared.into_iter().partition(|(_, call)| call.as_ref().is_ok_and(waits));

    let finish = move |(index, call)| async move {
        let outcome = permit_and_run(driver, call).await;
        ToolResult { call: index, is_error: outcome.is_err(), text: outcome.unwrap_or_else(|error| error) }
    };
    let free: stream::FuturesUnordered<_> = free.into_iter().map(finish).collect();
    stream::select(free, stream::iter(ordered).then(finish)).boxed_local()
}

async fn permit_and_run(driver: &impl Driver, call: Result<Call<'_>, String>) -> Result<String, String> {
    let call = call?;
    if let Some(question) = &call.question
        && !driver.ask(question).await
    {
        return Err("The user denied this call.".to_owned());
    }
    call.work.await
}
