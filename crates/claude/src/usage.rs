//! Token counts.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// No model is taken to write faster. It bounds the hidden thinking in a reply that was cut short.
const CEILING_TOKENS_PER_SECOND: f64 = 300.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour, at a higher price.
    pub cache_write_1h: u64,
    pub web_searches: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }

    /// Takes in a `usage` object. Its counts are running totals, so those present replace ours.
    pub(crate) fn update(&mut self, reported: &Value) {
        // Compaction and fallbacks are billed, but listed only here.
        if let Some(iterations) = reported["iterations"].as_array().filter(|list| !list.is_empty()) {
            *self = Self::default();
            for iteration in iterations {
                let mut usage = Self::default();
                usage.overwrite(iteration);
                *self += usage;
            }
        } else {
            self.overwrite(reported);
        }
        self.web_searches = reported["server_tool_use"]["web_search_requests"].as_u64().unwrap_or(self.web_searches);
    }

    pub(crate) fn overwrite(&mut self, reported: &Value) {
        for (count, value) in [
            (&mut self.input, &reported["input_tokens"]),
            (&mut self.output, &reported["output_tokens"]),
            (&mut self.cache_read, &reported["cache_read_input_tokens"]),
            (&mut self.cache_write, &reported["cache_creation_input_tokens"]),
            (&mut self.cache_write_1h, &reported["cache_creation"]["ephemeral_1h_input_tokens"]),
        ] {
            *count = value.as_u64().unwrap_or(*count);
        }
    }

    /// The most that a stream which ended before its final count may have used.
    pub fn cut_short(self, bytes_seen: u64, seconds: f64, max_tokens: u64) -> Self {
        let by_time = (seconds * CEILING_TOKENS_PER_SECOND) as u64;
        Self { output: self.output.max(bytes_seen.div_ceil(3).max(by_time).min(max_tokens)), ..self }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        for (count, more) in [
            (&mut self.input, other.input),
            (&mut self.output, other.output),
            (&mut self.cache_read, other.cache_read),
            (&mut self.cache_write, other.cache_write),
            (&mut self.cache_write_1h, other.cache_write_1h),
            (&mut self.web_searches, other.web_searches),
        ] {
            *count = count.saturating_add(more);
        }
    }
}
