//! `python`. `static/sandbox/python.js` is the other end.

use std::cell::RefCell;

use browser::to_json;
use shell::{Finished, Invocation};
use wasm_bindgen::prelude::*;

use crate::{message_of, progress};

/// Python is told that its output is closed past this, which is more than a file may hold.
const MAX_PRINTED_BYTES: usize = tools::MAX_FILE_BYTES as usize;

#[wasm_bindgen]
extern "C" {
    /// Gives the exit code.
    #[wasm_bindgen(catch, js_name = runPython)]
    async fn run_python(call: &str, stdin: Vec<u8>) -> Result<JsValue, JsValue>;
}

thread_local! {
    /// What the running program has printed, and how many bytes that is.
    static PRINTED: RefCell<(Finished, usize)> = RefCell::default();
}

pub async fn run(mut call: Invocation) -> Finished {
    let stdin = std::mem::take(&mut call.stdin);
    let outcome = run_python(&to_json(&call), stdin).await;
    let (mut finished, _) = PRINTED.take();
    progress::program_ended();
    match outcome {
        Ok(code) => finished.code = code.as_f64().unwrap_or(1.0) as i32,
        Err(error) => {
            finished.code = 1;
            finished.printed.push((true, format!("python: {}\n", message_of(&error)).into()));
        }
    }
    finished
}

/// Returns whether there was room for it.
#[wasm_bindgen]
pub fn print(is_error: bool, bytes: &[u8]) -> bool {
    progress::program_printed(bytes);
    PRINTED.with_borrow_mut(|(Finished { printed, .. }, total)| {
        *total += bytes.len();
        match printed.last_mut() {
            _ if *total > MAX_PRINTED_BYTES => return false,
            Some((was_error, last)) if *was_error == is_error => last.extend(bytes),
            _ => printed.push((is_error, bytes.into())),
        }
        true
    })
}
