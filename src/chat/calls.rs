//! The built-in tools. They run in the worker, and come back here for the user and the model.

use std::rc::Rc;

use agent::{Aid, Call, Media, Output, Part};
use browser::blob::{Address, Hashed};
use claude::block_str;
use jobs::{Job, Need, Setting};
use leptos::prelude::*;
use serde_json::Value;
use wasm_bindgen::{JsCast, JsValue};

use super::Chat;
use crate::app::app;
use crate::embed::embed;
use crate::{picker, worker};

thread_local! {
    /// Each declaration, and whether its calls are ordered.
    static TOOLS: Vec<(Value, bool)> =
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/tools.json"))).expect("the build wrote it");
}

pub fn declarations() -> Vec<Value> {
    // A site's frame may not ask for the screen.
    let is_possible = |tool: &Value| embed().is_none() || block_str(tool, "name") != "capture_screenshot";
    TOOLS.with(|tools| tools.iter().map(|(tool, _)| tool.clone()).filter(is_possible).collect())
}

impl Chat {
    pub(super) fn built_in<'a>(self, tool: &str, input: &Value, aid: Rc<dyn Aid + 'a>) -> Call<'a> {
        let ordered =
            TOOLS.with(|tools| tools.iter().any(|(known, ordered)| *ordered && block_str(known, "name") == tool));
        let settings = app().settings.get_untracked().expect("a run begins by getting them");
        let (weather, command_seconds) = (settings.weather.clone(), settings.limits.command_seconds);
        let job = Job::Call {
            tool: tool.into(),
            input: input.clone(),
            setting: Setting { weather, command_seconds, now: browser::clock::now() },
        };
        Call {
            question: None,
            ordered,
            work: Box::pin(async move { self.call(job, &*aid).await.map_err(String::from).into() }),
        }
    }

    async fn call(self, job: Job, aid: &dyn Aid) -> store::Result<Output> {
        let line = worker::open(&job, &[])?;
        loop {
            let message = line.receive().await;
            let Some(need) = message.as_ref().filter(|message| !message.is_last).and_then(|message| message.parse())
            else {
                let (output, blobs) = worker::result::<Output>(message)?;
                self.hold(&mut output.media.iter(), blobs);
                return Ok(output);
            };
            let mut parts = message.unwrap_or_default().parts;
            let answer = match need {
                Need::Report(progress) => {
                    aid.report(progress);
                    continue;
                }
                Need::Allow(question) => {
                    self.run.picture.set(parts.pop().map(|picture| Address::of(picture.unchecked_ref())));
                    aid.allow(&question).await.map(|()| String::new())
                }
                Need::Consult(message) => self.consult(message, std::mem::take(&mut parts), aid).await,
                Need::Screen => picker::screen().await.map(|screen| parts.push(screen)).map(|()| String::new()),
            };
            line.send(&answer, &parts);
        }
    }

    /// Its pictures are let go afterwards, as no entry names them.
    async fn consult(self, message: Vec<Part>, blobs: Vec<JsValue>, aid: &dyn Aid) -> Result<String, String> {
        let added = self.hold(&mut message.iter().filter_map(Part::media), blobs);
        let answer = aid.consult(message).await;
        for hash in added {
            // Only the first: the user may have attached the same picture meanwhile.
            self.blobs.borrow_mut().extract_if(.., |held| held.hash == hash).next();
            self.encoded.forget(&hash);
        }
        answer
    }

    /// Returns the hashes of those that it did not hold already.
    fn hold(self, media: &mut dyn Iterator<Item = &Media>, blobs: Vec<JsValue>) -> Vec<String> {
        let (mut held, mut added) = (self.blobs.borrow_mut(), Vec::new());
        for (Media { blob: hash, .. }, blob) in media.zip(blobs) {
            if held.iter().all(|held| held.hash != *hash) {
                held.push(Hashed { hash: hash.clone(), blob: blob.unchecked_into() });
                added.push(hash.clone());
            }
        }
        added
    }
}

/// The project's `CLAUDE.md` and `AGENTS.md`. With no files, a first message does not wait for the worker to load.
pub async fn instructions() -> Option<Part> {
    if !worker::has_started() && store::files::are_none().await.ok()? {
        return Some(Part::Instructions(Vec::new()));
    }
    worker::run(Job::Instructions)
        .await
        .inspect_err(|error| app().report(format!("The project's instructions were not read. {error}")))
        .ok()
}
