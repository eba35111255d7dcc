//! The end of an open element, where its content is added and taken back.
//!
//! For each new word, a browser lays out the whole of its paragraph, and visits every row of its table and every block
//! of its reply. So a long element goes on in *runs*, each laid out by itself until the reply is complete.

use std::iter::successors;

use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, HtmlElement, Text};

use crate::{Result, element};

const RUN: &str = "run";
const GROWING: &str = "growing";
const RUN_BYTES: usize = 2000;
/// With no line's end in this much, a run starts inside a line, which looks broken until the reply is complete.
const LONGEST_RUN_BYTES: usize = 4000;

pub struct Cursor {
    /// The node that its parent holds, and the one that holds its content.
    pub outer: Element,
    pub inner: Element,
    /// `inner`, or the last run in it.
    end: Element,
    /// The text that `end` has been given, that of its children included.
    pub bytes: usize,
    pub is_at_line_start: bool,
}

impl Cursor {
    pub fn new(outer: Element, inner: Element) -> Self {
        Self { outer, end: inner.clone(), inner, bytes: 0, is_at_line_start: false }
    }

    /// Goes back into a complete element.
    pub fn reopen(outer: Element, inner: Element) -> Self {
        let end = last_run(&inner);
        Self { bytes: end.text_content().unwrap_or_default().len(), end, ..Self::new(outer, inner) }
    }

    pub fn append(&mut self, child: &Element) -> Result {
        self.is_at_line_start = false;
        match (self.bytes >= RUN_BYTES).then(|| self.inner.local_name()).as_deref() {
            Some("div" | "blockquote") => self.start_run("div")?,
            Some("table") => {
                let widths = column_widths(&self.inner);
                self.start_run("tbody")?;
                self.end.unchecked_ref::<HtmlElement>().style().set_property("--columns", &widths)?;
            }
            _ => {}
        }
        self.end.append_child(child).map(drop)
    }

    pub fn write(&mut self, text: &str) -> Result {
        let (rest_of_run, next_run) = text.split_at(self.run_end(text).unwrap_or(text.len()));
        self.extend(rest_of_run)?;
        if !next_run.is_empty() {
            self.start_run("span")?;
            self.extend(next_run)?;
        }
        self.is_at_line_start = text.ends_with('\n');
        Ok(())
    }

    fn start_run(&mut self, tag: &str) -> Result {
        self.inner.class_list().add_1(GROWING)?;
        (self.end, self.bytes) = (element(tag, &[("class", RUN)])?, 0);
        self.inner.append_child(&self.end).map(drop)
    }

    /// Where in this text the next run starts, if one does.
    fn run_end(&self, text: &str) -> Option<usize> {
        if self.bytes < RUN_BYTES || !matches!(self.inner.local_name().as_str(), "p" | "code") {
            return None;
        }
        let after = |ends: &[char]| text.match_indices(ends).next().map(|(at, end)| at + end.len());
        let in_line = || after(&[' ', '。', '，']).filter(|_| self.bytes >= LONGEST_RUN_BYTES);
        self.is_at_line_start.then_some(0).or_else(|| after(&['\n'])).or_else(in_line)
    }

    /// Adding to the same node keeps a selection in it.
    fn extend(&mut self, text: &str) -> Result {
        self.bytes += text.len();
        match self.last_text() {
            _ if text.is_empty() => Ok(()),
            Some(node) => node.append_data(text),
            None => self.end.append_with_str_1(text),
        }
    }

    fn last_text(&self) -> Option<Text> {
        self.end.last_child()?.dyn_into().ok()
    }

    pub fn trim(&mut self, mut units: u32) -> Result {
        self.is_at_line_start = false;
        while units > 0 {
            self.leave_empty_run();
            let node = self.last_text().ok_or(JsValue::NULL)?;
            let kept = node.length().saturating_sub(units);
            units -= node.length() - kept;
            if kept == 0 { node.remove() } else { node.delete_data(kept, u32::MAX)? }
        }
        Ok(())
    }

    pub fn last_element(&mut self) -> Result<Element> {
        self.leave_empty_run();
        self.end.last_element_child().ok_or(JsValue::NULL)
    }

    fn leave_empty_run(&mut self) {
        if self.end != self.inner && !self.end.has_child_nodes() {
            self.end.remove();
            self.end = last_run(&self.inner);
        }
    }
}

/// Makes each long element one again.
pub fn join_runs(root: &Element) -> Result {
    while let Some(growing) = root.query_selector(&format!(".{GROWING}"))? {
        growing.class_list().remove_1(GROWING)?;
    }
    Ok(())
}

fn last_run(inner: &Element) -> Element {
    inner.last_element_child().filter(|last| last.class_name() == RUN).unwrap_or_else(|| inner.clone())
}

/// At least as wide as the first rows have made them.
fn column_widths(table: &Element) -> String {
    let first = table.first_element_child().and_then(|header| header.first_element_child());
    successors(first, Element::next_element_sibling)
        .map(|cell| format!("minmax({}px, max-content) ", cell.client_width()))
        .collect()
}
