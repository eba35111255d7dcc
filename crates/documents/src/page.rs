//! What every kind of document is read into.

use std::ops::Range;

/// The header is expected within so many rows.
const TITLE_ROWS: usize = 12;

/// A page, a sheet or a bibliography's entry.
#[derive(Default)]
pub struct Page {
    /// Such as `page 3` or `sheet "Sales"`. Empty where a document has only one.
    pub name: String,
    pub lines: Vec<Line>,
    /// Which of the lines are tables.
    pub tables: Vec<Range<usize>>,
    /// Where the columns are, in each table that has no ruling, by its position among the tables.
    pub columns: Vec<(usize, Vec<(f64, f64)>)>,
    pub has_graphics: bool,
    /// It shows something, but has no text that can be taken out.
    pub is_scan: bool,
}

/// A row of a table, or a line or paragraph of text.
#[derive(Default)]
pub struct Line {
    pub cells: Vec<String>,
    /// What its own program calls it, such as `("row", 12)`.
    pub number: Option<(&'static str, usize)>,
    /// By column, the numbers that a workbook's formats may have rounded.
    pub exact: Vec<(usize, f64)>,
}

impl Line {
    pub fn new(cells: Vec<String>) -> Self {
        Self { cells, ..Self::default() }
    }

    pub fn numbered(cells: Vec<String>, unit: &'static str, number: usize) -> Self {
        Self { number: Some((unit, number)), ..Self::new(cells) }
    }

    pub fn text(&self) -> String {
        let text = self.cells.join(" | ");
        if text.contains(['\n', '\r']) { text.replace("\r\n", " ").replace(['\n', '\r'], " ") } else { text }
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

impl Page {
    pub fn of_text(text: &str) -> Self {
        let line = |(number, text): (usize, &str)| Line::numbered(vec![text.into()], "line", number);
        Self { lines: (1..).zip(text.lines()).map(line).collect(), ..Self::default() }
    }

    /// Rows as people keep them: empty ones are dropped, and titles above the header are not part of the table.
    pub fn of_rows(name: String, mut lines: Vec<Line>) -> Self {
        lines.retain(|line| line.filled() > 0);
        let width = lines.iter().filter_map(|line| line.cells.iter().rposition(|cell| !cell.is_empty())).max();
        lines.iter_mut().for_each(|line| line.cells.truncate(width.unwrap_or_default() + 1));
        let fullest = lines.iter().take(TITLE_ROWS).map(Line::filled).max().unwrap_or_default();
        // Such as "Balance, 500" over five columns.
        let is_remark = |line: &Line| {
            line.filled() * 2 <= fullest && line.cells.iter().take(line.filled()).all(|cell| !cell.is_empty())
        };
        let header = lines.iter().position(|line| line.filled() > 1 && !is_remark(line)).unwrap_or_default();
        // A header may leave its corner empty, and so have one cell over two columns.
        let has_corner = |line: &Line| line.cells.len() == 2 && line.cells[0].is_empty();
        let header = header - usize::from(lines[..header].last().is_some_and(has_corner));
        lines[..header].iter_mut().for_each(|title| title.cells.retain(|cell| !cell.trim().is_empty()));
        let tables = (!lines.is_empty()).then_some(header..lines.len()).into_iter().collect();
        Self { name, lines, tables, ..Self::default() }
    }

    pub fn add_table(&mut self, rows: impl IntoIterator<Item = Vec<String>>) {
        let first = self.lines.len();
        self.lines.extend(rows.into_iter().map(Line::new).filter(|row| row.filled() > 0));
        self.tables.extend(Some(first..self.lines.len()).filter(|rows| !rows.is_empty()));
    }

    pub fn tables(&self) -> impl Iterator<Item = &[Line]> {
        self.tables.iter().map(|rows| &self.lines[rows.clone()])
    }

    /// The stretches of lines between the tables.
    pub fn prose(&self) -> impl Iterator<Item = &[Line]> {
        let starts = [0].into_iter().chain(self.tables.iter().map(|rows| rows.end));
        let ends = self.tables.iter().map(|rows| rows.start).chain([self.lines.len()]);
        starts.zip(ends).map(|(start, end)| &self.lines[start..end])
    }

    pub fn place_of(&self, line: &Line) -> String {
        match line.number {
            Some((unit, number)) if self.name.is_empty() => format!("{unit} {number}"),
            Some((unit, number)) => format!("{}, {unit} {number}", self.name),
            None => self.name.clone(),
        }
    }

    /// Its name on a line, and then its own lines.
    pub fn text(&self) -> String {
        self.lines.iter().fold(format!("[{}]\n", self.name), |text, line| text + &line.text() + "\n")
    }
}

/// Whether raised text would be read as part of the number before it, as in 10⁶, or 45 with a footnote.
pub fn needs_caret(raised: &str) -> bool {
    raised.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '−'))
}
