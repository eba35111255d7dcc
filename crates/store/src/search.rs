//! Finds words in stored chats.

use agent::{Entry, EntryId, Part};
use browser::{lower_case, to_json};

use crate::Result;
use crate::chats::{self, Record};
use crate::database::{ENTRIES, parse};

const SNIPPET_BYTES: usize = 40;

#[derive(Clone, PartialEq)]
pub struct Hit {
    pub entry: EntryId,
    pub snippet: String,
}

/// By a chat's id, the last place in it where a lower-case `query` was said.
pub async fn search(records: &[Record], query: &str) -> Result<Vec<(String, Hit)>> {
    let quoted = to_json(&query);
    // Most chats lack it, and are never parsed.
    let as_stored = &quoted[1..quoted.len() - 1];
    let chats = records.iter().zip(chats::entries_as_json(records).await?);
    let likely = chats.filter(|(_, json)| json.to_lower_case().includes(as_stored, 0));
    Ok(likely
        .filter_map(|(record, json)| Some((record.id.clone(), last_hit(&parse(ENTRIES, &json).ok()?, query)?)))
        .collect())
}

fn last_hit(entries: &[Entry], query: &str) -> Option<Hit> {
    entries.iter().enumerate().rev().find_map(|(entry, Entry { body, .. })| {
        let mut said = body.texts().chain(body.parts().iter().filter_map(Part::path));
        Some(Hit { entry, snippet: said.find_map(|text| snippet(text, query))? })
    })
}

fn snippet(text: &str, query: &str) -> Option<String> {
    let at = lower_case(text).find(query)?;
    let start = text.floor_char_boundary(at.saturating_sub(SNIPPET_BYTES / 2));
    let lead = if start > 0 { "…" } else { "" };
    Some(format!("{lead}{}", &text[start..text.floor_char_boundary(at + query.len() + 2 * SNIPPET_BYTES)]))
}
