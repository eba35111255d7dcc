//! Paths inside a workspace.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 1024;

/// A relative path with no `.`, `..` or empty part, so that one file has one name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FilePath(String);

impl FilePath {
    pub fn new(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES || text.contains(char::is_control) {
            return Err(format!("A path has at most {MAX_BYTES} bytes, and no line breaks or control characters"));
        }
        let mut parts = Vec::new();
        for part in text.trim().split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or(format!("{text} is outside the file store"))?),
                name => parts.push(name),
            }
        }
        if parts.is_empty() { Err("Give a file name, such as notes.md".into()) } else { Ok(Self(parts.join("/"))) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_inside(&self, folder: &Self) -> bool {
        self.0.strip_prefix(&folder.0).is_some_and(|rest| rest.starts_with('/'))
    }

    /// This path, then `a (2).txt`, `a (3).txt` and so on.
    pub fn alternatives(&self) -> impl Iterator<Item = Self> {
        let extension = self.name().rfind('.').filter(|&dot| dot > 0).map_or(0, |dot| self.name().len() - dot);
        let (stem, extension) = self.0.split_at(self.0.len() - extension);
        std::iter::once(self.clone()).chain((2..).map(move |number| Self(format!("{stem} ({number}){extension}"))))
    }

    /// Whether agents take instructions from this file, so that a change to it would steer later chats.
    pub(crate) fn steers_agents(&self) -> bool {
        let path = format!("/{}", self.0.to_lowercase());
        path.ends_with("/claude.md") || path.ends_with("/agents.md") || path.contains("/.claude/agents/")
    }
}

impl TryFrom<String> for FilePath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::new(&text)
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl JsonSchema for FilePath {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "FilePath".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
