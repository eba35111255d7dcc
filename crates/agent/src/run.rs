//! The loop: ask the model, run its tools, and again, until something ends it.

use std::cell::RefCell;
use std::pin::pin;

use claude::{Message, Prices, StopReason};
use futures_util::StreamExt;
use futures_util::future::{Either, select};

use crate::history::{History, runs_calls};
use crate::step::Tally;
use crate::{Body, Driver, Ending, EntryId, Limits, Log, Part, Setup, gate, repair};

pub struct Run<'a, D> {
    pub driver: &'a D,
    /// Never borrowed across an await, so a screen may read it at any time.
    pub log: &'a RefCell<Log>,
    pub setup: Setup,
    pub limits: &'a Limits,
    pub prices: &'a Prices,
}

#[derive(Clone, Debug)]
pub enum Start {
    Say(Vec<Part>),
    /// Branches off with another version of a user's message: an edit or, with the same parts, a retry.
    Replace(EntryId, Vec<Part>),
    /// Goes on after a pause or a failure.
    Resume,
}

impl Start {
    /// Puts a page's context, as JSON, in front of the message, unless the model has it already.
    pub fn add_context(&mut self, context: &str, log: &Log) {
        let (parts, replaced) = match self {
            Self::Say(parts) => (parts, EntryId::MAX),
            Self::Replace(id, parts) => (parts, *id),
            Self::Resume => return,
        };
        let mut earlier = log.backwards().filter(|(id, _)| *id < replaced).flat_map(|(_, body)| body.parts());
        let known = earlier.find_map(|part| if let Part::Context(known) = part { Some(known.as_str()) } else { None });
        parts.retain(|part| !matches!(part, Part::Context(_)));
        if known.unwrap_or("null") != context {
            parts.insert(0, Part::Context(context.to_owned()));
        }
    }
}

impl<D: Driver> Run<'_, D> {
    pub async fn go(&self, start: Start) -> Ending {
        match start {
            Start::Say(parts) => self.append(Body::User(parts)),
            Start::Replace(id, parts) => {
                self.log.borrow_mut().fork_at(id);
                self.append(Body::User(parts));
            }
            Start::Resume => {}
        }
        if self.log.borrow().setup() != Some(&self.setup) {
            self.append(Body::Setup(self.setup.clone()));
        }

        // A run that goes on after an interruption is still under the limits that it began with.
        let mut tally = Tally::default();
        for reply in self.log.borrow().last_run().filter_map(Body::reply) {
            tally.steps += 1;
            tally.usd += reply.usd;
        }
        let ending = loop {
            if let Err(ending) = self.step(&mut tally).await {
                break ending;
            }
        };
        self.append(Body::End(ending.clone()));
        self.driver.save().await;
        ending
    }

    async fn step(&self, tally: &mut Tally) -> Result<(), Ending> {
        self.driver.take_waiting().into_iter().for_each(|parts| self.append(Body::User(parts)));
        if tally.steps >= self.limits.run_steps {
            return Err(Ending::StepLimit(self.limits.run_steps));
        }
        if tally.usd >= self.limits.run_usd && tally.steps > 0 {
            return Err(Ending::CostLimit(self.limits.run_usd));
        }
        tally.steps += 1;

        let message = self.get_reply(tally).await?;
        if runs_calls(message.stop_reason) && message.calls().next().is_some() {
            return self.run_tools(&message).await;
        }
        match message.stop_reason {
            None => Err(Ending::Stopped),
            Some(StopReason::EndTurn | StopReason::StopSequence | StopReason::ToolUse) => Err(Ending::Done),
            Some(StopReason::PauseTurn | StopReason::Compaction) => Ok(()),
            Some(StopReason::MaxTokens) => Err(Ending::Truncated),
            Some(StopReason::Refusal) => {
                let details = &message.stop_details;
                Err(Ending::Refused(
                    details["explanation"].as_str().or(details["category"].as_str()).map(str::to_owned),
                ))
            }
            Some(StopReason::ModelContextWindowExceeded) => {
                if let Some(repair) = self.with_history(repair::for_full_context) {
                    self.append(Body::Repair(repair));
                }
                Err(Ending::ContextFull)
            }
            Some(StopReason::ServerTimeout) => Err(Ending::Failed("The server ran out of time for this reply.".into())),
            Some(StopReason::SchemaEnforcementFailed | StopReason::Unknown) => {
                Err(Ending::Failed("The model stopped for a reason that this version of intab does not know.".into()))
            }
        }
    }

    async fn run_tools(&self, message: &Message) -> Result<(), Ending> {
        // The calls are stored before they run, so that none can run twice.
        self.driver.save().await;
        let mut results = self.unless_stopped(gate::run_calls(self.driver, &self.setup, message)).await?;
        let mut open = message.calls().count();
        while let Some(result) = self.unless_stopped(results.next()).await? {
            self.append(Body::Result(result));
            open -= 1;
            // The last is stored while the next request is on its way.
            if open > 0 {
                self.driver.save().await;
            }
        }
        Ok(())
    }

    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Ending> {
        match select(pin!(self.driver.stopped()), pin!(work)).await {
            Either::Left(_) => Err(Ending::Stopped),
            Either::Right((done, _)) => Ok(done),
        }
    }

    pub(crate) fn append(&self, body: Body) {
        self.log.borrow_mut().append(self.driver.now(), body);
    }

    pub(crate) fn with_history<T>(&self, read: impl FnOnce(&History, &Log) -> T) -> T {
        let log = self.log.borrow();
        read(&History::of(&log, &self.setup, self.driver.now()), &log)
    }
}
