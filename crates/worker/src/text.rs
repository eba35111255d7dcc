//! Bytes to text, and the difference between two texts.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use jobs::DiffLine;
use similar::{ChangeTag, TextDiff};
use tools::Text;

/// The encoding is guessed from this many bytes outside ASCII.
const SAMPLE_BYTES: usize = 50_000;
const ESCAPE: u8 = 0x1b;
const CONTEXT_LINES: usize = 3;
const MAX_DIFF_LINES: usize = 3000;

/// None for a file that is not text.
pub fn decode(bytes: &[u8]) -> Option<Text> {
    // Guessing is a hundred times slower than decoding, and plain ASCII lines tell it nothing.
    let telling =
        bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii() || line.contains(&ESCAPE));
    let mut room = SAMPLE_BYTES;
    let fits = |byte: &u8| room.checked_sub(usize::from(!byte.is_ascii())).inspect(|left| room = *left).is_some();
    let sample: Vec<_> = telling.flatten().copied().take_while(fits).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    // Not as the end, so that a sample cut off inside a character keeps its encoding.
    detector.feed(&sample, false);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    (!text.contains('\0')).then(|| Text { needs_mark: text.as_bytes() != bytes, content: text.into_owned() })
}

pub fn start_of(bytes: &[u8], most: usize) -> Option<Text> {
    let mut text = decode(bytes)?;
    text.content.truncate(text.content.floor_char_boundary(most));
    Some(text)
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
        assert_eq!(decode(&shift_jis), Some(Text { content: rows + "大阪,1200\n", needs_mark: true }));
        assert_eq!(decode(b"\xff\xfe\x1c\xc1\xb8\xc6"), Some(Text { content: "서울".into(), needs_mark: true }));
        assert_eq!(decode("서울".as_bytes()), Some(Text { content: "서울".into(), needs_mark: false }));
        assert_eq!(decode(&"서울 부산".as_bytes()[..12]).unwrap().content, "서울 부\u{fffd}");
        let late = ["{}".repeat(100_000).as_bytes(), b"caf\xe9 cr\xe8me"].concat();
        assert!(decode(&late).unwrap().content.ends_with("café crème"));
        assert_eq!(decode(b"a\n\x1b$BBg:e\x1b(B\n").unwrap().content, "a\n大阪\n");
        assert_eq!(decode(b"PK\x03\x04\0\0"), None);
    }
}
