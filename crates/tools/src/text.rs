//! A text file, and how it is cut to what a model should read at once.

use serde::{Deserialize, Serialize};

pub(crate) const MAX_OUTPUT_BYTES: usize = 40_000;
/// A longer line counts as several, so that all of a minified file can be reached.
const MAX_LINE_BYTES: usize = 20_000;
const ATTACHED_BYTES: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub content: String,
    /// Whether the file had a byte-order mark, or was not UTF-8.
    pub needs_mark: bool,
}

impl Text {
    /// What to store after a change. It is always UTF-8; the mark tells so to programs that expect the old encoding.
    pub fn changed_to(&self, content: &str) -> String {
        let mark = if self.needs_mark { "\u{feff}" } else { "" };
        format!("{mark}{}", self.in_own_line_ends(content))
    }

    /// Models and text boxes write `\n`, whatever the file has.
    pub(crate) fn in_own_line_ends(&self, text: &str) -> String {
        let mut before_ends = self.content.split('\n').rev().skip(1).peekable();
        let all_crlf = before_ends.peek().is_some() && before_ends.all(|line| line.ends_with('\r'));
        if all_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
    }
}

/// The lines of `text`, each with its line end.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let window = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
        let (line, rest) = text.split_at(window.find('\n').map_or(window.len(), |end| end + 1));
        text = rest;
        (!line.is_empty()).then_some(line)
    })
}

/// Whole lines from number `first` on, and then where the rest is.
pub(crate) fn excerpt(text: &str, first: usize, max_lines: usize, max_bytes: usize) -> String {
    let (mut shown, mut last) = (String::new(), first - 1);
    for line in lines(text).skip(first - 1).take(max_lines) {
        if shown.len() + line.len() > max_bytes {
            break;
        }
        shown.push_str(line);
        last += 1;
    }
    let total = lines(text).count();
    if last < total {
        shown += &format!("\n[Lines {first} to {last} of {total}. For more, call read_file with offset {}.]", last + 1);
    }
    shown
}

/// What the model is given of an attached text file.
#[derive(Serialize, Deserialize)]
pub struct Glimpse {
    pub lines: usize,
    pub start: String,
}

impl Glimpse {
    pub fn of(content: &str) -> Self {
        Self { lines: lines(content).count(), start: excerpt(content, 1, usize::MAX, ATTACHED_BYTES) }
    }
}

/// Joins rows until the output is full, and then says how to see the rest.
pub(crate) fn listing(rows: impl IntoIterator<Item = String>, advice: &str) -> String {
    let mut listed = String::new();
    for row in rows {
        if listed.len() + row.len() > MAX_OUTPUT_BYTES {
            return format!("{listed}[There are more. {advice}]");
        }
        listed = listed + &row + "\n";
    }
    listed
}
