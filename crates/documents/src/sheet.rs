//! A workbook's cells, as Excel displays them.

use std::collections::BTreeSet;

use office_oxide::xlsx::{Cell, CellValue, SheetState, Worksheet, XlsxDocument};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use crate::DAMAGED;
use crate::page::{Line, Page};

const MAX_CELLS: usize = 20_000_000;

struct Display<'a> {
    workbook: &'a XlsxDocument,
    /// By style. None is Excel's General.
    formats: Vec<Option<NumberFormat>>,
    options: FormatOptions,
    /// Whether any formula has a value, so that an empty one is really empty.
    was_calculated: bool,
}

pub fn read(workbook: &XlsxDocument) -> Result<Vec<Page>, String> {
    let broken = workbook.worksheets.iter().filter(|sheet| sheet.damage.is_some()).map(|sheet| &sheet.name);
    if let Some(part) = workbook.unreadable_sheets.iter().map(|(name, _)| name).chain(broken).next() {
        return Err(format!("{DAMAGED} (Its sheet {part:?} is incomplete.)"));
    }
    let styles = workbook
        .styles
        .iter()
        .flat_map(|styles| (0..styles.cell_formats.len() as u32).map(move |style| (styles, style)));
    let formats = styles.map(|(styles, style)| {
        let built_in = || built_in_format(styles.number_format_id_for(style)?);
        let code = styles.number_format_override_for(style).or_else(built_in)?;
        // The library knows no Japanese eras and no Asian weekdays.
        let code = if code.split('"').step_by(2).any(|bare| bare.contains("ge") || bare.contains("aaa")) {
            "yyyy-mm-dd"
        } else {
            code
        };
        NumberFormat::parse(code).ok().filter(|_| !code.eq_ignore_ascii_case("general") && code != "@")
    });
    let date_system = if workbook.workbook.date1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let mut cells = workbook.worksheets.iter().flat_map(|sheet| &sheet.rows).flat_map(|row| &row.cells);
    let was_calculated = cells.any(|cell| cell.formula().is_some() && !workbook.format_cell_value(cell).is_empty());
    let display = Display {
        workbook,
        was_calculated,
        formats: formats.collect(),
        options: FormatOptions { date_system, ..FormatOptions::default() },
    };
    workbook.worksheets.iter().map(|sheet| display.page(sheet)).collect()
}

/// Those that Excel writes by the reader's region get a spelling that no region misreads.
fn built_in_format(id: u32) -> Option<&'static str> {
    match id {
        14 | 27..=31 | 34..=36 | 50..=58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd h:mm"),
        32 | 33 => Some("h:mm:ss"),
        5 | 6 | 41 | 42 => Some("#,##0;(#,##0)"),
        7 | 8 | 43 | 44 => Some("#,##0.00;(#,##0.00)"),
        _ => ssfmt::builtin_formats::format_code_from_id(id),
    }
}

impl Display<'_> {
    fn page(&self, sheet: &Worksheet) -> Result<Page, String> {
        let is_filled = |cell: &&Cell| !matches!(cell.value, CellValue::Empty) || cell.formula().is_some();
        let used = sheet.rows.iter().flat_map(|row| &row.cells).filter(is_filled).map(|cell| cell.reference.col);
        let columns: Vec<_> =
            used.fold(BTreeSet::new(), |mut columns, column| (columns.insert(column), columns).1).into_iter().collect();
        let rows = sheet.rows.iter().filter(|row| row.cells.iter().any(|cell| is_filled(&cell)));
        if columns.len().saturating_mul(rows.clone().count()) > MAX_CELLS {
            return Err(format!("Its sheet {:?} has more than {MAX_CELLS} cells. Split it.", sheet.name));
        }
        let lines = rows.map(|row| {
            let mut line =
                Line::numbered(vec![String::new(); columns.len()], "row", row.cells[0].reference.row as usize + 1);
            for cell in row.cells.iter().filter(is_filled) {
                let column = columns.partition_point(|&column| column < cell.reference.col);
                line.cells[column] = self.cell(cell);
                if let (CellValue::Number(number), Some(_)) = (&cell.value, self.format_of(cell)) {
                    line.exact.push((column, *number));
                }
            }
            line
        });
        let hidden = if sheet.state == SheetState::Visible { "" } else { " (hidden)" };
        let mut page = Page::of_rows(format!("sheet \"{}\"{hidden}", sheet.name), lines.collect());
        let comments =
            sheet.comments.iter().map(|comment| format!("Comment on {}: {}", comment.cell_ref, comment.text));
        page.lines.extend(comments.map(|comment| Line::new(vec![comment])));
        Ok(page)
    }

    fn format_of(&self, cell: &Cell) -> Option<&NumberFormat> {
        self.formats.get(cell.style_index? as usize)?.as_ref()
    }

    fn cell(&self, cell: &Cell) -> String {
        match (&cell.value, self.format_of(cell)) {
            (CellValue::Number(number), Some(format)) => {
                // Excel rounds the decimal that was typed, so 1.005 goes up, though in binary it is a little less.
                let nudged = if number.abs() < 1e9 { number * (1.0 + 4.0 * f64::EPSILON) } else { *number };
                let shown = format.format(if number.fract() == 0.0 { *number } else { nudged }, &self.options);
                let is_zero = shown.contains('0') && !shown.contains(|c| matches!(c, '1'..='9'));
                shown.trim().trim_start_matches(|c| is_zero && c == '-').to_owned()
            }
            // Excel keeps fifteen digits, so 0.1 + 0.2 is 0.3.
            (CellValue::Number(number), None) if number.fract() != 0.0 => {
                format!("{number:.14e}").parse().unwrap_or(*number).to_string()
            }
            // A program that writes a formula may leave its value for Excel to work out.
            _ => match (self.workbook.format_cell_value(cell), cell.formula()) {
                (shown, Some(formula)) if shown.is_empty() && !self.was_calculated => format!("={formula}"),
                (shown, _) => shown,
            },
        }
    }
}
