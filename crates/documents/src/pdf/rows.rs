//! Puts spans together into lines and tables.
//!
//! They stay in the order in which they were drawn, which is how a page in columns is read. Distances are in ems.

use super::grid::Grid;
use super::marks::Glyph;
use super::spans::{LEADING, Span, add_line, spans};
use crate::page::{Line, Page};

const MOST_LINES_IN_A_CELL: usize = 5;
const TABLE_GAP: f64 = 3.6;
/// How many lines with one cell may follow each other inside a table.
const MOST_LABELS: usize = 2;

pub fn lay_out(glyphs: &[Glyph], grids: &[Grid], page: &mut Page) {
    let spans = spans(glyphs, grids);
    let mut ruled: Vec<_> = grids.iter().enumerate().map(|(index, grid)| ruled_table(&spans, index, grid)).collect();
    let is_table: Vec<_> = ruled.iter().map(Option::is_some).collect();
    let table_of = |span: &Span| span.cell.map(|(grid, _)| grid).filter(|&grid| is_table[grid]);
    for stretch in spans.chunk_by(|one, next| table_of(one) == table_of(next)) {
        match table_of(&stretch[0]) {
            Some(grid) => ruled[grid].take().into_iter().for_each(|rows| page.add_table(rows)),
            None => add_rows(&rows(stretch), page),
        }
    }
}

/// None if it is no table, as with the axes of a chart or a frame around the page.
fn ruled_table(spans: &[Span], index: usize, grid: &Grid) -> Option<Vec<Vec<String>>> {
    let (height, width) = grid.size();
    let mut bands = vec![Vec::new(); height];
    for span in spans {
        if let Some((_, (row, column))) = span.cell.filter(|(grid, _)| *grid == index) {
            bands[row].push((column, span));
        }
    }
    let mut rows = Vec::new();
    for mut band in bands.into_iter().filter(|band| !band.is_empty()) {
        band.sort_by(|(_, one), (_, other)| one.y.round().total_cmp(&other.y.round()));
        let lines: Vec<_> = band.chunk_by(|(_, one), (_, next)| one.is_level_with(next)).collect();
        // Many tables rule off only their header. Wrapped text does not give every line a label and a number.
        let is_row = |line: &&[(usize, &Span)]| line.len() > 1 && line.iter().any(|(_, span)| is_number(&span.text));
        for line in if lines.iter().all(is_row) { lines } else { vec![&band[..]] } {
            let mut cells = vec![String::new(); width];
            line.iter().for_each(|(column, span)| add_line(&mut cells[*column], &span.text));
            rows.push(cells);
        }
    }
    let used: Vec<_> = (0..width).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let full_rows = rows.iter().filter(|row| row.iter().filter(|cell| !cell.is_empty()).count() > 1).count();
    let without_gaps = |mut row: Vec<String>| used.iter().map(|&column| std::mem::take(&mut row[column])).collect();
    (full_rows > 1 && full_rows * 2 >= rows.len()).then(|| rows.into_iter().map(without_gaps).collect())
}

fn is_number(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && text.chars().filter(|c| c.is_alphabetic()).count() < 3
}

/// Spans that stand side by side, with the lines of each wrapped cell joined.
fn rows(mut spans: &[Span]) -> Vec<Vec<Span>> {
    let mut rows: Vec<Vec<Span>> = Vec::new();
    while let Some(first) = spans.first() {
        let beside = rows.last_mut().filter(|row| row.last().is_some_and(|last| is_beside(last, first)));
        let (lines, rest) = spans.split_at(lines_of_cell(spans, beside.as_ref().map(|row| &row[0])));
        let mut cell = first.clone();
        lines[1..].iter().for_each(|line| cell.take_in(line));
        spans = rest;
        match beside {
            Some(row) => match row.split_last_mut() {
                Some((last, before))
                    if is_prefix(&last.text, before.is_empty()) || matches!(&*cell.text, ")" | "%") =>
                {
                    last.take_in(&cell)
                }
                _ => row.push(cell),
            },
            None => rows.push(vec![cell]),
        }
    }
    rows
}

