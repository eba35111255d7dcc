//! Reads an agent's Markdown file: YAML between `---` lines, then the system prompt.

use std::num::{NonZeroU32, NonZeroU64};

use serde::Deserialize;

use crate::Definition;

const BUILT_IN: [&str; 2] = [include_str!("../../../agents/assistant.md"), include_str!("../../../agents/local.md")];

/// Other keys are ignored, so that Claude Code's files load as they are.
#[derive(Deserialize)]
struct Header {
    name: String,
    #[serde(default)]
    description: String,
    model: Option<String>,
    effort: Option<Effort>,
    max_tokens: Option<NonZeroU64>,
    /// Ignoring a slip here would give the agent every tool.
    #[serde(alias = "tool", alias = "Tools", alias = "allowed-tools", alias = "allowed_tools")]
    tools: Option<Names>,
    #[serde(default)]
    limits: RunLimits,
    title: Option<String>,
    greeting: Option<String>,
    #[serde(default)]
    starters: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RunLimits {
    run_usd: Option<f64>,
    run_steps: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a list of tools, such as [read_file, calculate]")]
enum Names {
    List(Vec<String>),
    WithCommas(String),
}

impl Definition {
    pub fn built_in() -> Vec<Self> {
        BUILT_IN.iter().map(|file| Self::parse(file).expect("a test parses the built-in agents")).collect()
    }

    /// An error is one line, which starts with the number of the line at fault.
    pub fn parse(file: &str) -> Result<Self, String> {
        let file = file.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let (header, prompt) = file
            .split_once("\n---")
            .filter(|(header, _)| header.trim_start().starts_with("---"))
            .ok_or("line 1: start the file with its name and settings between two lines of ---")?;
        let yaml = header.split('\n').map(quote_prose).collect::<Vec<_>>().join("\n");
        let header: Header = serde_saphyr::from_str(&yaml).map_err(|error| {
            let message = error.without_snippet().to_string();
            let line = error.location().map_or(1, |location| location.line());
            format!("line {line}: {}", message.split(" at line ").next().unwrap_or_default().replace('\n', " "))
        })?;
        Ok(Self {
            name: header.name,
            description: header.description,
            prompt: prompt.trim().to_owned(),
            model: header.model.as_deref().and_then(model_id),
            effort: header.effort.map(|effort| format!("{effort:?}").to_lowercase()),
            max_tokens: header.max_tokens.map(Into::into),
            tools: header.tools.map(|names| match names {
                Names::List(names) => names.iter().map(|name| tool_name(name)).collect(),
                Names::WithCommas(names) => names.split(',').map(tool_name).collect(),
            }),
            run_usd: header.limits.run_usd,
            run_steps: header.limits.run_steps.map(Into::into),
            title: header.title,
            greeting: header.greeting,
            starters: header.starters,
        })
    }
}

/// People, and Claude Code, write sentences with `: ` and ` #` in them, which YAML would misread.
fn quote_prose(line: &str) -> String {
    match line.split_once(": ") {
        Some((key @ ("description" | "greeting" | "title"), text))
            if (text.contains(": ") || text.contains(" #"))
                && !text.trim_start().starts_with(['"', '\'', '|', '>']) =>
        {
            format!("{key}: {}", serde_json::Value::from(text.trim()))
        }
        _ => line.to_owned(),
    }
}

/// Ours for Claude Code's.
fn tool_name(name: &str) -> String {
    let name = match name.trim() {
        "Bash" => "run_command",
        "Read" => "read_file",
        "Write" => "write_file",
        "Edit" | "MultiEdit" => "edit_file",
        "Grep" => "search_files",
        "Glob" | "LS" => "list_files",
        name => name,
    };
    name.to_owned()
}

fn model_id(name: &str) -> Option<String> {
    let id = match name.to_lowercase().as_str() {
        "inherit" => return None,
        "opus" => "claude-opus-5-6",
        "sonnet" => "claude-sonnet-5-6",
        "haiku" => "claude-haiku-5-5",
        "fable" => "claude-fable-5-2",
        _ => name,
    };
    Some(id.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_agents() {
        let [assistant, local] = &Definition::built_in()[..] else { panic!("there are two") };
        assert_eq!((assistant.name.as_str(), &assistant.tools), ("assistant", &None));
        assert_eq!((local.model.as_deref(), local.tools.as_ref().map(Vec::len)), (Some("local"), Some(3)));
    }

    #[test]
    fn a_claude_code_file_saved_on_windows() {
        let file = "\u{feff}---\r\nname: a\r\ndescription: Use it: often\r\ntools: Read, calculate\r\nmodel: sonnet\r\ncolor: red\r\n---\r\nBe kind.\r\n";
        let expected = Definition {
            name: "a".into(),
            description: "Use it: often".into(),
            prompt: "Be kind.".into(),
            model: Some("claude-sonnet-5-6".into()),
            tools: Some(vec!["read_file".into(), "calculate".into()]),
            ..Definition::default()
        };
        assert_eq!(Definition::parse(file), Ok(expected));
    }

    #[test]
    fn an_error_names_its_line() {
        for line in ["max_tokens: many", "effort: hard", "limits: { steps: 1 }", "starters: 3: 4", "tools: { a: b }"] {
            let error = Definition::parse(&format!("---\nname: a\n{line}\n---\n")).unwrap_err();
            assert!(error.starts_with("line 3: ") && !error.contains('\n'), "{line}: {error}");
        }
    }
}
