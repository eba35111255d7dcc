//! `POST /v1/messages`: hold the money, pass the body on untouched, and meter what comes back.

use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::meter::Meter;
use super::refusal::Refusal;
use super::{Server, Shared, relay};
use crate::ledger::Shortfall;
use crate::reservation::Reservation;

const OWNER: &str = "owner";
/// What a PDF is taken to fill when the API will not count it.
const LARGEST_CONTEXT_TOKENS: u64 = 1_000_000;

pub async fn create(State(server): Shared, head: Parts, body: Body) -> Result<Response, Refusal> {
    let body = relay::read_body(&head, body).await?;
    let request = relay::request(&server, &head)?;
    let reservation = reservation(&server, &head, &body).await?;
    let (usd, cap) = (reservation.usd(&server.settings.prices), server.settings.limits.day_usd);
    let hold = server.ledger.hold(&reservation.model, OWNER, usd, cap)?;
    let hold = hold.map_err(|shortfall| over_budget(&server, &reservation, &shortfall))?;

    // From here on, a client that leaves drops the meter, which settles, and the request, which cancels upstream.
    let mut meter = Meter::new(server.clone(), reservation, hold);
    let response = request.body(body).send().await.inspect_err(|error| {
        if error.is_connect() || error.is_builder() {
            meter.refund();
        }
    })?;
    if !response.status().is_success() {
        meter.refund();
        return relay::whole(&server, response).await;
    }
    let headers = relay::returned_headers(&response);
    if !headers.get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"application/json")) {
        let chunks = response.bytes_stream().inspect(move |chunk| chunk.iter().for_each(|chunk| meter.read(chunk)));
        return Ok((headers, Body::from_stream(chunks)).into_response());
    }
    let body = response.bytes().await?;
    meter.read_whole(&body);
    Ok((headers, body).into_response())
}

async fn reservation(server: &Server, head: &Parts, bytes: &[u8]) -> Result<Reservation, Refusal> {
    let body: Value = serde_json::from_slice(bytes)
        .map_err(|error| Refusal::invalid(format!("The request body is not valid JSON: {error}")))?;
    let mut reservation = Reservation::read(&body, bytes.len()).map_err(Refusal::invalid)?;
    // A request that continues a thread is small, but is billed for the whole history.
    if let Some(reply) = &reservation.continues {
        let lost = || {
            Refusal::new(StatusCode::NOT_FOUND, "thread_not_found", "The thread is not known. Send the whole history.")
        };
        let held_tokens = server.ledger.context_tokens(reply, OWNER)?.ok_or_else(lost)?;
        reservation.add_tokens(held_tokens);
    }
    if !reservation.documents.is_empty() {
        reservation.add_tokens(count_tokens(server, head, &reservation).await.unwrap_or(LARGEST_CONTEXT_TOKENS));
        reservation.documents.clear();
    }
    Ok(reservation)
}

/// Counts the documents by themselves, as the new messages of a thread are not a valid conversation.
async fn count_tokens(server: &Server, head: &Parts, reservation: &Reservation) -> Option<u64> {
    let body =
        json!({ "model": reservation.model, "messages": [{ "role": "user", "content": reservation.documents }] });
    let request = server.upstream.request(Method::POST, "/v1/messages/count_tokens", &head.headers)?;
    let response = request.body(body.to_string()).send().await.ok()?;
    serde_json::from_slice::<Value>(&response.bytes().await.ok()?).ok()?["input_tokens"].as_u64()
}

fn over_budget(server: &Server, reservation: &Reservation, shortfall: &Shortfall) -> Refusal {
    let (prices, cap) = (&server.settings.prices, server.settings.limits.day_usd);
    let held = if shortfall.held_usd > 0.0 {
        format!(" Other requests hold ${:.2} of it.", shortfall.held_usd)
    } else {
        String::new()
    };
    let message = format!(
        "This request could cost ${:.4}, and ${:.4} is left of the daily cap of ${cap:.2}.{held} \
         The cap starts again at midnight UTC; to raise it, set limits.day_usd in intab.toml.",
        reservation.usd(prices),
        shortfall.left_usd,
    );
    let mut refusal = Refusal::new(StatusCode::TOO_MANY_REQUESTS, "budget_exhausted", message);
    refusal.details.affordable_max_tokens = Some(reservation.affordable(shortfall.left_usd, prices));
    refusal
}
