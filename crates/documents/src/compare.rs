//! What changed from one document to another: sentence by sentence, and cell by cell.

use std::collections::{HashMap, HashSet, VecDeque};

use similar::{Algorithm, DiffTag, capture_diff_slices};
use tools::{counted, listing};

use crate::Document;
use crate::page::{Line, Page};
use crate::search::{fold, is_cjk};

/// A line with fewer bytes is a heading or the end of a paragraph, and does not run on.
const SHORT_LINE: usize = 45;
/// Tables are paired by their headers and this many of their first cells.
const LABELS: usize = 40;
const MAX_CELL_CHANGES_FIRST: usize = 250;

pub fn differences(old: &Document, new: &Document) -> String {
    let (mut cells, text) = (table_changes(&tables(old), &tables(new)), text_changes(&sentences(old), &sentences(new)));
    let scans = old.note_on_scans() + &new.note_on_scans();
    if cells.is_empty() && text.is_empty() {
        return format!("No differences in text or tables. Pictures and formatting are not compared.\n{scans}");
    }
    let summary = format!(
        "From {} to {}: {} in tables, {} in the text.\n",
        old.path,
        new.path,
        counted(cells.len(), "change"),
        text.len()
    );
    // So that a large table does not crowd the text out.
    let later = cells.split_off(cells.len().min(MAX_CELL_CHANGES_FIRST));
    summary
        + &scans
        + &listing(cells.into_iter().chain(text).chain(later), "Use extract_tables, and compare in the shell.")
}

struct Sentence {
    place: String,
    text: String,
}

/// Sentences stay the same when lines are broken elsewhere.
fn sentences(document: &Document) -> Vec<Sentence> {
    let mut sentences: Vec<Sentence> = Vec::new();
    for page in document.pages() {
        for lines in page.prose() {
            let mut runs_on = false;
            for line in lines {
                let text = line.text();
                for piece in pieces(text.trim()) {
                    match sentences.last_mut().filter(|_| runs_on) {
                        Some(last) if last.text.ends_with(is_cjk) || last.text.ends_with('-') => last.text += piece,
                        Some(last) => last.text += &format!(" {piece}"),
                        None => sentences.push(Sentence { place: page.place_of(line), text: piece.into() }),
                    }
                    runs_on = !piece.ends_with(ends_sentence);
                }
                runs_on &= text.len() >= SHORT_LINE && line.number.is_none();
            }
        }
    }
    sentences
}

fn ends_sentence(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '。' | '！' | '？')
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut last = ' ';
    let ends =
        move |c: char| ends_sentence(std::mem::replace(&mut last, c)) && c == ' ' || matches!(c, '。' | '！' | '？');
    text.split_inclusive(ends).map(str::trim).filter(|piece| !piece.is_empty())
}

fn text_changes(old: &[Sentence], new: &[Sentence]) -> Vec<String> {
    // Case counts here, but the hyphens and spaces of line breaks do not.
    let key = |sentence: &Sentence| (fold(&sentence.text), sentence.text.chars().filter(|c| c.is_uppercase()).count());
    let [old_keys, new_keys] = [old, new].map(|sentences| sentences.iter().map(key).collect::<Vec<_>>());
    let operations = capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys);
    let mut changes = Vec::new();
    for (_, removed, added) in
        operations.iter().map(|one| one.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal)
    {
        let (removed, added) = (&old[removed], &new[added]);
        let side = |sign, sentence: &Sentence| format!("{sign} {}: {:.1500}", sentence.place, sentence.text);
        changes.extend((0..removed.len().max(added.len())).map(|index| {
            let sides = [removed.get(index).map(|one| side('-', one)), added.get(index).map(|one| side('+', one))];
            sides.into_iter().flatten().collect::<Vec<_>>().join("\n")
        }));
    }
    changes
}

struct Table<'a> {
    page: &'a Page,
    header: &'a Line,
    rows: Vec<(&'a Page, &'a Line)>,
}

/// One that goes on to the next page under the same header is one table.
fn tables(document: &Document) -> Vec<Table<'_>> {
    let mut tables: Vec<Table> = Vec::new();
    for page in document.pages() {
        for (position, lines) in page.tables().enumerate() {
            let (header, rows) = (&lines[0], lines[1..].iter().map(|line| (page, line)));
            match tables.last_mut() {
                Some(last) if position == 0 && header.number.is_none() && last.header.cells == header.cells => {
                    last.rows.extend(rows)
                }
                _ => tables.push(Table { page, header, rows: rows.collect() }),
            }
        }
    }
    tables
}

