//! Opens Office files, and reads those that are not modern workbooks: Word's above all.

use std::io::Cursor;

use office_oxide::ir::{Element, InlineContent, Section, TableCell, VerticalAlign};
use office_oxide::{DocumentFormat, DocumentIR};
use tools::Kind;

use crate::page::{Line, Page, needs_caret};
use crate::{DAMAGED, ENCRYPTED, Source, sheet};

const MAX_SPAN: u32 = 64;

pub fn open(bytes: Vec<u8>, extension: &str) -> Result<Source, String> {
    // A zip names its parts in the clear.
    let has = |part: &[u8]| bytes.windows(part.len()).rev().any(|window| window == part);
    let format = match Kind::of(&bytes) {
        Kind::Compound => DocumentFormat::from_extension(extension).unwrap_or(DocumentFormat::Doc),
        _ if has(b"word/document") => DocumentFormat::Docx,
        _ if has(b"xl/workbook") => DocumentFormat::Xlsx,
        _ if has(b"ppt/presentation") => DocumentFormat::Pptx,
        _ if DocumentFormat::from_extension(extension).is_some() => return Err(DAMAGED.into()),
        _ => return Err(
            "It is a zip, or a kind of document that intab does not read. Unzip it, or save it as docx, xlsx or PDF."
                .into(),
        ),
    };
    let document = office_oxide::Document::from_reader(Cursor::new(bytes), format).map_err(|error| {
        let cause = error.to_string();
        if cause.contains("ncrypted") || cause.contains("assword") {
            ENCRYPTED.into()
        } else {
            format!("{DAMAGED} ({cause:.200})")
        }
    })?;
    if let Some(workbook) = document.as_xlsx() {
        return sheet::read(workbook).map(Source::Workbook);
    }
    match document.damage().iter().find(|damage| damage.is_loss()) {
        Some(damage) => Err(format!("{DAMAGED} ({:.200})", damage.detail)),
        None if format == DocumentFormat::Xls => Ok(Source::Workbook(pages(document.to_ir(), "sheet"))),
        None => Ok(Source::Word(pages(document.to_ir(), "page"))),
    }
}

fn pages(document: DocumentIR, unit: &str) -> Vec<Page> {
    let mut pages = Vec::new();
    for section in document.sections {
        pages.push(Page::default());
        let margins = [section.header, section.footer].into_iter().flatten().flat_map(|margin| margin.content);
        for mut element in
            section.elements.into_iter().chain(section.speaker_notes.into_iter().flatten()).chain(margins)
        {
            mark_superscripts(&mut element);
            let breaks = match &element {
                Element::Paragraph(paragraph) => paragraph.page_break_before,
                Element::Heading(heading) => heading.page_break_before,
                other => matches!(other, Element::PageBreak),
            };
            pages.extend(breaks.then(Page::default));
            let page = pages.last_mut().expect("each section starts one");
            match &mut element {
                Element::Table(table) => page.add_table(grid(table.rows.drain(..).map(|row| row.cells))),
                Element::Heading(_) => page.lines.push(Line::new(vec![format!("# {}", plain(vec![element]))])),
                _ => page.lines.extend(
                    plain(vec![element])
                        .lines()
                        .filter(|line| !line.trim().is_empty())
                        .map(|line| Line::new(vec![line.into()])),
                ),
            }
        }
    }
    (1..).zip(&mut pages).for_each(|(number, page)| page.name = format!("{unit} {number}"));
    pages
}

fn mark_superscripts(element: &mut Element) {
    match element {
        Element::Paragraph(paragraph) => {
            for inline in &mut paragraph.content {
                if let InlineContent::Text(span) = inline
                    && span.vertical_align == Some(VerticalAlign::Superscript)
                    && needs_caret(&span.text)
                {
                    span.text.insert(0, '^');
                }
            }
        }
        Element::Table(table) => table
            .rows
            .iter_mut()
            .flat_map(|row| &mut row.cells)
            .flat_map(|cell| &mut cell.content)
            .for_each(mark_superscripts),
        Element::List(list) => list.items.iter_mut().flat_map(|item| &mut item.content).for_each(mark_superscripts),
        _ => {}
    }
}

/// A merged cell's text goes in its first place, and the others stay empty.
fn grid(rows: impl Iterator<Item = Vec<TableCell>>) -> impl Iterator<Item = Vec<String>> {
    let mut covered_until = Vec::new();
    (0..).zip(rows).map(move |(index, cells)| {
        let mut row = Vec::new();
        for cell in cells {
            while covered_until.get(row.len()).is_some_and(|&end| end > index) {
                row.push(String::new());
            }
            let columns = row.len()..row.len() + cell.col_span.clamp(1, MAX_SPAN) as usize;
            covered_until.resize(covered_until.len().max(columns.end), 0);
            covered_until[columns.clone()].fill(cell.row_span.saturating_add(index));
            row.push(plain(cell.content));
            row.resize(columns.end, String::new());
        }
        row
    })
}

fn plain(elements: Vec<Element>) -> String {
    let sections = vec![Section { elements, ..Section::default() }];
    DocumentIR { metadata: Default::default(), sections }.plain_text().trim().to_owned()
}
