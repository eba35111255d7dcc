//! The reply that is being written, before it is in the log.

use std::cell::{Cell, RefCell};

use agent::{Activity, EntryId};
use claude::{Message, Progress};
use gloo_timers::callback::Timeout;
use leptos::prelude::*;
use serde_json::json;

use super::Chat;

/// Text is drawn at most this often: more than 30 times a second, and never twice in a frame.
const PAINT_MS: u32 = 25;

/// A block of a reply. It is the same before and after the reply is stored, so its nodes stay in place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlockId {
    pub entry: EntryId,
    pub index: usize,
}

#[derive(Default)]
pub struct Live {
    pub entry: Cell<Option<EntryId>>,
    pub blocks: RefCell<Vec<LiveBlock>>,
    /// Fires when a block begins or the reply is replaced.
    pub shape: ArcTrigger,
    /// Fires when there is more text to draw.
    pub text: ArcTrigger,
    /// When the next try is, and why.
    pub retrying: ArcRwSignal<Option<(u64, String)>>,
    paint_due: Cell<bool>,
}

pub struct LiveBlock {
    pub kind: String,
    pub name: String,
    pub text: String,
}

impl Live {
    pub(super) fn clear(&self) {
        self.entry.set(None);
        self.blocks.take();
        self.retrying.maybe_update(|retrying| retrying.take().is_some());
        self.shape.notify();
    }

    /// What brings another tab to where we are.
    pub(super) fn replay(&self) -> Vec<Activity> {
        let blocks = self.blocks.borrow();
        let writing = blocks.iter().enumerate().flat_map(|(index, LiveBlock { kind, name, text })| {
            [Progress::Block { kind: kind.clone(), name: name.clone() }, Progress::Text { index, text: text.clone() }]
        });
        self.entry.get().map(Activity::Asking).into_iter().chain(writing.map(Activity::Writing)).collect()
    }

    /// The text so far, as a reply. Other blocks are of no use unfinished, and only keep their places.
    pub(super) fn partial(&self) -> Option<(EntryId, Message)> {
        let block = |block: &LiveBlock| {
            if block.kind == "text" { json!({ "type": "text", "text": block.text }) } else { json!({}) }
        };
        Some((
            self.entry.get()?,
            Message { content: self.blocks.borrow().iter().map(block).collect(), ..Message::default() },
        ))
    }
}

impl Chat {
    pub(super) fn show(self, activity: Activity) {
        let live = &self.live;
        match activity {
            Activity::Asking(entry) => {
                live.clear();
                live.entry.set(Some(entry));
            }
            Activity::Retrying { at, reason } => live.retrying.set(Some((at, reason))),
            Activity::Writing(Progress::Block { kind, name }) => {
                live.blocks.borrow_mut().push(LiveBlock { kind, name, text: String::new() });
                live.shape.notify();
            }
            Activity::Writing(Progress::Text { index, text }) => {
                if let Some(block) = live.blocks.borrow_mut().get_mut(index) {
                    block.text.push_str(&text);
                }
                if !live.paint_due.replace(true) {
                    let paint = move || {
                        self.live.paint_due.set(false);
                        self.live.text.notify();
                    };
                    Timeout::new(PAINT_MS, paint).forget();
                }
            }
        }
    }
}
