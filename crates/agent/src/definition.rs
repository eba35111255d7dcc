//! An agent, and the setup that follows from it and from the user's choices.

use claude::Model;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Settings, Setup};

const DEFAULT_MAX_TOKENS: u64 = 16_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub prompt: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub max_tokens: Option<u64>,
    /// None for every tool that its place has.
    pub tools: Option<Vec<String>>,
}

/// What the user picked for a chat, in place of the defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub instructions: Option<String>,
}

impl Choices {
    /// The choices that would give this setup again.
    pub fn behind(setup: &Setup) -> Self {
        Self {
            agent: Some(setup.agent.clone()),
            model: Some(setup.model.clone()),
            effort: setup.effort.clone(),
            instructions: setup.custom_system.then(|| setup.system.clone()),
        }
    }

    pub fn agent<'a>(&self, settings: &'a Settings) -> &'a Definition {
        settings.agents.iter().find(|agent| Some(&agent.name) == self.agent.as_ref()).unwrap_or(&settings.agents[0])
    }

    /// A choice that the server no longer lists gives way to the default.
    pub fn model(&self, settings: &Settings, models: &[Model]) -> Model {
        let served = |id: &&String| models.is_empty() || models.contains(&Model::find(models, id));
        let default = self.agent(settings).model.as_ref().unwrap_or(&settings.model);
        Model::find(models, self.model.as_ref().filter(served).unwrap_or(default))
    }

    /// `tools` declares every tool of the place.
    pub fn setup(&self, settings: &Settings, models: &[Model], mut tools: Vec<Value>) -> Setup {
        let (agent, model) = (self.agent(settings), self.model(settings, models));
        if let Some(names) = &agent.tools {
            tools.retain(|tool| names.iter().any(|name| tool["name"] == name.as_str()));
        }
        Setup {
            agent: agent.name.clone(),
            effort: self
                .effort
                .clone()
                .or(agent.effort.clone())
                .filter(|effort| model.efforts.contains(&effort.as_str())),
            max_tokens: agent.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).min(model.max_tokens.unwrap_or(u64::MAX)),
            system: self.instructions.clone().unwrap_or_else(|| agent.prompt.clone()),
            custom_system: self.instructions.is_some(),
            tools,
            model: model.id,
            abilities: model.abilities,
        }
    }
}
