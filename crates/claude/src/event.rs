//! Bytes in, stream events out.

use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

/// A server tool's result arrives as one event, and may hold a whole document.
const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(64 * 1024 * 1024).unwrap();

/// One event of a reply. Every field is optional, as servers leave out different ones.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) index: Option<u64>,
    pub(crate) message: Value,
    pub(crate) content_block: Value,
    pub(crate) delta: Value,
    pub(crate) usage: Value,
    pub(crate) error: Value,
}

pub struct EventReader(SseDecoder);

impl Default for EventReader {
    fn default() -> Self {
        Self(SseDecoder::with_limit(MAX_EVENT_BYTES))
    }
}

impl EventReader {
    /// The events that `chunk` completes. It may end anywhere, even inside a character.
    pub fn read(&mut self, mut chunk: &[u8]) -> impl Iterator<Item = Event> {
        std::iter::from_fn(move || self.0.next(&mut chunk)).filter_map(|event| match event {
            Ok(SseEvent::Retry(_)) => None,
            // Some gateways end this way.
            Ok(SseEvent::Message(event)) if event.data.trim() == "[DONE]" => {
                Some(Event { kind: "message_stop".into(), ..Event::default() })
            }
            Ok(SseEvent::Message(event)) if event.event == "ping" => None,
            Ok(SseEvent::Message(event)) => Some(serde_json::from_str(&event.data).unwrap_or_else(|_| damaged())),
            Err(_) => Some(damaged()),
        })
    }
}

/// Skipping an event would leave a hole in the reply, so it fails the stream.
fn damaged() -> Event {
    Event { kind: "error".into(), error: "The reply arrived damaged.".into(), ..Event::default() }
}
