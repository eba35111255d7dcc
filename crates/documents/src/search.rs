//! Finds a phrase, however its lines were broken and its letters were encoded.

use tools::{counted, listing};
use unicode_normalization::UnicodeNormalization;

use crate::page::{Line, Page};
use crate::{Document, Source};

const MAX_HITS: usize = 100;
const CONTEXT_CHARS: usize = 150;
const WORD_PAGES: &str = "[Pages are counted by the file's own page breaks. In print, a hit may be on a later one.]\n";

#[derive(Default)]
pub struct Folded {
    text: String,
    line_starts: Vec<usize>,
}

/// A page, and the first and last of its lines that a match is in.
type Hit = (usize, usize, usize);

impl Document {
    pub(crate) fn search(&self, query: &str) -> Result<String, String> {
        let phrase = fold(query);
        if phrase.is_empty() {
            return Err("The query is empty.".into());
        }
        let folded = self.folded.get_or_init(|| self.pages().map(Folded::of).collect());
        let hits_of = |needle: &str| -> Vec<Hit> {
            let of_page = |(page, folded): (usize, &Folded)| {
                folded.find(needle).into_iter().map(move |(first, last)| (page, first, last))
            };
            folded.iter().enumerate().flat_map(of_page).collect()
        };
        let (mut hits, mut needle, mut said) = (hits_of(&phrase), phrase, String::new());
        let words: Vec<_> = query.split_whitespace().map(fold).filter(|word| !word.is_empty()).collect();
        if let ([], [first, rest @ ..]) = (&hits[..], &words[..]) {
            (hits, needle) = (hits_of(first), first.clone());
            hits.retain(|&(page, line, _)| rest.iter().all(|word| folded[page].line(line).contains(word)));
            said =
                if hits.is_empty() { "No matches.\n" } else { "The phrase is not there, but its words are:\n" }.into();
        }

        let pages: Vec<_> = self.pages().collect();
        // What `read_file` counts: each page's name, and its lines.
        let before = pages.iter().scan(0, |sum, page| Some(std::mem::replace(sum, *sum + page.lines.len() + 1)));
        let before: Vec<_> = before.collect();
        let row = |&(index, first, last): &Hit| {
            let page = pages[index];
            let offset = match self.source {
                Source::Workbook(_) | Source::Word(_) => format!(" (offset {})", before[index] + first + 2),
                Source::Pdf(_) | Source::Text(_) => String::new(),
            };
            let text = page.lines[first..=last].iter().map(Line::text).collect::<Vec<_>>().join(" ");
            format!("{}{offset}: {}", page.place_of(&page.lines[first]), around(&text, &needle))
        };
        said += &listing(hits.iter().take(MAX_HITS).map(row), "Use a longer query.");
        if hits.len() > MAX_HITS {
            said += &format!("[The first {MAX_HITS} of {} hits. Use a longer query.]\n", hits.len());
        }
        if matches!(self.source, Source::Word(_)) && !hits.is_empty() {
            said += WORD_PAGES;
        }
        Ok(said + &self.note_on_scans())
    }

    /// Without it, finding nothing would seem to mean that nothing is there.
    pub(crate) fn note_on_scans(&self) -> String {
        let scans: Vec<_> = self.pages().filter(|page| page.is_scan).collect();
        let Some(first) = scans.first() else { return String::new() };
        let (count, path) = (counted(scans.len(), "scanned page"), &self.path);
        format!("[Left out: {count} of {path}, from {} on. read_file shows those as pictures.]\n", first.name)
    }
}

impl Folded {
    fn of(page: &Page) -> Self {
        let mut folded = Self::default();
        for line in &page.lines {
            folded.line_starts.push(folded.text.len());
            line.cells.iter().for_each(|cell| fold_onto(&mut folded.text, cell));
            // Rows and paragraphs do not run on into each other.
            folded.text.extend(matches!(line.number, Some(("row", _))).then_some('\n'));
        }
        folded
    }

    fn find(&self, needle: &str) -> Vec<(usize, usize)> {
        let line_at = |at| self.line_starts.partition_point(|&start| start <= at) - 1;
        let mut lines: Vec<_> =
            self.text.match_indices(needle).map(|(at, _)| (line_at(at), line_at(at + needle.len() - 1))).collect();
        lines.dedup_by_key(|(first, _)| *first);
        lines
    }

    fn line(&self, index: usize) -> &str {
        &self.text[self.line_starts[index]..self.line_starts.get(index + 1).copied().unwrap_or(self.text.len())]
    }
}

pub fn fold(text: &str) -> String {
    let mut folded = String::new();
    fold_onto(&mut folded, text);
    folded
}

/// Drops what differs between a query and a typeset page: case, ligatures, curly quotes, hyphens in words, and
/// spaces next to scripts that break their lines anywhere.
fn fold_onto(folded: &mut String, text: &str) {
    let mut spaced = !folded.ends_with('-');
    if !spaced && folded[..folded.len() - 1].ends_with(char::is_alphabetic) {
        folded.pop();
    }
    let mut push = |c: char| {
        if c.is_whitespace() {
            return spaced = true;
        }
        let last = folded.chars().next_back();
        if std::mem::take(&mut spaced) && last.is_some_and(|last| !is_cjk(last) && last != '\n') && !is_cjk(c) {
            folded.push(' ');
        } else if last == Some('-') && c.is_alphabetic() {
            folded.pop();
        }
        match c {
            '‘' | '’' => folded.push('\''),
            '“' | '”' => folded.push('"'),
            '‐' | '–' | '−' | '\u{ad}' => folded.push('-'),
            _ => folded.extend(c.to_lowercase()),
        }
    };
    if text.is_ascii() { text.chars().for_each(&mut push) } else { text.nfkc().for_each(&mut push) }
}

pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Folding shifts positions a little, so the match is looked for in overlapping windows.
fn around(text: &str, needle: &str) -> String {
    let chars: Vec<_> = text.chars().collect();
    let width = 2 * CONTEXT_CHARS + needle.chars().count();
    let window = |start: usize| chars[start..chars.len().min(start + width)].iter().collect::<String>();
    let start =
        (0..chars.len()).step_by(CONTEXT_CHARS).find(|&start| fold(&window(start)).contains(needle)).unwrap_or(0);
    format!(
        "{}{}{}",
        if start > 0 { "…" } else { "" },
        window(start),
        if start + width < chars.len() { "…" } else { "" }
    )
}
