//! Journeys cover PDFs from a real printer, and Office files.

use documents::{Document, records};
use serde_json::json;
use tools::{FilePath, Found, Query};

fn open(name: &str, content: impl Into<Vec<u8>>) -> Document {
    Document::open(FilePath::new(name).unwrap(), content.into()).unwrap()
}

fn ask(document: &Document, query: Query) -> Found {
    document.answer(&query, None).unwrap()
}

fn tables(document: &Document) -> Vec<String> {
    ask(document, Query::Tables(None)).tables.into_iter().map(|table| table.csv).collect()
}

fn compare(old: &Document, new: &Document) -> String {
    old.answer(&Query::Compare(FilePath::new("new").unwrap()), Some(new)).unwrap().text
}

/// One page, with each text at its distance from the left and from the top, and then these drawing commands.
fn page(texts: &[(u32, u32, &str)], drawing: &str) -> Document {
    let shown: String =
        texts.iter().map(|(x, y, text)| format!("BT /F 10 Tf {x} {} Td ({text}) Tj ET\n", 800 - y)).collect();
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        "<</Type/Pages/Count 1/Kids[3 0 R]>>".into(),
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>>>".into(),
        format!("<</Length {}>>\nstream\n{shown}{drawing}\nendstream", shown.len() + drawing.len()),
    ];
    let body: String =
        (1..).zip(objects).map(|(number, object)| format!("{number} 0 obj\n{object}\nendobj\n")).collect();
    open("a.pdf", format!("%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF"))
}

#[test]
fn a_table_with_no_lines() {
    let texts = [
        (20, 8, "The text above."),
        (200, 26, "Q2"),
        (300, 26, "Q3"),
        (20, 44, "Revenue"),
        (180, 44, "$"),
        (225, 44, "1,200"),
        (325, 44, "1,350"),
        (20, 62, "Costs:"),
        (20, 80, "Research and"),
        (20, 92, "development"),
        (335, 92, "320"),
        (20, 130, "The text below."),
    ];
    assert_eq!(
        tables(&page(&texts, "")),
        [",Q2,Q3\nRevenue,\"$ 1,200\",\"1,350\"\nCosts:,,\nResearch and development,,320\n"]
    );
}

#[test]
fn a_ruled_table_in_any_order_with_tight_cells() {
    let texts = [(21, 12, "a"), (21, 32, "one"), (21, 44, "two"), (41, 12, "b"), (41, 38, "3")];
    assert_eq!(tables(&page(&texts, "20 750 60 50 re 20 780 m 80 780 l 40 750 m 40 800 l S")), ["a,b\none two,3\n"]);
}

#[test]
fn columns_and_lists_are_not_tables() {
    let left = (0..8).map(|line| (20, 20 + 12 * line, "Words of the left column."));
    let list = [(20, 130, "1."), (45, 130, "First"), (20, 142, "2."), (45, 142, "Second")];
    let texts: Vec<_> =
        left.chain(list).chain((0..8).map(|line| (320, 20 + 12 * line, "Words on the right."))).collect();
    let document = page(&texts, "");
    assert!(tables(&document).is_empty());
    assert!(ask(&document, Query::Read { first: 1, limit: 1 }).text.contains("column.\n1. First\n2. Second\nWords on"));
}

#[test]
fn csv_as_people_save_it() {
    let clean = "name,sum\n\"Kim, Lee\",12\n大阪,3\n";
    let forms: [&[u8]; 4] = [
        "\u{feff}Report;\r\n;\r\nname;sum\r\nKim, Lee;12\r\n\r\n大阪;3\r\n".as_bytes(),
        "sep=|\nname|sum\nKim, Lee|12\n大阪|3".as_bytes(),
        "Sales in 2027\n\nname\tsum\nKim, Lee\t12\n大阪\t3\n".as_bytes(),
        &clean.encode_utf16().fold(vec![0xff, 0xfe], |bytes, unit| [&bytes[..], &unit.to_le_bytes()].concat()),
    ];
    forms.into_iter().for_each(|form| assert_eq!(tables(&open("a.CSV", form)), [clean]));
    assert_eq!(ask(&open("a.csv", forms[0]), Query::Search("大阪".into())).text, "row 6: 大阪 | 3\n");
}

#[test]
fn amounts_become_numbers_and_codes_do_not() {
    let rows = records("zip,sum\n01234,\"$1,200\"\n00501,(35)\n02134,n/a\n").unwrap();
    assert_eq!(
        rows,
        json!([{ "zip": "01234", "sum": 1200.0 }, { "zip": "00501", "sum": -35.0 }, { "zip": "02134", "sum": "n/a" }])
    );
    assert_eq!(records("a;b\nx;1,200\n").unwrap()[0]["b"], 1.2);
}

#[test]
fn one_broken_entry_hides_no_other() {
    let bib = open(
        "a.bib",
        "@string{j = {Nature}}\n@book{x, title = {Open\n@article{y,\n journal = j, author = {G{\\\"o}del, K.}}\n",
    );
    assert_eq!(
        ask(&bib, Query::Search("gödel".into())).text,
        "entry y, line 3: @article y; author: Gödel, K.; journal: Nature\n"
    );
    assert!(ask(&bib, Query::Search("open".into())).text.starts_with("entry x, line 2"));
}

#[test]
fn a_changed_cell_is_found_however_the_rows_are_ordered() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rows: Vec<_> =
            (0..30).map(|row| [format!("r{}", row % 4), format!("p{row}"), random.u8(..9).to_string()]).collect();
        let csv = |rows: &[[String; 3]]| {
            open("a.csv", rows.iter().fold("region,item,sum\n".to_owned(), |csv, row| csv + &row.join(",") + "\n"))
        };
        let old = csv(&rows);
        random.shuffle(&mut rows);
        assert!(
            compare(&old, &csv(&rows))
                .ends_with("1 change in tables, 0 in the text.\nrow 1: the rows are in another order\n")
        );
        let before = std::mem::replace(&mut rows[0][2], "99".into());
        assert!(
            compare(&old, &csv(&rows))
                .ends_with(&format!("another order\nrow 2: {} / sum: {before} → 99\n", rows[0][0]))
        );
    }
}

#[test]
fn a_label_is_known_by_its_section() {
    let sheet = |assets, debts| open("a.csv", format!("Item,Sum\nAssets,\nLoans,{assets}\nDebts,\nLoans,{debts}\n"));
    assert!(
        compare(&sheet(1, 9), &sheet(9, 1))
            .ends_with("row 3: Assets, Loans / Sum: 1 → 9\nrow 5: Debts, Loans / Sum: 9 → 1\n")
    );
}

#[test]
fn a_raised_digit_is_not_part_of_its_number() {
    let document = page(&[], "BT /F 10 Tf 20 700 Td (45) Tj /F 7 Tf 3.5 Ts (12) Tj /F 10 Tf 0 Ts ( million) Tj ET");
    assert_eq!(ask(&document, Query::Read { first: 1, limit: 1 }).text, "[page 1]\n45^12 million\n");
}

#[test]
fn a_stamp_does_not_hide_a_scan() {
    let stamp = "Case 1:26-cv-01234 Document 12 Filed 2026-03-04 Page 1 of 20 PageID 345";
    let document = page(&[(20, 10, stamp)], "600 0 0 800 0 0 cm BI /W 1 /H 1 /CS/G /BPC 8 /F/AHx ID 00> EI");
    assert_eq!(ask(&document, Query::Read { first: 1, limit: 1 }).pictures, [0]);
}
