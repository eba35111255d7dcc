//! A command's output, cut to what a model should read: its start and its end.

use tools::{MAX_OUTPUT_BYTES, encoding_of};

const HEAD_BYTES: usize = MAX_OUTPUT_BYTES / 4 * 3;
const TAIL_BYTES: usize = MAX_OUTPUT_BYTES - HEAD_BYTES;

#[derive(Default)]
pub struct Transcript {
    kept: Vec<u8>,
    pub total: usize,
}

impl Transcript {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        self.kept.extend_from_slice(bytes);
        if self.kept.len() > 2 * MAX_OUTPUT_BYTES {
            self.kept.drain(HEAD_BYTES..self.kept.len() - TAIL_BYTES);
        }
    }

    pub fn text(&self) -> String {
        if self.total <= MAX_OUTPUT_BYTES {
            return decoded(&self.kept);
        }
        let (head, tail) = (&self.kept[..HEAD_BYTES], &self.kept[self.kept.len() - TAIL_BYTES..]);
        let head = head.iter().rposition(|&byte| byte == b'\n').map_or(head, |end| &head[..end]);
        let tail = tail[..TAIL_BYTES / 2].iter().position(|&byte| byte == b'\n').map_or(tail, |end| &tail[end + 1..]);
        let left_out = self.total - head.len() - tail.len();
        format!(
            "{}\n[{left_out} bytes are left out here. Filter the output, or send it to a file.]\n{}",
            decoded(head),
            decoded(tail)
        )
    }
}

/// Commands pass bytes on as they are, so `cat` prints a file in that file's own encoding.
fn decoded(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    // A character that was cut in two does not make it another encoding.
    let broken = text.trim_matches('\u{fffd}').matches('\u{fffd}').count();
    let is_utf8 = broken == 0 || text.chars().filter(|c| !c.is_ascii()).count() > 4 * broken;
    if is_utf8 { text } else { encoding_of(bytes).decode(bytes).0 }.replace('\0', "")
}
