//! The work of the file tools on one file's text.

use crate::text::{MAX_OUTPUT_BYTES, excerpt, lines};
use crate::{FilePath, Outcome, Text};

/// How much of a long line is shown on each side of a match.
const MATCH_CONTEXT_BYTES: usize = 160;

pub enum Task {
    Read {
        first: usize,
        limit: usize,
    },
    /// Gives a line for each of the first `limit` matches of a lower-case query.
    Search {
        query: String,
        limit: usize,
    },
    Edit {
        old: String,
        new: String,
    },
}

pub struct Done {
    pub said: String,
    /// What to store in the file's place.
    pub edited: Option<String>,
}

impl Task {
    pub fn run(&self, path: &FilePath, text: &Text) -> Result<Done, String> {
        let said = match self {
            Self::Read { first, limit } => read(path, &text.content, *first, *limit)?,
            Self::Search { query, limit } => search(path, &text.content, query, *limit),
            Self::Edit { old, new } => return edit(path, text, old, new),
        };
        Ok(Done { said, edited: None })
    }
}

fn read(path: &FilePath, content: &str, first: usize, limit: usize) -> Outcome {
    match excerpt(content, first, limit, MAX_OUTPUT_BYTES) {
        _ if content.is_empty() => Ok("[The file is empty.]".into()),
        shown if shown.is_empty() => Err(format!("{path} has only {} lines.", lines(content).count())),
        shown => Ok(shown),
    }
}

fn search(path: &FilePath, content: &str, query: &str, limit: usize) -> String {
    let hits = (1..).zip(lines(content)).filter_map(|(number, line)| Some((number, around(line, query)?)));
    hits.take(limit).map(|(number, line)| format!("{path}:{number}: {line}\n")).collect()
}

/// The part of `line` around a lower-case `query`.
fn around<'a>(line: &'a str, query: &str) -> Option<&'a str> {
    // Lowering can shift offsets a little, which the context absorbs.
    let at = line.to_lowercase().find(query)?;
    let start = line.floor_char_boundary(at.saturating_sub(MATCH_CONTEXT_BYTES));
    Some(line[start..line.floor_char_boundary(at + query.len() + MATCH_CONTEXT_BYTES)].trim_end())
}

fn edit(path: &FilePath, text: &Text, old: &str, new: &str) -> Result<Done, String> {
    if old.is_empty() {
        return Err("old_text is empty. To replace the whole file, use write_file.".into());
    }
    let content = &text.content;
    let spellings = [text.in_own_line_ends(old), old.replace('\n', "\r\n"), old.to_owned()];
    let Some((at, old)) = spellings.iter().find_map(|old| Some((content.find(old)?, old))) else {
        return Err(format!("old_text is not in {path}. Read the file, and copy the text exactly."));
    };
    if content.rfind(old) != Some(at) {
        return Err(format!("old_text is in {path} more than once. Include more of what surrounds it."));
    }
    let (before, after) = (&content[..at], &content[at + old.len()..]);
    Ok(Done {
        said: format!("Edited {path} at line {}.", before.matches('\n').count() + 1),
        edited: Some(text.changed_to(&[before, new, after].concat())),
    })
}
