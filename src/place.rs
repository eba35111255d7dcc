//! The tab, as the tools see it.

use agent::Weather;
use gloo_net::http::Request;
use jobs::Job;
use leptos::prelude::*;
use serde_json::Value;
use tools::{FileInfo, FilePath, LocalTime, Outcome, Place, Task, Workspace};
use web_sys::AbortSignal;

use crate::app::app;
use crate::browser::{blob, clock, worker};
use crate::store::files::{self, Author, stored_path};

const WEATHER_TIMEOUT_MS: u32 = 15_000;

pub struct Tab;

impl Place for Tab {
    async fn calculate(&self, expression: &str) -> Outcome {
        worker::run(Job::Calculate(expression.into())).await
    }

    fn local_time(&self, zone: Option<&str>) -> Option<LocalTime> {
        clock::local_time(zone)
    }

    fn weather_service(&self) -> Weather {
        app().settings.get_untracked().map(|settings| settings.weather.clone()).unwrap_or_default()
    }

    async fn get_json(&self, url: &str) -> Result<Value, String> {
        const FAILED: &str = "The weather service could not be reached. Try again later.";
        let timeout = AbortSignal::timeout_with_u32(WEATHER_TIMEOUT_MS);
        let response = Request::get(url).abort_signal(Some(&timeout)).send().await.map_err(|_| FAILED)?;
        if !response.ok() {
            return Err(format!("The weather service answered with status {}. Try again later.", response.status()));
        }
        Ok(serde_json::from_str(&response.text().await.unwrap_or_default()).map_err(|_| FAILED)?)
    }
}

impl Workspace for Tab {
    async fn list(&self) -> Result<Vec<FileInfo>, String> {
        Ok(files::list()
            .await?
            .into_iter()
            .map(|file| FileInfo { path: file.path, bytes: file.version.bytes })
            .collect())
    }

    async fn work_on(&self, path: &FilePath, task: Task) -> Result<Option<String>, String> {
        let path = stored_path(path.as_str())?;
        let version = files::find(path.clone()).await?;
        let (said, edited) = worker::run_on(Job::WorkOn(path.clone(), task), Some(&version.blob().await?)).await?;
        if let Some(edited) = edited {
            files::save(path, &edited, Some(version.blob), Author::Agent).await?;
            app().files_changed();
        }
        Ok(said)
    }

    async fn write(&self, path: &FilePath, content: &str) -> Result<(), String> {
        files::save(stored_path(path.as_str())?, &blob::of(content.as_bytes()), None, Author::Agent).await?;
        app().files_changed();
        Ok(())
    }

    async fn delete(&self, path: &FilePath) -> Result<(), String> {
        files::delete(stored_path(path.as_str())?, Author::Agent).await?;
        app().files_changed();
        Ok(())
    }
}
