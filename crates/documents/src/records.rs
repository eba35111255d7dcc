//! A CSV file as the rows of a chart, with its amounts as numbers.

use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use crate::delimited;
use crate::page::Line;

/// A list of objects, by the header's names.
pub fn records(text: &str) -> Result<Value, String> {
    let page = delimited::read(text)?;
    let (header, rows) = page.tables().next().and_then(<[_]>::split_first).ok_or("It has no rows.")?;
    let has_semicolons = text.lines().take(20).any(|line| line.split(';').count() == header.cells.len().max(2));
    let mut records = vec![Map::new(); rows.len()];
    for (column, name) in header.cells.iter().enumerate() {
        let cell = |row: &'_ Line| row.cells.get(column).cloned().unwrap_or_default();
        let cells: Vec<_> = rows.iter().map(cell).collect();
        let count = |decimal| cells.iter().filter(|cell| number(cell, decimal).is_some()).count();
        // Only cells such as 1,200 read both ways, and those who write a decimal comma separate with semicolons.
        let decimal = if count(',') + usize::from(has_semicolons) > count('.') { ',' } else { '.' };
        let is_numeric = count(decimal) * 2 > cells.iter().filter(|cell| !cell.is_empty()).count();
        for (record, cell) in records.iter_mut().zip(&cells) {
            let value = number(cell, decimal).filter(|_| is_numeric).map(Value::from);
            record.insert(
                name.clone(),
                value.unwrap_or_else(|| if cell.is_empty() { Value::Null } else { cell.as_str().into() }),
            );
        }
    }
    Ok(records.into())
}

/// Such as `-1.5e3`, `$1,200`, `(300)` or `12.5 %`. A code with a leading zero is not one.
fn number(cell: &str, decimal: char) -> Option<f64> {
    let bare = cell.nfkc().collect::<String>().replace(['$', '€', '£', '¥', '₩', '%'], "").replace('−', "-");
    let bare = bare.trim();
    let (sign, digits) = match bare
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .or(bare.strip_prefix('-'))
        .or(bare.strip_suffix('-'))
    {
        Some(digits) => (-1.0, digits.trim()),
        None => (1.0, bare.trim_start_matches('+')),
    };
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let groups: Vec<_> = whole.split([',', '.', ' ', '\'']).collect();
    let is_grouped = groups.len() == 1 || (groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3));
    let is_code = whole.len() > 1 && whole.starts_with('0');
    let plain = if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) };
    plain.parse::<f64>().ok().filter(|number| is_grouped && !is_code && number.is_finite()).map(|number| sign * number)
}
