//! Puts glyphs together into words and cells. Distances are in ems.

use hayro::kurbo::Vec2;
use unicode_normalization::UnicodeNormalization;

use super::grid::Grid;
use super::marks::Glyph;
use crate::page::needs_caret;
use crate::search::is_cjk;

const WORD_GAP: f64 = 0.15;
/// A justified line may space its words nearly this far apart.
const CELL_GAP: f64 = 0.95;
/// Enough to part two cells, where it cannot be a space between words.
const BARE_GAP: f64 = 0.55;
/// Lines of one cell are at most this far apart.
pub const LEADING: f64 = 1.55;

/// Text with no wide gap in it. Its coordinates run along and across its own direction.
#[derive(Clone)]
pub struct Span {
    pub text: String,
    pub left: f64,
    pub right: f64,
    /// The baselines of its first and last line.
    pub top: f64,
    pub y: f64,
    pub size: f64,
    pub direction: Vec2,
    /// The grid that it is in, with its row and column.
    pub cell: Option<(usize, (usize, usize))>,
}

impl Span {
    pub fn is_level_with(&self, other: &Self) -> bool {
        (self.y - other.y).abs() < 0.5 * self.size.max(other.size) && self.direction.dot(other.direction) > 0.99
    }

    pub fn overlaps(&self, (left, right): (f64, f64)) -> bool {
        self.left < right && left < self.right
    }

    pub fn is_under(&self, other: &Self) -> bool {
        (0.5..LEADING).contains(&((self.y - other.y) / other.size)) && self.overlaps((other.left, other.right))
    }

    pub fn take_in(&mut self, other: &Self) {
        add_line(&mut self.text, &other.text);
        (self.left, self.right) = (self.left.min(other.left), self.right.max(other.right));
        self.y = self.y.max(other.y);
    }
}

pub fn add_line(text: &mut String, more: &str) {
    let runs_on = text.is_empty() || (text.ends_with(is_cjk) && more.starts_with(is_cjk));
    text.extend((!runs_on).then_some(' '));
    text.push_str(more);
}

fn is_space(glyph: &Glyph) -> bool {
    !glyph.text.is_empty() && glyph.text.trim().is_empty()
}

pub fn spans(glyphs: &[Glyph], grids: &[Grid]) -> Vec<Span> {
    // TeX draws no spaces, and only leaves gaps.
    let draws_spaces = glyphs.iter().filter(|glyph| is_space(glyph)).count() * 30 > glyphs.len();
    let (mut spans, mut before, mut spaced) = (Vec::<Span>::new(), None::<Span>, false);
    for glyph in glyphs {
        if is_space(glyph) {
            // In Chinese, Japanese and Korean, one space may be as wide as the gap between cells.
            if let Some(last) = spans.last_mut().filter(|last| !spaced && last.text.ends_with(is_cjk)) {
                last.right += glyph.advance / 2.0;
            }
            spaced = true;
            continue;
        }
        let next = Span::of(glyph, grids);
        // Bold is sometimes the same glyph drawn twice.
        if before.as_ref().is_some_and(|before| {
            before.text == next.text && (before.left - next.left).hypot(before.y - next.y) < 0.08 * next.size
        }) {
            continue;
        }
        match spans.last_mut().zip(before.as_ref()).filter(|(last, _)| last.goes_on_with(&next, spaced, draws_spaces)) {
            Some((last, before)) => last.extend(before, &next, spaced),
            None => spans.push(next.clone()),
        }
        (before, spaced) = (Some(next), false);
    }
    spans.retain(|span| !span.text.is_empty());
    spans
}

impl Span {
    fn of(&Glyph { ref text, at, direction, advance, size }: &Glyph, grids: &[Grid]) -> Self {
        let middle = at + Vec2::new(advance / 2.0, -size / 3.0);
        let cell = grids.iter().enumerate().find_map(|(index, grid)| Some((index, grid.cell_at(middle)?)));
        let (left, y) = (direction.dot(at.to_vec2()), direction.cross(at.to_vec2()));
        Self { text: text.clone(), left, right: left + advance, top: y, y, size, direction, cell }
    }

    fn gap_to(&self, next: &Self) -> f64 {
        (next.left - self.right) / self.size.max(next.size)
    }

    fn goes_on_with(&self, next: &Self, spaced: bool, draws_spaces: bool) -> bool {
        let (gap, is_digit) = (self.gap_to(next), |c: char| c.is_ascii_digit());
        let are_figures =
            (self.text.ends_with(is_digit) || self.text.ends_with(is_cjk)) && next.text.starts_with(is_digit);
        let widest = if !spaced && (draws_spaces || are_figures) { BARE_GAP } else { CELL_GAP };
        // A word that crosses an edge is in a merged cell.
        let is_same_cell = self.cell == next.cell || gap < WORD_GAP || (spaced && gap < 0.35);
        self.is_level_with(next) && (-1.0..widest).contains(&gap) && is_same_cell
    }

    /// `before` is its last glyph.
    fn extend(&mut self, before: &Self, next: &Self, spaced: bool) {
        let least =
            if self.text.ends_with(is_cjk) && next.text.starts_with(is_cjk) { 1.5 * WORD_GAP } else { WORD_GAP };
        let is_over = |high: &Self, low: &Self| high.size < 0.9 * low.size && high.y < low.y - 0.15 * low.size;
        match combining(&self.text).filter(|_| self.gap_to(next) < -0.2) {
            // TeX draws an accent, and then its letter under it.
            Some(accent) => {
                self.text.pop();
                self.text.extend(next.text.replace('ı', "i").chars().chain([accent]).nfc());
            }
            None if spaced || self.gap_to(next) > least || (is_over(before, next) && needs_caret(&next.text)) => {
                self.text.extend([" ", &next.text])
            }
            None if is_over(next, before) && needs_caret(&next.text) => self.text.extend(["^", &next.text]),
            None => self.text += &next.text,
        }
        self.right = self.right.max(next.right);
    }
}

fn combining(text: &str) -> Option<char> {
    let accents = "´\u{301}`\u{300}¨\u{308}ˆ\u{302}˜\u{303}ˇ\u{30c}˚\u{30a}¸\u{327}";
    let last = text.chars().next_back()?;
    accents
        .chars()
        .step_by(2)
        .zip(accents.chars().skip(1).step_by(2))
        .find(|(accent, _)| *accent == last)
        .map(|(_, mark)| mark)
}
