//! Reads a reply as it passes, and settles its hold exactly once, however the request ends.

use std::sync::Arc;
use std::time::Instant;

use claude::{Accumulator, EventReader, Usage};

use super::Server;
use crate::ledger::{Hold, ThreadEnd};
use crate::reservation::Reservation;

pub struct Meter {
    server: Arc<Server>,
    reservation: Reservation,
    hold: Option<Hold>,
    started: Instant,
    events: EventReader,
    reply: Accumulator,
}

impl Meter {
    pub fn new(server: Arc<Server>, reservation: Reservation, hold: Hold) -> Self {
        let (events, reply) = Default::default();
        Self { server, reservation, hold: Some(hold), started: Instant::now(), events, reply }
    }

    /// Call it before the chunk goes on: once a client sees the end, it may continue the thread.
    pub fn read(&mut self, chunk: &[u8]) {
        for event in self.events.read(chunk) {
            // An error in the stream is the client's to act on.
            let _ = self.reply.push(event, drop);
        }
        if self.reply.is_complete() {
            self.charge();
        }
    }

    pub fn read_whole(&mut self, body: &[u8]) {
        self.reply = Accumulator::of_whole(&serde_json::from_slice(body).unwrap_or_default());
        self.charge();
    }

    /// The API refused the request, or never got it.
    pub fn refund(&mut self) {
        self.settle(&Usage::default(), 0.0, None);
    }

    fn charge(&mut self) {
        if self.hold.is_none() {
            return;
        }
        let (seconds, max_tokens) = (self.started.elapsed().as_secs_f64(), self.reservation.max_tokens);
        let message = std::mem::take(&mut self.reply).finish(seconds, max_tokens);
        // What the server did not report is taken at its bound.
        let mut usage =
            if message.usage.total() == 0 { message.usage.cut_short(0, seconds, max_tokens) } else { message.usage };
        if usage.prompt() == 0 {
            usage.input = self.reservation.prompt_tokens;
        }
        let prices = &self.server.settings.prices;
        let mut usd = prices.cost(&self.reservation.model, &message.model, &usage) * self.reservation.surcharge;
        if message.stop_reason.is_none() {
            usd = usd.min(self.reservation.usd(prices));
        }
        let context_tokens = if message.usage.prompt() == 0 { usage.total() } else { message.context_tokens };
        let continuable = self.reservation.threaded && message.stop_reason.is_some();
        self.settle(&usage, usd, continuable.then_some(ThreadEnd { id: &message.id, context_tokens }));
    }

    fn settle(&mut self, usage: &Usage, usd: f64, thread: Option<ThreadEnd>) {
        if let Some(hold) = self.hold.take()
            && let Err(error) = self.server.ledger.settle(hold, usage, usd, thread)
        {
            eprintln!("intab: the ledger could not be written, so a request stays held in full: {error:#}");
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.charge();
    }
}
