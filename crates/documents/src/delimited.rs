//! CSV, with whatever separator it has.

use csv_nose::{Quote, Sniffer};

use crate::page::{Line, Page};

const SAMPLE_BYTES: usize = 64 * 1024;

pub fn read(text: &str) -> Result<Page, String> {
    // Excel takes a first line of `sep=;` as the separator.
    let declared =
        text.split_once('\n').and_then(|(first, rest)| Some((*first.strip_prefix("sep=")?.as_bytes().first()?, rest)));
    let text = declared.map_or(text, |(_, rest)| rest);
    let sniffed = Sniffer::new()
        .sniff_bytes(&text.as_bytes()[..text.len().min(SAMPLE_BYTES)])
        .ok()
        .map(|sniffed| sniffed.dialect);
    let separator = sniffed.as_ref().map(|dialect| dialect.delimiter).filter(|separator| b",;\t|".contains(separator));
    let separator = declared.map(|(separator, _)| separator).or(separator).unwrap_or(b',');
    let quote = if let Some(Quote::Some(quote)) = sniffed.map(|dialect| dialect.quote) { quote } else { b'"' };

    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(separator).quote(quote).trim(csv::Trim::All);
    let row = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(|error| format!("It is damaged: {error}."))?;
        let start = record.position().map_or((0, 0), |position| (position.byte() as usize, position.line() as usize));
        // A record's position is before the line ends that it skipped.
        let skipped =
            text[start.0..].bytes().take_while(|byte| b"\r\n".contains(byte)).filter(|&byte| byte == b'\n').count();
        let number = start.1 + skipped + usize::from(declared.is_some());
        Ok(Line::numbered(record.iter().map(str::to_owned).collect(), "row", number))
    };
    Ok(Page::of_rows(
        String::new(),
        reader.from_reader(text.as_bytes()).records().map(row).collect::<Result<_, String>>()?,
    ))
}
