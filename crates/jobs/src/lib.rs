//! What the app may ask of its worker. It stands apart so that the app links none of the worker's libraries.
//!
//! A message to the worker is `[id, job, blob?]`, and its answer `[id, result, blob?]`, with job and result as JSON.

use serde::{Deserialize, Serialize};
use tools::{FilePath, Glimpse, Task};

/// Each says what its result is, when it succeeds. A failure is a sentence for the user or the model.
#[derive(Serialize, Deserialize)]
pub enum Job {
    /// A `String`.
    Calculate(String),
    /// Of the blob, an `Option<Text>` of at most this many bytes: none if it is not text.
    Decode(usize),
    /// Of the blob, what the task says as an `Option<String>`: none if it is not text. An edit comes back as a blob.
    WorkOn(FilePath, Task),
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

#[derive(Serialize, Deserialize)]
pub enum Prepared {
    Image { width: u32, height: u32 },
    Pdf { pages: u32 },
    Text(Glimpse),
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
