//! A document's text, in parts that a model can take.

use tools::{ATTACHED_BYTES, Found, MAX_OUTPUT_BYTES, excerpt};

use crate::page::Page;
use crate::{Document, Source};

const SCANS_AT_ONCE: usize = 4;
/// The start of a long document only has to tell what it is.
const GLIMPSED_PAGES: usize = 2;

impl Document {
    pub(crate) fn glimpse(&self) -> String {
        match self.source {
            Source::Pdf(_) => self.read_pages(1, GLIMPSED_PAGES, "It is a scan. read_file shows it as a picture.").text,
            _ => excerpt(self.text(), 1, usize::MAX, ATTACHED_BYTES),
        }
    }

    pub(crate) fn read(&self, first: usize, limit: usize) -> Result<Found, String> {
        let found = match self.source {
            Source::Pdf(_) => self.read_pages(first, limit, "It is a scan, and follows as a picture."),
            _ => Found { text: excerpt(self.text(), first, limit, MAX_OUTPUT_BYTES), ..Found::default() },
        };
        if found.text.is_empty() { Err(format!("{} has only {}.", self.path, self.size())) } else { Ok(found) }
    }

    fn text(&self) -> &str {
        self.text.get_or_init(|| self.pages().map(Page::text).collect())
    }

    fn read_pages(&self, first: usize, limit: usize, about_scans: &str) -> Found {
        let (mut found, mut last, count) = (Found::default(), first - 1, self.count());
        for (index, page) in self.pages_at((first - 1..count).take(limit)) {
            let mut text = page.text();
            if index >= first
                && (found.text.len() + text.len() > MAX_OUTPUT_BYTES || found.pictures.len() == SCANS_AT_ONCE)
            {
                break;
            }
            if text.len() > MAX_OUTPUT_BYTES {
                text.truncate(text.floor_char_boundary(MAX_OUTPUT_BYTES));
                text += "\n[The rest of this page is left out. Use search_document or extract_tables on it.]\n";
            }
            found.text += &text;
            if page.is_scan {
                found.text += &format!("[{about_scans}]\n");
                found.pictures.push(index);
            }
            last = index + 1;
        }
        if last < count {
            found.text +=
                &format!("[Pages {first} to {last} of {count}. For more, call read_file with offset {}.]", last + 1);
        }
        found
    }
}
