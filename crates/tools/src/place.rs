//! What the tools need from a tab or a terminal. Errors are sentences for the model.

use agent::Weather;
use serde_json::Value;

use crate::{FilePath, Outcome, Task};

pub trait Place: Workspace {
    /// Calls the `calculator` crate, wherever its weight and its work are out of the way.
    async fn calculate(&self, expression: &str) -> Outcome;

    /// The time in an IANA zone, or in the user's own. None for an unknown zone.
    fn local_time(&self, zone: Option<&str>) -> Option<LocalTime>;

    fn weather_service(&self) -> Weather;

    async fn get_json(&self, url: &str) -> Result<Value, String>;
}

pub trait Workspace {
    /// Every file, sorted by path.
    async fn list(&self) -> Result<Vec<FileInfo>, String>;

    /// Runs a task on a file's text, and stores its edit unless the file has changed meanwhile. None if it is not text.
    async fn work_on(&self, path: &FilePath, task: Task) -> Result<Option<String>, String>;

    async fn write(&self, path: &FilePath, content: &str) -> Result<(), String>;

    async fn delete(&self, path: &FilePath) -> Result<(), String>;
}

pub struct FileInfo {
    pub path: FilePath,
    pub bytes: u64,
}

pub struct LocalTime {
    /// ISO 8601, with its offset.
    pub iso: String,
    pub weekday: String,
    pub zone: String,
}
