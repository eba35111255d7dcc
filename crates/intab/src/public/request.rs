//! What a visitor's request may hold. Whatever is not listed here is refused, so a new feature of the API is too.

use agent::{Definition, Settings};
use claude::{block_str, block_type};
use serde_json::Value;

const TOP_LEVEL: &str = "model max_tokens messages system tools stream thinking output_config cache_control thread";
/// A tool that the visitor's own tab runs. It costs only its tokens.
const TOOL: &str = "type name description input_schema eager_input_streaming cache_control";
const BLOCKS: [(&str, &str); 7] = [
    ("text", "type text citations cache_control"),
    ("image", "type source cache_control"),
    ("document", "type source title context cache_control"),
    ("tool_use", "type id name input caller cache_control"),
    ("tool_result", "type tool_use_id content is_error cache_control"),
    ("thinking", "type thinking signature"),
    ("redacted_thinking", "type data"),
];

/// An error starts with the path of what it refuses, as the API's do.
type Checked = Result<(), String>;

fn allow(allowed: bool, path: &str) -> Checked {
    if allowed { Ok(()) } else { Err(format!("{path}: not allowed for visitors")) }
}

/// An object with only these fields, or nothing.
fn only(value: &Value, fields: &str, path: &str) -> Checked {
    allow(value.is_object() || value.is_null(), path)?;
    let mut keys = value.as_object().into_iter().flat_map(|object| object.keys());
    match keys.find(|key| !fields.split(' ').any(|field| field == *key)) {
        Some(key) => allow(false, format!("{path}.{key:.60}").trim_start_matches('.')),
        None => check_cache_mark(&value["cache_control"], path),
    }
}

/// One of these words, or nothing.
fn one_of(value: &Value, words: &[&str], path: &str) -> Checked {
    allow(value.is_null() || words.iter().any(|word| value == word), path)
}

fn each(list: &Value, path: &str, check: impl Fn(&Value, &str) -> Checked) -> Checked {
    allow(list.is_array() || list.is_null(), path)?;
    list.as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .try_for_each(|(index, item)| check(item, &format!("{path}.{index}")))
}

fn check_cache_mark(mark: &Value, path: &str) -> Checked {
    if mark.is_null() {
        return Ok(());
    }
    let path = format!("{path}.cache_control");
    only(mark, "type ttl", &path)?;
    one_of(&mark["ttl"], &["5m"], &path)
}

fn check_content(content: &Value, path: &str) -> Checked {
    if content.is_string() { Ok(()) } else { each(content, path, check_block) }
}

fn check_block(block: &Value, path: &str) -> Checked {
    let fields = BLOCKS.iter().find(|(kind, _)| *kind == block_type(block));
    allow(fields.is_some(), path)?;
    only(block, fields.map_or("", |(_, fields)| fields), path)?;
    allow(block["citations"].as_array().map_or(block["citations"].is_null(), Vec::is_empty), path)?;
    only(&block["caller"], "type", path)?;
    one_of(&block["caller"]["type"], &["direct"], path)?;
    // Any other source is an address for the API to fetch, or a file that anyone with the key may have stored.
    only(&block["source"], "type media_type data", path)?;
    one_of(&block["source"]["type"], &["base64", "text"], path)?;
    check_content(&block["content"], &format!("{path}.content"))
}

pub fn check_shape(body: &Value) -> Checked {
    allow(body.is_object(), "body")?;
    only(body, TOP_LEVEL, "")?;
    only(&body["thinking"], "type display", "thinking")?;
    one_of(&body["thinking"]["type"], &["adaptive"], "thinking.type")?;
    one_of(&body["thinking"]["display"], &["summarized", "omitted"], "thinking.display")?;
    only(&body["output_config"], "effort", "output_config")?;

    let thread = &body["thread"];
    let continues = thread["type"] == "continue";
    only(thread, if continues { "type previous_message_id" } else { "type" }, "thread")?;
    one_of(&thread["type"], &["create", "continue"], "thread.type")?;
    allow(!continues || (thread["previous_message_id"].is_string() && body["system"].is_null()), "thread")?;

    check_content(&body["system"], "system")?;
    each(&body["tools"], "tools", |tool, path| {
        one_of(&tool["type"], &["custom"], path)?;
        only(tool, TOOL, path)
    })?;
    each(&body["messages"], "messages", |message, path| {
        only(message, "role content", path)?;
        allow(message["role"] == "user" || message["role"] == "assistant", path)?;
        check_content(&message["content"], &format!("{path}.content"))
    })
}

/// The served agents that this could be a request of. One that continues a thread shows no prompt.
pub fn agents_matching<'a>(body: &'a Value, settings: &'a Settings) -> impl Iterator<Item = &'a Definition> {
    let prompt = match &body["system"] {
        Value::Null => Some(""),
        Value::Array(blocks) if blocks.len() == 1 && block_type(&blocks[0]) == "text" => {
            Some(block_str(&blocks[0], "text"))
        }
        other => other.as_str(),
    };
    let effort = &body["output_config"]["effort"];
    settings.agents.iter().filter(move |agent| {
        body["model"] == agent.model_in(settings)
            && (body["thread"]["type"] == "continue" || prompt == Some(&agent.prompt))
            && body["max_tokens"].as_u64().is_some_and(|tokens| tokens <= agent.max_tokens())
            && (effort.is_null() || agent.effort.as_ref().is_some_and(|own| effort == own))
    })
}
