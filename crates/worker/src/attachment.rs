//! Decides how the model gets an attachment: whole, or by its tools.

use agent::{MediaKind, Part};
use claude::media::{MAX_PDF_BYTES, MAX_PDF_PAGES};
use hayro_syntax::{LoadPdfError, Pdf};
use jobs::{Prepared, Wanted};
use store::Result;
use store::files::{Content, Stored, check_size, stored_path};
use tools::{Found, Glimpse, Kind, Query, Text, View, file_size};
use web_sys::Blob;

use crate::{picture, reader, upload};

/// A longer PDF would cost tens of thousands of tokens at every step.
const WHOLE_PAGES: u32 = 20;

/// An agent that reads no files can only be sent one whole.
pub async fn prepare(name: &str, stored: &Stored, reads_files: bool) -> Result<(Prepared, Option<Blob>)> {
    let blob = stored.blob();
    check_size(blob.size() as u64)?;
    if let Some(bitmap) = picture::decode(&blob).await {
        picture::check_shape(&bitmap)?;
        let redrawn = picture::for_model(&bitmap, View::default()).await?;
        return Ok((Prepared::Media(redrawn.kind), Some(redrawn.blob)));
    }
    let bytes = stored.bytes().await?;
    let by_tools = |size, start| Prepared::File(Part::Document { path: String::new(), size, start });
    let prepared = match (Kind::of(&bytes), Text::decode(&bytes)) {
        (_, Some(text)) => {
            let Glimpse { lines, start } = Glimpse::of(&text.content);
            Prepared::File(Part::File { path: String::new(), lines, start })
        }
        (Kind::Picture(media_type), _) => return Err(picture::advice_for(media_type).into()),
        (Kind::Pdf, _) => match sendable_pages(bytes) {
            Ok(pages) if pages <= WHOLE_PAGES || !reads_files => Prepared::Media(MediaKind::Pdf { pages }),
            Err(refusal) if !reads_files => return Err(refusal.into()),
            _ => glimpse(name, stored).await.map(|found| by_tools(found.size, found.text))?,
        },
        _ if !reads_files => {
            return Err("This agent reads pictures, PDFs and text. Save it as a PDF, or as text or CSV.".into());
        }
        (Kind::Zip, _) if upload::is_zip(name) => Prepared::Stored(upload::zip(name, &bytes).await?),
        (Kind::Zip | Kind::Compound, _) if is_office(name) => {
            glimpse(name, stored).await.map(|found| by_tools(found.size, found.text))?
        }
        _ => by_tools(file_size(bytes.len() as u64), "[It is not text.]".into()),
    };
    Ok((prepared, None))
}

pub fn is_office(name: &str) -> bool {
    let extension = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    matches!(&*extension, "docx" | "docm" | "doc" | "xlsx" | "xlsm" | "xls" | "pptx" | "ppt")
}

async fn glimpse(name: &str, stored: &Stored) -> Result<Found> {
    let Content { version, stored } = Content::new(stored, false).await?;
    Ok(reader::ask(vec![(stored_path(name)?, version.blob, stored)], Wanted::Answer(Query::Glimpse)).await?.0)
}

/// How many pages it has, if the API will take it.
fn sendable_pages(bytes: Vec<u8>) -> std::result::Result<u32, String> {
    const PROTECTED: &str = "It is encrypted. Open it, print it to a new PDF, and attach that.";
    if bytes.len() as u64 > MAX_PDF_BYTES {
        return Err(format!(
            "A PDF may have {} MB. Compress it, or attach only the pages that matter.",
            MAX_PDF_BYTES >> 20
        ));
    }
    // One with only an owner's password opens here, but the API refuses it too. The trailer is never compressed.
    let names_encryption =
        |window: &[u8]| matches!(window.strip_prefix(b"/Encrypt"), Some([b' ', b'0'..=b'9'] | b"<<" | b" <"));
    if bytes.windows(10).any(names_encryption) {
        return Err(PROTECTED.into());
    }
    match Pdf::new(bytes).map(|pdf| pdf.pages().len() as u32) {
        Ok(pages @ 1..=MAX_PDF_PAGES) => Ok(pages),
        Ok(0) | Err(LoadPdfError::Invalid) => Err("It is damaged. Save or download it again.".into()),
        Ok(pages) => Err(format!("It has {pages} pages, and the model reads {MAX_PDF_PAGES}. Attach a part of it.")),
        Err(LoadPdfError::Decryption(_)) => Err(PROTECTED.into()),
    }
}
