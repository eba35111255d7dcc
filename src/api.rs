//! Calls to the proxy.

use std::time::Duration;

use agent::Settings;
use claude::{ApiError, Model};
use futures_util::Stream;
use gloo_net::http::{Method, RequestBuilder, Response};
use js_sys::{Date, Uint8Array};
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{AbortSignal, ReadableStreamDefaultReader, ReadableStreamReadResult};

use crate::browser::memo::Memo;

pub const TOKEN: &str = "token";
const UNREACHABLE: &str = "The intab server could not be reached. Check that it is running, and your connection.";
/// The list of models is a nicety, and must not hold up a message.
const MODELS_TIMEOUT_MS: u32 = 10_000;

fn request(method: Method, path: &str) -> RequestBuilder {
    let request = RequestBuilder::new(path).method(method).header("anthropic-version", claude::VERSION);
    match Memo::AllTabs.get::<String>(TOKEN) {
        Some(token) => request.header("authorization", &format!("Bearer {token}")),
        None => request,
    }
}

async fn fetch(request: RequestBuilder, body: JsValue) -> Result<Response, ApiError> {
    let response = async { request.body(body)?.send().await }.await.map_err(|_| ApiError::connection(UNREACHABLE))?;
    if response.ok() {
        return Ok(response);
    }
    let body = response.text().await.unwrap_or_default();
    let until = |date: &str| Duration::try_from_secs_f64((Date::parse(date) - Date::now()) / 1000.0).ok();
    Err(ApiError::response(response.status(), &body, |name| response.headers().get(name), until))
}

async fn get<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ApiError> {
    let text = fetch(request, JsValue::NULL).await?.text().await.unwrap_or_default();
    serde_json::from_str(&text).map_err(|_| ApiError::connection(UNREACHABLE))
}

pub async fn settings() -> Result<Settings, ApiError> {
    get(request(Method::GET, "/api/settings")).await
}

pub async fn models() -> Result<Vec<Model>, ApiError> {
    let timeout = AbortSignal::timeout_with_u32(MODELS_TIMEOUT_MS);
    get(request(Method::GET, "/v1/models").query([("limit", "1000")]).abort_signal(Some(&timeout)))
        .await
        .map(|list| Model::list(&list))
}

pub async fn submit_key(key: &str) -> Result<(), ApiError> {
    fetch(request(Method::POST, "/api/key"), key.into()).await.map(drop)
}

pub async fn messages(
    body: JsValue,
    beta: Option<&str>,
    abort: AbortSignal,
) -> Result<impl Stream<Item = Result<Vec<u8>, ApiError>> + use<>, ApiError> {
    let request =
        request(Method::POST, "/v1/messages").header("content-type", "application/json").abort_signal(Some(&abort));
    let request = beta.into_iter().fold(request, |request, beta| request.header("anthropic-beta", beta));
    let broken = || ApiError::connection("The connection broke during the reply.");
    let body = fetch(request, body).await?.body().ok_or_else(broken)?;
    let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
    Ok(futures_util::stream::try_unfold(reader, move |reader| async move {
        let read: ReadableStreamReadResult = reader.read().await.map_err(|_| broken())?.unchecked_into();
        Ok((read.get_done() != Some(true)).then(|| (read.get_value().unchecked_into::<Uint8Array>().to_vec(), reader)))
    }))
}
