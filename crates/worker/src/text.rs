//! Bytes to text, and the difference between two texts.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use jobs::{Decoded, DiffLine};
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 3;
const MAX_DIFF_LINES: usize = 3000;

/// None for a file that is not text.
pub fn decode(bytes: &[u8]) -> Option<Decoded> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    // Not as the end, so that a file cut off inside a character keeps its encoding.
    detector.feed(bytes, false);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    (!text.contains('\0')).then(|| Decoded { converted: text.as_bytes() != bytes, text: text.into_owned() })
}

pub fn diff(before: &str, after: &str) -> Vec<DiffLine> {
    let diff = TextDiff::from_lines(before, after);
    let mut lines = Vec::new();
    for (index, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((index > 0).then_some(DiffLine::Gap));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            if lines.len() >= MAX_DIFF_LINES {
                lines.push(DiffLine::Gap);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings() {
        let rows = "a,1\n".repeat(1300);
        let shift_jis = [rows.as_bytes(), b"\x91\xe5\x8d\xe3,1200\n"].concat();
        assert_eq!(decode(&shift_jis), Some(Decoded { text: rows + "大阪,1200\n", converted: true }));
        assert_eq!(decode(b"\xff\xfe\x1c\xc1\xb8\xc6"), Some(Decoded { text: "서울".into(), converted: true }));
        assert_eq!(decode("서울".as_bytes()), Some(Decoded { text: "서울".into(), converted: false }));
        assert_eq!(decode(&"서울 부산".as_bytes()[..12]).unwrap().text, "서울 부\u{fffd}");
        assert_eq!(decode(b"PK\x03\x04\0\0"), None);
    }
}