impl Table<'_> {
    fn labels(&self) -> HashSet<&str> {
        let first_cells = self.rows.iter().take(LABELS).map(|(_, row)| cell(row, 0));
        let header = self.header.cells.iter().map(String::as_str);
        header.chain(first_cells).filter(|label| !label.is_empty()).collect()
    }

    fn described(&self, what: &str) -> String {
        format!(
            "{}: table {what}, of {}: {:.300}",
            self.page.place_of(self.header),
            counted(self.rows.len(), "row"),
            self.header.text()
        )
    }
}

fn cell(row: &Line, column: usize) -> &str {
    row.cells.get(column).map_or("", |cell| cell.trim())
}

fn table_changes(old: &[Table], new: &[Table]) -> Vec<String> {
    let mut unpaired: Vec<_> = new.iter().map(|table| (table, table.labels())).collect();
    let mut changes = Vec::new();
    for table in old {
        let labels = table.labels();
        let shared = |(other, theirs): &(&Table, HashSet<_>)| {
            let shared = labels.intersection(theirs).count();
            (shared * 3 >= labels.len().min(theirs.len()) || old.len() + new.len() == 2)
                .then_some((shared, other.page.name == table.page.name))
        };
        // The first of the most alike.
        let scores = unpaired.iter().enumerate().rev().filter_map(|(index, other)| Some((index, shared(other)?)));
        match scores.max_by_key(|&(_, score)| score) {
            Some((index, _)) => row_changes(table, unpaired.remove(index).0, &mut changes),
            None => changes.push(table.described("removed")),
        }
    }
    changes.extend(unpaired.iter().map(|(table, _)| table.described("added")));
    changes
}

/// Pairs of an old and a new column: by name, and then those left over by their order, as with "Q2" and "Q3".
fn paired_columns(old: &Table, new: &Table, changes: &mut Vec<String>) -> Vec<(usize, usize)> {
    let width =
        |table: &Table| table.rows.iter().map(|(_, row)| row.cells.len()).fold(table.header.cells.len(), usize::max);
    let (mut pairs, mut gone, mut fresh) = (Vec::new(), Vec::new(), (0..width(new)).collect::<Vec<_>>());
    for column in 0..width(old) {
        match fresh.iter().position(|&other| cell(new.header, other) == cell(old.header, column)) {
            Some(position) => pairs.push((column, fresh.remove(position))),
            None => gone.push(column),
        }
    }
    let place = new.page.place_of(new.header);
    if gone.len() == fresh.len() {
        for (column, other) in gone.drain(..).zip(fresh.drain(..)) {
            changes.push(format!(
                "{place}: column {:?} is now {:?}",
                cell(old.header, column),
                cell(new.header, other)
            ));
            pairs.push((column, other));
        }
    }
    changes.extend(gone.iter().map(|&column| format!("{place}: column {:?} removed", cell(old.header, column))));
    changes.extend(fresh.iter().map(|&column| format!("{place}: column {:?} added", cell(new.header, column))));
    pairs.sort_unstable();
    pairs
}

/// Rows are paired if they are the same, then if their first two cells are, and then their first.
fn row_changes(old: &Table, new: &Table, changes: &mut Vec<String>) {
    let columns = paired_columns(old, new, changes);
    let (mut partners, mut taken) = (vec![None; new.rows.len()], vec![false; old.rows.len()]);
    for width in [columns.len(), 2, 1] {
        let key = &columns[..width.min(columns.len())];
        let mut waiting = HashMap::<Vec<&str>, VecDeque<usize>>::new();
        for (index, (_, row)) in old.rows.iter().enumerate().filter(|(index, _)| !taken[*index]) {
            waiting.entry(key.iter().map(|&(column, _)| cell(row, column)).collect()).or_default().push_back(index);
        }
        for (partner, (_, row)) in partners.iter_mut().zip(&new.rows).filter(|(partner, _)| partner.is_none()) {
            let key: Vec<_> = key.iter().map(|&(_, column)| cell(row, column)).collect();
            *partner = waiting.get_mut(&key).and_then(VecDeque::pop_front).inspect(|&index| taken[index] = true);
        }
    }
    for (partner, (page, row)) in partners.into_iter().zip(&new.rows) {
        let Some((_, before)) = partner.map(|index| old.rows[index]) else {
            changes.push(format!("{}: row added: {:.500}", page.place_of(row), row.text()));
            continue;
        };
        for &(column, other) in columns.iter().filter(|&&(column, other)| cell(before, column) != cell(row, other)) {
            let (label, heading) = (cell(row, columns[0].1), cell(new.header, other));
            changes.push(format!(
                "{}: {label:.100} / {heading:.100}: {:.500} → {:.500}",
                page.place_of(row),
                cell(before, column),
                cell(row, other)
            ));
        }
    }
    let removed = old.rows.iter().zip(taken).filter(|(_, taken)| !taken);
    changes.extend(removed.map(|((page, row), _)| format!("{}: row removed: {:.500}", page.place_of(row), row.text())));
}
