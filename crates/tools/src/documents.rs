//! The four document tools.

use agent::Part;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::listing;
use crate::{FilePath, Kind, Outcome, Pages, Place, Query, Table, Tool, View, Workspace, counted};

const SHOWN_ROWS: usize = 4;
const READ_TABLES: &str = "Transcribe every table on this page exactly: a row on each line, tabs between its cells, \
    and an empty line between tables. Write nothing else. If there is no table, write NONE.";
const READ_CHARTS: &str = "Read the data off every chart on this page. For each, give its title, its kind, its axes \
    with their units, and its data as CSV. Put ~ before each value that is not printed on the chart. If there is no \
    chart, say only that.";

/// Find a phrase in a PDF, docx, xlsx, csv, bib or text file, ignoring case. Gives the page or sheet of each hit.
#[derive(Deserialize, JsonSchema)]
pub struct SearchDocument {
    path: FilePath,
    query: String,
}

impl Tool for SearchDocument {
    type Returns = String;
    const NAME: &str = "search_document";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        Ok(place.query(&self.path, Query::Search(self.query)).await?.text)
    }
}

/// Save the tables of a PDF, docx, xlsx or csv file as CSV files, under tables/.
#[derive(Deserialize, JsonSchema)]
pub struct ExtractTables {
    path: FilePath,
    pages: Option<Pages>,
}

impl Tool for ExtractTables {
    type Returns = String;
    const NAME: &str = "extract_tables";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        let mut found = place.query(&self.path, Query::Tables(self.pages)).await?;
        for page in found.pictures {
            let number = page + 1;
            match ask_about(place, &self.path, page, READ_TABLES).await {
                Ok(answer) => {
                    found.tables.extend(transcribed(&answer, &format!("page {number}")));
                    found.text += &format!("[Page {number} is a scan that a model read. Check what matters.]\n");
                }
                Err(error) => found.text += &format!("[Page {number} is a scan, and was not read. {error}]\n"),
            }
        }
        if found.tables.is_empty() {
            return Ok(format!("No tables found. To look at a page, use read_file.\n{}", found.text));
        }
        let start =
            |table: &Table| table.csv.lines().take(SHOWN_ROWS).map(|row| format!("\n{row:.300}")).collect::<String>();
        let about: Vec<_> = found
            .tables
            .iter()
            .map(|table| format!("{}, {}{}\n", table.place, counted(table.rows, "row"), start(table)))
            .collect();
        let files =
            (1..).zip(found.tables).map(|(number, table)| Ok((name_for(&self.path, number, &table.place)?, table.csv)));
        let paths = place.files().add(files.collect::<Result<_, String>>()?).await?;
        let rows = paths.iter().zip(about).map(|(path, about)| format!("{path}: {about}"));
        Ok(listing(rows, "All are saved: list the folder.") + &found.text)
    }
}

fn name_for(document: &FilePath, number: usize, place: &str) -> Result<FilePath, String> {
    let stem = document.name().rsplit_once('.').map_or(document.name(), |(stem, _)| stem);
    let words: Vec<_> = place.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(4).collect();
    FilePath::new(&format!("tables/{stem:.80}-{number}-{:.60}.csv", words.join("-")))
}

fn transcribed(answer: &str, place: &str) -> Vec<Table> {
    let rows: Vec<Vec<_>> =
        answer.lines().map(|line| line.split('\t').map(|cell| cell.trim().to_owned()).collect()).collect();
    let tables = rows.split(|row| row.len() < 2 && row.iter().all(|cell| cell.is_empty() || cell.starts_with("```")));
    let tables = tables.filter(|rows| rows.iter().any(|row| row.len() > 1));
    tables.map(|rows| Table::new(place.into(), rows.iter().map(Vec::as_slice))).collect()
}

/// Have a model read the data off the charts in a PDF or a picture. The values are estimates.
#[derive(Deserialize, JsonSchema)]
pub struct ExtractCharts {
    path: FilePath,
    pages: Option<Pages>,
}

impl Tool for ExtractCharts {
    type Returns = String;
    const NAME: &str = "extract_charts";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        let (pages, note) = match place.files().kind(&self.path).await? {
            Kind::Picture(_) => (vec![0], String::new()),
            _ => place.query(&self.path, Query::Charts(self.pages)).await.map(|found| (found.pictures, found.text))?,
        };
        let mut readings = Vec::new();
        for page in pages {
            match ask_about(place, &self.path, page, READ_CHARTS).await {
                Ok(answer) => readings.push(format!("\n[page {}: estimates]\n{answer}", page + 1)),
                Err(error) if readings.is_empty() => return Err(error),
                Err(error) => {
                    readings.push(format!("\n[From page {} on, nothing was read. {error}]", page + 1));
                    break;
                }
            }
        }
        if readings.is_empty() {
            return Ok("No page has a picture or a drawing.".into());
        }
        let readings = listing(readings, "Ask for fewer pages.");
        Ok(format!(
            "These values are estimates, read off pictures by a model. Say so when you use them.\n{readings}{note}"
        ))
    }
}

async fn ask_about(place: &impl Place, path: &FilePath, page: usize, question: &str) -> Outcome {
    place.aid().report(format!("Reading page {}…", page + 1));
    let picture = place.picture(path, View { page, ..View::default() }).await?;
    place.aid().consult(vec![Part::Media(picture.media), Part::Text(question.into())]).await
}

/// List what changed from one document to another, in the text and in table cells.
#[derive(Deserialize, JsonSchema)]
pub struct CompareDocuments {
    path_a: FilePath,
    path_b: FilePath,
}

impl Tool for CompareDocuments {
    type Returns = String;
    const NAME: &str = "compare_documents";
    const ORDERED: bool = true;

    async fn run(self, place: &impl Place) -> Outcome {
        Ok(place.query(&self.path_a, Query::Compare(self.path_b)).await?.text)
    }
}
