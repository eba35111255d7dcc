//! Who is calling: the owner in personal mode, or a visitor in public mode.

use std::net::SocketAddr;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::guard::bearer;
use super::refusal::Refusal;
use super::{Server, Shared};
use crate::log;
use crate::public::{Access, Public, visitor_address};

const OWNER: &str = "owner";
const PASSWORD_TRIES_PER_MINUTE: u32 = 10;
const MAX_PASSWORD_BYTES: usize = 1024;

/// The caller's name in the ledger.
#[derive(Clone)]
pub struct Caller(pub String);

pub async fn identify(
    server: Shared,
    peer: ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let caller = Caller(name(&server, *peer, request.headers())?);
    request.extensions_mut().insert(caller.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(caller);
    Ok(response)
}

pub fn name(server: &Server, peer: SocketAddr, headers: &HeaderMap) -> Result<String, Refusal> {
    match &server.public {
        Some(public) => visitor(server, public, peer, headers),
        None if server.guard.is_owner(peer, headers) => Ok(OWNER.into()),
        None => {
            let message = "From another machine, open the address with the ?token= that intab printed when it started.";
            Err(Refusal::new(StatusCode::UNAUTHORIZED, "token_needed", message))
        }
    }
}

fn visitor(server: &Server, public: &Public, peer: SocketAddr, headers: &HeaderMap) -> Result<String, Refusal> {
    let subject = || server.tokens.as_ref()?.verify(bearer(headers)?);
    let address = || visitor_address(peer.ip(), headers, &public.trusted_proxies);
    let refuse = |code, message| Refusal::new(StatusCode::UNAUTHORIZED, code, message);
    match public.access {
        Access::Anyone => Ok(address()),
        Access::Password => {
            subject().map(|_| address()).ok_or(refuse("password_needed", "Enter the password to use this agent."))
        }
        Access::Token => {
            subject().ok_or(refuse("token_needed", "You are not signed in. Sign in to the site, and try again."))
        }
    }
}

/// Counts a visitor's attempt at something, and refuses it past the rate.
pub async fn throttle(server: &Server, what: &str, visitor: &str, per_minute: u32) -> Result<(), Refusal> {
    if server.public.is_none() {
        return Ok(());
    }
    let Some(wait) = server.ledger.throttle(&format!("{what}:{visitor}"), per_minute).await? else { return Ok(()) };
    let message =
        format!("That is more than {per_minute} {what} in a minute. Try again in {} seconds.", wait.as_secs() + 1);
    Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message).retry_in(wait))
}

/// The body is the password, and the answer a token.
pub async fn log_in(
    server: Shared,
    peer: ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<impl IntoResponse, Refusal> {
    let (public, tokens) = server.public.as_ref().zip(server.tokens.as_ref()).ok_or_else(Refusal::not_found)?;
    let address = visitor_address(peer.ip(), &headers, &public.trusted_proxies);
    throttle(&server, "tries", &address, PASSWORD_TRIES_PER_MINUTE).await?;
    let password = server.load.enter(&address)?.read(body).await?;
    let token = str::from_utf8(&password)
        .ok()
        .filter(|text| text.len() <= MAX_PASSWORD_BYTES)
        .and_then(|text| tokens.exchange(text.trim()));
    let wrong = Refusal::new(StatusCode::UNAUTHORIZED, "wrong_password", "That is not the password.");
    Ok(([("cache-control", "no-store")], axum::Json(json!({ "token": token.ok_or(wrong)? }))))
}

/// The query is left out, as it may hold a token.
pub async fn log_request(request: Request, next: Next) -> Response {
    let (method, uri, started) = (request.method().clone(), request.uri().clone(), Instant::now());
    let response = next.run(request).await;
    log::event("request", || {
        json!({
            "method": method.as_str(),
            "path": format!("{:.100}", uri.path()),
            "status": response.status().as_u16(),
            "visitor": response.extensions().get::<Caller>().map(|caller| &caller.0),
            "refusal": response.extensions().get::<claude::Details>().map(|details| &details.error_code),
            "ms": started.elapsed().as_millis(),
        })
    });
    response
}