/// How many of these spans make the next cell. `row` is the first cell of the row that it goes on, if it does.
fn lines_of_cell(spans: &[Span], row: Option<&Span>) -> usize {
    let stacked = 1 + spans.windows(2).take(MOST_LINES_IN_A_CELL).take_while(|pair| pair[1].is_under(&pair[0])).count();
    let lowest = &spans[stacked - 1];
    let is_wrapped = match spans.get(stacked).filter(|next| is_beside(lowest, next)) {
        // The next cell starts higher up again, or this one reads as one phrase.
        Some(next) => {
            let is_phrase = is_number(&next.text)
                && !spans[0].text.ends_with(':')
                && spans[1..stacked]
                    .iter()
                    .all(|line| line.text.starts_with(char::is_lowercase) && line.right < next.left);
            next.y < lowest.y - 0.3 * lowest.size || (is_phrase && spans[0].right < next.left && row.is_none())
        }
        None => row.is_some_and(|first| lowest.left > first.right) && !is_number(&spans[0].text),
    };
    if is_wrapped && stacked <= MOST_LINES_IN_A_CELL { stacked } else { 1 }
}

fn is_beside(one: &Span, next: &Span) -> bool {
    let rise = (one.y - next.y) / one.size.max(next.size);
    next.left >= one.right
        && (-0.7..MOST_LINES_IN_A_CELL as f64 * LEADING).contains(&rise)
        && one.direction.dot(next.direction) > 0.99
}

/// A currency sign, or a list's bullet or number, set apart from what it belongs to.
fn is_prefix(text: &str, starts_row: bool) -> bool {
    let is_bullet = text.chars().count() == 1 && !text.starts_with(|c: char| c.is_alphanumeric() || c == '#');
    let is_numbering = text.len() <= 5 && text.ends_with(['.', ')', ']']) && text != "No.";
    matches!(text, "$" | "€" | "£" | "¥" | "₩") || (starts_row && (is_bullet || is_numbering))
}

/// Rows of several cells that follow each other closely are a table. A short label may stand alone between them.
fn add_rows(mut rows: &[Vec<Span>], page: &mut Page) {
    while let Some(first) = rows.first() {
        let follows = |pair: &[Vec<Span>]| {
            let bottom = pair[0].iter().map(|cell| cell.y).fold(f64::MIN, f64::max);
            let (row, top) = (&pair[1], pair[1].iter().map(|cell| cell.top).fold(f64::MAX, f64::min));
            let is_label =
                row[0].right < first[first.len() - 1].left && (pair[0].len() > 1 || row[0].left < pair[0][0].right);
            (0.5..TABLE_GAP).contains(&((top - bottom) / row[0].size)) && (row.len() > 1 || is_label)
        };
        let labels_in_a_row =
            |rows: &[Vec<Span>]| rows.len() == MOST_LABELS + 1 && rows.iter().all(|row| row.len() == 1);
        let goes_on =
            |&at: &usize| follows(&rows[at - 1..=at]) && !labels_in_a_row(&rows[at.saturating_sub(MOST_LABELS)..=at]);
        let reach = if first.len() > 1 { 1 + (1..rows.len()).take_while(goes_on).count() } else { 1 };
        let length = rows[..reach].iter().rposition(|row| row.len() > 1).map_or(1, |last| last + 1);
        if length > 1 {
            let (table, columns) = aligned(&rows[..length]);
            page.columns.push((page.tables.len(), columns));
            page.add_table(table);
        } else {
            page.lines
                .push(Line::new(vec![first.iter().map(|span| span.text.as_str()).collect::<Vec<_>>().join("  ")]));
        }
        rows = &rows[length..];
    }
}

/// Cells that overlap from side to side share a column. The fullest rows go first, so a wide heading joins none.
fn aligned(rows: &[Vec<Span>]) -> (Vec<Vec<String>>, Vec<(f64, f64)>) {
    let mut fullest_first: Vec<_> = rows.iter().collect();
    fullest_first.sort_by_key(|row| std::cmp::Reverse(row.len()));
    let mut columns: Vec<(f64, f64)> = Vec::new();
    for span in fullest_first.into_iter().flatten() {
        match &mut columns.iter_mut().filter(|column| span.overlaps(**column)).collect::<Vec<_>>()[..] {
            [] => columns.push((span.left, span.right)),
            [(left, right)] => (*left, *right) = (left.min(span.left), right.max(span.right)),
            _ => {}
        }
    }
    columns.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut table = vec![vec![String::new(); columns.len()]; rows.len()];
    for (cells, row) in table.iter_mut().zip(rows) {
        for span in row {
            add_line(
                &mut cells[columns.iter().position(|&column| span.overlaps(column)).unwrap_or_default()],
                &span.text,
            );
        }
    }
    // A heading on the left and its numbers on the right never overlap, and never share a row.
    for column in (1..columns.len()).rev() {
        if table.iter().all(|cells| cells[column - 1].is_empty() || cells[column].is_empty()) {
            columns[column - 1].1 = columns.remove(column).1;
            for cells in &mut table {
                let moved = cells.remove(column);
                cells[column - 1] += &moved;
            }
        }
    }
    (table, columns)
}
