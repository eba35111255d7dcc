//! The six file tools.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::listing;
use crate::{FilePath, Outcome, Place, Task, Tool};

const DEFAULT_LINES: usize = 2000;
const MAX_MATCHES: usize = 200;

/// Read a text file. A long one comes in parts.
#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: FilePath,
    /// The first line to read, counting from 1.
    offset: Option<usize>,
    /// How many lines to read.
    limit: Option<usize>,
}

impl Tool for ReadFile {
    const NAME: &str = "read_file";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        let (first, limit) = (self.offset.unwrap_or(1).max(1), self.limit.unwrap_or(DEFAULT_LINES).max(1));
        on_text(place, &self.path, Task::Read { first, limit }).await
    }
}

/// Create a text file, or replace all of one. Folders come into being by themselves.
#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
    path: FilePath,
    content: String,
}

impl Tool for WriteFile {
    const NAME: &str = "write_file";
    const ORDERED: bool = true;

    fn question(&self) -> Option<String> {
        question_about("write", &self.path)
    }

    async fn run(self, place: &impl Place) -> Outcome {
        place.write(&self.path, &self.content).await?;
        Ok(format!("Wrote {} ({} bytes).", self.path, self.content.len()))
    }
}

/// Replace one passage in a text file.
#[derive(Deserialize, JsonSchema)]
pub struct EditFile {
    path: FilePath,
    /// The exact text to replace. It must occur once, so include enough of what surrounds it.
    old_text: String,
    new_text: String,
}

impl Tool for EditFile {
    const NAME: &str = "edit_file";
    const ORDERED: bool = true;

    fn question(&self) -> Option<String> {
        question_about("edit", &self.path)
    }

    async fn run(self, place: &impl Place) -> Outcome {
        on_text(place, &self.path, Task::Edit { old: self.old_text, new: self.new_text }).await
    }
}

/// List files with their sizes, subfolders included.
#[derive(Deserialize, JsonSchema)]
pub struct ListFiles {
    /// Leave it out for all files.
    directory: Option<String>,
}

impl Tool for ListFiles {
    const NAME: &str = "list_files";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        let is_root = |text: &String| matches!(text.trim().trim_matches('/'), "" | ".");
        let folder = self.directory.filter(|text| !is_root(text)).map(|text| FilePath::new(&text)).transpose()?;
        let mut files = place.list().await?;
        files.retain(|file| folder.as_ref().is_none_or(|folder| file.path.is_inside(folder) || file.path == *folder));
        if files.is_empty() {
            return Ok(folder.map_or("There are no files.".into(), |folder| format!("There are no files in {folder}.")));
        }
        let rows = files.iter().map(|file| format!("{} ({} bytes)", file.path, file.bytes));
        Ok(listing(rows, "List one directory, or use search_files."))
    }
}

/// Find text in the names and contents of all files, ignoring case. Gives path:line: text.
#[derive(Deserialize, JsonSchema)]
pub struct SearchFiles {
    /// Plain text on one line, not a pattern.
    query: String,
}

impl Tool for SearchFiles {
    const NAME: &str = "search_files";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        let query = self.query.to_lowercase();
        if query.trim().is_empty() {
            return Err("The query is empty.".into());
        }
        let mut rows = Vec::new();
        for path in place.list().await?.into_iter().map(|file| file.path) {
            if path.as_str().to_lowercase().contains(&query) {
                rows.push(format!("{path}: (the name matches)"));
            }
            let hits = place.work_on(&path, Task::Search { query: query.clone(), limit: MAX_MATCHES + 1 }).await?;
            rows.extend(hits.iter().flat_map(|hits| hits.lines()).map(str::to_owned));
            if rows.len() > MAX_MATCHES {
                rows.truncate(MAX_MATCHES);
                rows.push("[There are more. Use a longer query, or read_file from the last line shown.]".into());
                break;
            }
        }
        Ok(if rows.is_empty() { "No matches.".into() } else { listing(rows, "Use a longer query.") })
    }
}

/// Delete one file.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteFile {
    path: FilePath,
}

impl Tool for DeleteFile {
    const NAME: &str = "delete_file";
    const ORDERED: bool = true;

    fn question(&self) -> Option<String> {
        question_about("delete", &self.path)
    }

    async fn run(self, place: &impl Place) -> Outcome {
        place.delete(&self.path).await?;
        Ok(format!("Deleted {}.", self.path))
    }
}

async fn on_text(place: &impl Place, path: &FilePath, task: Task) -> Outcome {
    let not_text = || format!("{path} is not a text file. To see a picture or a PDF, ask the user to attach it.");
    place.work_on(path, task).await?.ok_or_else(not_text)
}

/// Other changes need no approval, as the user can undo them.
fn question_about(verb: &str, path: &FilePath) -> Option<String> {
    path.steers_agents().then(|| format!("Allow the agent to {verb} {path}? Agents take instructions from this file."))
}
