//! `intab.toml`.

use std::path::{Path, PathBuf};

use agent::{Definition, Limits, Settings, Weather};
use anyhow::{Context, Result, anyhow, ensure};
use claude::Prices;
use reqwest::Url;
use serde::Deserialize;

const FILE_NAME: &str = "intab.toml";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    model: String,
    /// The agent of a new chat.
    agent: String,
    limits: Limits,
    prices: Prices,
    weather: Weather,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            model: "claude-opus-5-6".into(),
            agent: "assistant".into(),
            limits: Limits::default(),
            prices: Prices::default(),
            weather: Weather::default(),
        }
    }
}

/// Reads the named file, or else the one in the current folder or in the user's config folder, if there is one.
pub fn load(named: Option<&Path>) -> Result<Settings> {
    let usual = [Some(PathBuf::from(FILE_NAME)), dirs::config_dir().map(|folder| folder.join("intab").join(FILE_NAME))];
    let Some(path) = named.map(Path::to_owned).or(usual.into_iter().flatten().find(|path| path.is_file())) else {
        return parse("");
    };
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&text).with_context(|| path.display().to_string())
}

fn parse(text: &str) -> Result<Settings> {
    let Config { model, agent, limits, prices, weather } = toml::from_str(text).map_err(|error| {
        let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
        anyhow!("line {line}: {}", error.message().replace('\n', "; "))
    })?;

    let rates = prices.0.values().flat_map(|price| [price.input, price.output, price.cache_read.unwrap_or_default()]);
    let mut amounts = rates.chain([limits.run_usd, limits.day_usd]);
    ensure!(amounts.all(|usd| usd.is_finite() && usd >= 0.0), "limits and prices must be numbers, zero or more");
    ensure!(limits.run_steps > 0, "limits.run_steps must be at least 1");
    for url in [&weather.forecast_url, &weather.geocoding_url] {
        web_address(url).context("[weather]")?;
    }

    let mut agents = Definition::built_in();
    let names = agents.iter().map(|known| known.name.as_str()).collect::<Vec<_>>().join(", ");
    ensure!(agents.iter().any(|known| known.name == agent), "there is no agent {agent:?}; choose one of: {names}");
    // The local agent's model exists only where it was asked for.
    agents.retain(|known| known.name == agent || known.name != "local");
    agents.sort_by_key(|known| known.name != agent);
    Ok(Settings { has_key: false, model, agents, limits, prices, weather })
}

pub fn web_address(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.with_context(|| format!("{text:?} is not an address that starts with http:// or https://"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_file_gives_the_defaults() {
        let settings = parse("").unwrap();
        assert_eq!((settings.limits, settings.agents[0].name.as_str()), (Limits::default(), "assistant"));
        assert_eq!(parse("\u{feff}[limits]\r\nday_usd = 5\r\n").unwrap().limits.day_usd, 5.0);
    }

    #[test]
    fn each_mistake_is_one_line() {
        for (text, start) in [
            ("\n[limits]\nday_used = 1", "line 3: unknown field `day_used`"),
            ("model = claude", "line 1: "),
            ("[limits]\nday_usd = nan", "limits and prices must be"),
            ("[prices.m]\ninput = -1\noutput = 1", "limits and prices must be"),
            ("[weather]\nforecast_url = 'meteo.example'", "[weather]: \"meteo.example\" is not an address"),
            ("agent = 'x'", "there is no agent \"x\""),
        ] {
            let error = format!("{:#}", parse(text).unwrap_err());
            assert!(error.starts_with(start) && !error.contains('\n'), "{error}");
        }
    }
}
