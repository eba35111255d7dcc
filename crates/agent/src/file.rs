//! Reads an agent's Markdown file: YAML between `---` lines, then the system prompt.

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
    effort: Option<String>,
    max_tokens: Option<u64>,
    tools: Option<Names>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Names {
    List(Vec<String>),
    WithCommas(String),
}

impl Definition {
    pub fn built_in() -> Vec<Self> {
        BUILT_IN.iter().map(|file| Self::parse(file).expect("a test parses the built-in agents")).collect()
    }

    pub fn parse(file: &str) -> Result<Self, String> {
        let file = file.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let (header, prompt) = file
            .split_once("\n---")
            .filter(|(header, _)| header.starts_with("---"))
            .ok_or("line 1: start the file with its name and settings between two lines of ---")?;
        let header: Header = serde_saphyr::from_str(header).map_err(|error| error.to_string())?;
        Ok(Self {
            name: header.name,
            description: header.description,
            prompt: prompt.trim().to_owned(),
            model: header.model.as_deref().and_then(model_id),
            effort: header.effort,
            max_tokens: header.max_tokens,
            tools: header.tools.map(|names| match names {
                Names::List(names) => names,
                Names::WithCommas(names) => names.split(',').map(|name| name.trim().to_owned()).collect(),
            }),
        })
    }
}

fn model_id(name: &str) -> Option<String> {
    let id = match name {
        "inherit" => return None,
        "opus" => "claude-opus-5-6",
        "sonnet" => "claude-sonnet-5-6",
        "haiku" => "claude-haiku-5-5",
        "fable" => "claude-fable-5-2",
        id => id,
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
        let file = "\u{feff}---\r\nname: a\r\ntools: read_file, calculate\r\nmodel: sonnet\r\ncolor: red\r\n---\r\nBe kind.\r\n";
        let expected = Definition {
            name: "a".into(),
            prompt: "Be kind.".into(),
            model: Some("claude-sonnet-5-6".into()),
            tools: Some(vec!["read_file".into(), "calculate".into()]),
            ..Definition::default()
        };
        assert_eq!(Definition::parse(file), Ok(expected));
    }

    #[test]
    fn an_error_names_its_line() {
        let error = Definition::parse("---\nname: a\nmax_tokens: many\n---\n").unwrap_err();
        assert!(error.contains("line 3"), "{error}");
    }
}
