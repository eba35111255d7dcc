//! Carries a request to the API and its answer back, with only known headers either way.

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use claude::MAX_BODY_BYTES;
use reqwest::RequestBuilder;

use super::refusal::{KEY_REJECTED, Refusal};
use super::{Server, Shared};

const RETURNED: [&str; 5] = ["content-type", "request-id", "retry-after", "retry-after-ms", "x-should-retry"];

/// The list of models and the token count.
pub async fn free_of_charge(server: Shared, head: Parts, body: Body) -> Result<Response, Refusal> {
    let body = read_body(&head, body).await?;
    whole(&server, request(&server, &head)?.body(body).send().await?).await
}

pub async fn read_body(head: &Parts, body: Body) -> Result<Bytes, Refusal> {
    let too_large = || {
        let message = format!("A request may have {} MB. Send fewer attachments.", MAX_BODY_BYTES >> 20);
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
    };
    let declared = head.headers.get("content-length").and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|length| length > MAX_BODY_BYTES) {
        return Err(too_large());
    }
    axum::body::to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| too_large())
}

pub fn request(server: &Server, head: &Parts) -> Result<RequestBuilder, Refusal> {
    // A model's id is the one free part of a path. It must not lead to another of the API's paths.
    let plain = |part: &str| {
        !part.starts_with('.') && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
    };
    let path =
        head.uri.path_and_query().filter(|path| path.path().split('/').all(plain)).ok_or_else(Refusal::not_found)?;
    server.upstream.request(head.method.clone(), path.as_str(), &head.headers).ok_or_else(Refusal::no_key)
}

pub fn returned_headers(response: &reqwest::Response) -> HeaderMap {
    let passes = |name: &str| RETURNED.contains(&name) || name.starts_with("anthropic-ratelimit-");
    let headers = response.headers().iter().filter(|(name, _)| passes(name.as_str()));
    let mut headers: HeaderMap = headers.map(|(name, value)| (name.clone(), value.clone())).collect();
    // The last keeps nginx from holding words back.
    for (name, value) in
        [("cache-control", "no-store"), ("x-content-type-options", "nosniff"), ("x-accel-buffering", "no")]
    {
        headers.insert(name, axum::http::HeaderValue::from_static(value));
    }
    headers
}

/// An answer that is not metered: an error, or one that is free.
pub async fn whole(server: &Server, response: reqwest::Response) -> Result<Response, Refusal> {
    let (status, headers) = (response.status(), returned_headers(&response));
    if status == StatusCode::UNAUTHORIZED {
        return Err(Refusal::new(status, "key_rejected", KEY_REJECTED));
    }
    let body = server.upstream.redact(&String::from_utf8_lossy(&response.bytes().await?));
    Ok((status, headers, body).into_response())
}
