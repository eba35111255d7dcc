//! Tells of the end of a command's output while it runs. Code that computes lets no timer fire, so none is used.

use std::cell::RefCell;

use browser::clock;
use jobs::FromSandbox;

const SHOWN_BYTES: usize = 3000;
/// So many reports go at once, and then one in each interval.
const BURST: u64 = 40;
const INTERVAL_MS: u64 = 25;

#[derive(Default)]
struct Progress {
    settled: Vec<u8>,
    /// What a running program has printed. The shell tells where that went only once the program ends.
    tentative: Vec<u8>,
    /// It runs ahead of the clock as reports are sent.
    busy_until: u64,
}

thread_local! {
    static PROGRESS: RefCell<Progress> = RefCell::default();
}

pub fn begin() {
    PROGRESS.take();
}

pub fn printed(bytes: &[u8]) {
    PROGRESS.with_borrow_mut(|progress| add(&mut progress.settled, bytes));
    if !bytes.is_empty() {
        show();
    }
}

pub fn program_printed(bytes: &[u8]) {
    PROGRESS.with_borrow_mut(|progress| add(&mut progress.tentative, bytes));
    show();
}

pub fn program_ended() {
    PROGRESS.with_borrow_mut(|progress| progress.tentative.clear());
}

fn add(tail: &mut Vec<u8>, bytes: &[u8]) {
    tail.extend_from_slice(&bytes[bytes.len().saturating_sub(SHOWN_BYTES)..]);
    tail.drain(..tail.len().saturating_sub(SHOWN_BYTES));
}

pub fn show() {
    PROGRESS.with_borrow_mut(|progress| {
        let now = clock::now();
        if let Some(line) = crate::line().filter(|_| progress.busy_until < now + BURST * INTERVAL_MS) {
            progress.busy_until = progress.busy_until.max(now) + INTERVAL_MS;
            let text = [&progress.settled[..], &progress.tentative].concat();
            line.send(&FromSandbox::Printed(String::from_utf8_lossy(&text).trim_start_matches('\u{fffd}').into()), &[]);
        }
    });
}
