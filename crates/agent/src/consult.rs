//! A tool's own question to the model.
//!
//! It goes out under the run's model and prompt, so the proxy admits it by the same rule as the run's other requests.

use std::cell::RefCell;

use claude::{Abilities, StopReason};

use crate::step::{Purpose, Tally};
use crate::{Body, Driver, Ending, Log, Part, Repair, Run, Setup, Spent};

impl<D: Driver> Run<'_, D> {
    pub(crate) async fn consult(&self, message: Vec<Part>, tally: &Tally) -> Result<String, String> {
        if self.setup.abilities.no_images {
            return Err("This model cannot see pictures.".into());
        }
        tally.begin_step(self.limits).map_err(|ending| ending.explanation())?;
        // Writing to the cache costs extra, and nothing would read it.
        let abilities = Abilities { caching: false, ..self.setup.abilities.clone() };
        let setup = Setup { tools: Vec::new(), abilities, ..self.setup.clone() };
        let log = RefCell::new(Log::default());
        let aside = Run { log: &log, setup: setup.clone(), ..*self };
        aside.append(Body::User(message));
        aside.append(Body::Setup(setup));
        let reply = aside.get_reply(tally, Purpose::Consultation).await;

        let log = log.take();
        let bodies = || log.entries().iter().map(|entry| &entry.body);
        self.append(Body::Spent(Spent::on(bodies())));
        let stop_reason = reply.map_err(|ending| ending.explanation())?.stop_reason;
        // An answer about a picture that was left out would be made up.
        if let Some(Body::Repair(Repair::Media { reason, .. })) =
            bodies().find(|body| matches!(body, Body::Repair(Repair::Media { .. })))
        {
            return Err(format!("The model could not be shown the picture. {reason}"));
        }
        let answer = Body::said(bodies().rfind(|body| body.reply().is_some()));
        match stop_reason {
            Some(StopReason::Refusal) => Err("The model refused to answer.".into()),
            Some(StopReason::MaxTokens) => Ok(format!("{answer}\n[{}]", Ending::Truncated.explanation())),
            _ => Ok(answer),
        }
    }
}
