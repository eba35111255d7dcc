//! What the app asks before it can chat: the settings, and a way to hand over a key.

use agent::Settings;
use anyhow::Context;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Extension, Json};

use super::Shared;
use super::caller::Caller;
use super::refusal::Refusal;
use crate::credentials::save_key;
use crate::public::Access;
use crate::upstream::KeyCheck;

pub async fn settings(server: Shared, Extension(caller): Extension<Caller>) -> impl IntoResponse {
    let visitor = server.public.as_ref().is_some_and(|public| public.access == Access::Token).then_some(caller.0);
    let settings = Settings { has_key: server.upstream.has_key(), visitor, ..server.settings.clone() };
    ([("cache-control", "no-store")], Json(settings))
}

/// The body is the key. It is kept only if the API accepts it, and never sent back.
pub async fn accept_key(server: Shared, body: String) -> Result<StatusCode, Refusal> {
    // People paste the whole line of a .env file too.
    let key = body.trim().trim_start_matches("ANTHROPIC_API_KEY=").trim_matches(['"', '\'']);
    let check = if key.is_empty() { KeyCheck::Rejected } else { server.upstream.check_key(Some(key)).await };
    match check {
        KeyCheck::Accepted => {}
        KeyCheck::Rejected => {
            return Err(Refusal::invalid("The API rejected this key. Check that you copied all of it."));
        }
        KeyCheck::Unknown(reason) => return Err(Refusal::new(StatusCode::BAD_GATEWAY, "api_unreachable", reason)),
    }
    save_key(&server.data, key).context("cannot save the key")?;
    server.upstream.set_key(key.to_owned());
    Ok(StatusCode::NO_CONTENT)
}
