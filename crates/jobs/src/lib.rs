//! What the app may ask of its worker. It stands apart so that the app links none of the worker's libraries.
//!
//! A message to the worker is `[id, job, blob?]`, and its answer `[id, result, blob?]`, with job and result as JSON.

use serde::{Deserialize, Serialize};

/// Each says what its result is, when it succeeds. A failure is a sentence for the user or the model.
#[derive(Serialize, Deserialize)]
pub enum Job {
    /// A `String`.
    Calculate(String),
    /// Of the blob, an `Option<Decoded>`: none if it is not text.
    Decode,
    /// Of the blob, a `Prepared`. A picture's blob comes back as the model should get it.
    Prepare,
    /// A `Vec<Markup>`.
    Highlight { code: String, language: String },
    /// A `Vec<Markup>`.
    Math { latex: String, display: bool },
    /// Nothing, if the input fits the JSON Schema. Both are JSON text.
    Validate { input: String, schema: String },
    /// A `Vec<DiffLine>`.
    Diff { before: String, after: String },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Decoded {
    pub text: String,
    /// Whether the bytes were anything other than UTF-8 with no byte-order mark.
    pub converted: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Prepared {
    Image { width: u32, height: u32 },
    Pdf { pages: u32 },
    Text(String),
}

/// Spans or MathML, with only such names and attributes as can load or run nothing.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Markup {
    Open(String, Vec<(String, String)>),
    Text(String),
    Close,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DiffLine {
    Same(String),
    Removed(String),
    Added(String),
    /// Lines that are left out.
    Gap,
}
