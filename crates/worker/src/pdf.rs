//! Checks that the API will take a PDF.

use claude::media::{MAX_PDF_BYTES, MAX_PDF_PAGES};
use hayro_syntax::{LoadPdfError, Pdf};

pub fn pages(bytes: Vec<u8>) -> Result<u32, String> {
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
