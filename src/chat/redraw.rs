//! When the screen is told of a chat's changes. A frame costs the same however much is new in it.

use std::cell::{Cell, RefCell};

use browser::clock;
use gloo_timers::callback::Timeout;
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::Chat;

/// The least time between two drawings. Text is never drawn twice in a frame, and a burst of quick steps is drawn as one.
const TEXT_MS: u64 = 20;
const STEP_MS: u64 = 150;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// More of the live reply's words.
    Text,
    /// The live reply's blocks.
    Shape,
    /// Newly stored entries.
    Log,
}

#[derive(Default)]
pub struct Pending {
    shape: Cell<bool>,
    log: Cell<bool>,
    drawn_at: Cell<u64>,
    /// The interval that the next drawing waits out, and its timer unless that has passed already.
    next: RefCell<Option<(u64, Option<Timeout>)>>,
}

impl Chat {
    /// Draws at once after a pause, and otherwise soon.
    pub(super) fn redraw(self, change: Change) {
        let pending = &self.pending;
        pending.shape.update(|shape| shape || change == Change::Shape);
        pending.log.update(|log| log || change == Change::Log);
        let interval = if change == Change::Text { TEXT_MS } else { STEP_MS };
        if pending.next.borrow().as_ref().is_some_and(|(shorter, _)| *shorter <= interval) {
            return;
        }
        let wait = interval.saturating_sub(clock::now().abs_diff(pending.drawn_at.get())) as u32;
        pending.next.replace(Some((interval, (wait > 0).then(|| Timeout::new(wait, move || self.draw())))));
        if wait == 0 {
            // After the rest of what came in the same chunk.
            spawn_local(async move { self.draw() });
        }
    }

    pub(super) fn draw(self) {
        let pending = &self.pending;
        pending.next.take();
        pending.drawn_at.set(clock::now());
        self.live.text.notify();
        for (is_due, trigger) in [(&pending.shape, &self.live.shape), (&pending.log, &self.changed)] {
            if is_due.take() {
                trigger.notify();
            }
        }
    }
}
