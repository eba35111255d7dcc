//! The proxy's own errors, in the API's shape, so that any client understands them.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use claude::Details;
use serde_json::json;

pub const KEY_REJECTED: &str =
    "The API rejected the key. Correct ANTHROPIC_API_KEY, or paste another key into the app.";

pub struct Refusal {
    status: StatusCode,
    message: String,
    pub details: Details,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), details: Details { error_code: code.into(), ..Details::default() } }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "unknown_path", "intab does not serve this path.")
    }

    pub fn no_key() -> Self {
        Self::new(
            StatusCode::UNAUTHORIZED,
            "no_key",
            "intab has no API key. Paste one into the app, or set ANTHROPIC_API_KEY.",
        )
    }
}

impl From<reqwest::Error> for Refusal {
    fn from(error: reqwest::Error) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, "api_unreachable", crate::upstream::unreachable(error))
    }
}

/// A fault on our side. The cause goes to the owner's log, and not to the client.
impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        eprintln!("intab: {error:#}");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "proxy_fault",
            "intab could not write to its data folder. See its log.",
        )
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let error = json!({ "type": kind, "message": self.message, "details": self.details });
        let retry = [("x-should-retry", if self.status.is_server_error() { "true" } else { "false" })];
        (self.status, retry, Json(json!({ "type": "error", "error": error }))).into_response()
    }
}
