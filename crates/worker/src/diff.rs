//! The difference between two texts.

use jobs::DiffLine;
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 3;
pub const MAX_DIFF_LINES: usize = 3000;

pub fn diff(before: &str, after: &str) -> Vec<DiffLine> {
    let diff = TextDiff::from_lines(before, after);
    let (mut lines, gap) = (Vec::new(), || DiffLine::Remark("⋯".into()));
    for (index, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((index > 0).then(gap));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            if lines.len() >= MAX_DIFF_LINES {
                lines.push(gap());
                return lines;
            }
            let text = change.value().trim_end_matches(['\r', '\n']).to_owned();
            lines.push(match change.tag() {
                ChangeTag::Equal => DiffLine::Same(text),
                ChangeTag::Delete => DiffLine::Removed(text),
                ChangeTag::Insert => DiffLine::Added(text),
            });
        }
    }
    lines
}
