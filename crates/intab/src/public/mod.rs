//! Public mode: the `[public]` table, who a visitor is, and what a visitor may send.

mod address;
pub mod request;
pub mod strict_json;
mod token;

use std::net::IpAddr;

pub use address::visitor_address;
use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use serde::Deserialize;
pub use token::Tokens;

use crate::config::web_address;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Public {
    /// Where visitors reach this server. After `check`, it and `origins` are bare origins.
    pub url: String,
    pub access: Access,
    #[serde(default)]
    pub origins: Vec<String>,
    pub agents: Option<Vec<String>>,
    #[serde(default)]
    pub trusted_proxies: Vec<Network>,
    pub ledger: Option<String>,
    #[serde(default = "number::<40>")]
    pub body_mb: usize,
    #[serde(default = "number::<2000>")]
    pub open_requests: usize,
    #[serde(default = "number::<64>")]
    pub visitor_open_requests: usize,
}

fn number<const N: usize>() -> usize {
    N
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Token,
    Password,
    Anyone,
}

/// An address, or a range such as `10.0.0.0/8`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| format!("{text:?} is not an IP address, or a range such as 10.0.0.0/8"))
    }
}

impl Public {
    pub fn check(&mut self) -> Result<()> {
        self.url = origin(&self.url).context("public.url")?;
        self.origins = self.origins.iter().map(|text| origin(text)).collect::<Result<_>>().context("public.origins")?;
        ensure!(self.agents.as_ref().is_none_or(|agents| !agents.is_empty()), "public.agents names no agent");
        ensure!(self.body_mb <= claude::MAX_BODY_BYTES >> 20, "public.body_mb is above the API's own limit of 128");
        Ok(())
    }
}

/// These go into a content security policy, where a path or a stray character would change its meaning.
fn origin(text: &str) -> Result<String> {
    let url = web_address(text)?;
    let host = url.host_str().unwrap_or_default();
    let is_plain =
        host.trim_start_matches("*.").bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-[]:".contains(&byte));
    ensure!(is_plain && url.path() == "/", "{text:?} must be an origin with no path, such as https://shop.example.com");
    Ok(url.origin().ascii_serialization())
}
