//! Hands jobs to the worker, which starts on first use.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_channel::oneshot;
use gloo_events::EventListener;
use jobs::Job;
use js_sys::Array;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, MessageEvent, Worker, WorkerOptions, WorkerType};

const FAILED: &str = "The app's background worker failed. Try again, or reload the page.";

struct Running {
    worker: Worker,
    pending: BTreeMap<u32, oneshot::Sender<Array>>,
    last_id: u32,
}

thread_local! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

pub async fn run<T: DeserializeOwned>(job: Job) -> Result<T, String> {
    Ok(run_on(job, None).await?.0)
}

/// The job is posted at once, before its result is awaited.
pub fn run_on<T: DeserializeOwned>(
    job: Job,
    blob: Option<&Blob>,
) -> impl Future<Output = Result<(T, Option<Blob>), String>> + use<T> {
    let posted = post(&job, blob);
    async {
        let answer = posted.map_err(|_| FAILED)?.await.map_err(|_| FAILED)?;
        let result: Result<T, String> =
            serde_json::from_str(&answer.get(1).as_string().unwrap_or_default()).map_err(|_| FAILED)?;
        Ok((result?, answer.get(2).dyn_into().ok()))
    }
}

fn post(job: &Job, blob: Option<&Blob>) -> Result<oneshot::Receiver<Array>, JsValue> {
    RUNNING.with_borrow_mut(|running| {
        let running = match running {
            Some(running) => running,
            None => running.insert(start()?),
        };
        let (sender, receiver) = oneshot::channel();
        running.last_id += 1;
        running.pending.insert(running.last_id, sender);
        let message = Array::of3(&running.last_id.into(), &super::to_json(job).into(), &blob.cloned().into());
        running.worker.post_message(&message).map(|()| receiver)
    })
}

fn start() -> Result<Running, JsValue> {
    let options = WorkerOptions::new();
    options.set_type(WorkerType::Module);
    let worker = Worker::new_with_options("worker-boot.js", &options)?;
    EventListener::new(&worker, "message", |event| {
        let answer: Array = event.unchecked_ref::<MessageEvent>().data().unchecked_into();
        let id = answer.get(0).as_f64().unwrap_or_default() as u32;
        if let Some(sender) = RUNNING.with_borrow_mut(|running| running.as_mut()?.pending.remove(&id)) {
            drop(sender.send(answer));
        }
    })
    .forget();
    // It failed to load, or crashed. Its jobs fail, and the next one starts another.
    EventListener::new(&worker, "error", |_| RUNNING.take().iter().for_each(|running| running.worker.terminate()))
        .forget();
    Ok(Running { worker, pending: BTreeMap::new(), last_id: 0 })
}
