//! Who is served: the owner, and no other site's page.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Result, anyhow};
use axum::extract::{ConnectInfo, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use super::Shared;
use super::refusal::Refusal;

const FORWARDING: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"];

pub struct Guard {
    listening: SocketAddr,
    host: String,
    token: String,
    dev_origin: Option<String>,
}

impl Guard {
    pub fn new(listening: SocketAddr, host: &str, dev_origin: Option<String>) -> Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| anyhow!("the system gave no random numbers: {error}"))?;
        let token = format!("{:032x}", u128::from_le_bytes(random));
        Ok(Self { listening, host: host.to_ascii_lowercase(), token, dev_origin })
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn local_address(&self) -> String {
        let ip = Some(self.listening.ip()).filter(|ip| !ip.is_unspecified()).unwrap_or(Ipv4Addr::LOCALHOST.into());
        let token = if ip.is_loopback() { String::new() } else { format!("/?token={}", self.token) };
        format!("http://{}{token}", SocketAddr::new(ip, self.listening.port()))
    }

    /// Where a tab on `localhost` belongs. Browser storage is tied to the address, so there must be only one.
    pub fn canonical_origin(&self, headers: &HeaderMap) -> Option<String> {
        let host =
            host(headers).filter(|host| host.host().eq_ignore_ascii_case("localhost") && !is_forwarded(headers))?;
        let reachable = self.listening.ip() == Ipv4Addr::LOCALHOST || self.listening.ip().is_unspecified();
        reachable.then(|| format!("http://127.0.0.1:{}", host.port_u16().unwrap_or(80)))
    }

    /// An attacker can point a name of their own at this machine, but not an IP address or `localhost`.
    fn is_own_host(&self, headers: &HeaderMap) -> bool {
        let Some(host) = host(headers) else { return false };
        let exposed = !self.listening.ip().is_loopback();
        is_loopback(&host) || (exposed && (ip(&host).is_some() || host.host().eq_ignore_ascii_case(&self.host)))
    }

    fn is_own_page(&self, headers: &HeaderMap) -> bool {
        // Browsers set this, and send no `Origin` with a plain GET.
        let site = header(headers, "sec-fetch-site");
        let own = |origin: &str| {
            let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            let behind_proxy = site == Some("same-origin") && self.has_token(headers);
            authority == header(headers, "host") || self.dev_origin.as_deref() == Some(origin) || behind_proxy
        };
        matches!(site, None | Some("same-origin" | "none")) && header(headers, "origin").is_none_or(own)
    }

    fn is_from_this_machine(&self, peer: SocketAddr, headers: &HeaderMap) -> bool {
        peer.ip().to_canonical().is_loopback()
            && host(headers).is_some_and(|host| is_loopback(&host))
            && (!is_forwarded(headers) || self.dev_origin.is_some())
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let bearer = header(headers, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        [bearer, header(headers, "x-api-key")]
            .into_iter()
            .flatten()
            .any(|given| given.as_bytes().ct_eq(self.token.as_bytes()).into())
    }
}

pub async fn own_host_only(server: Shared, request: Request, next: Next) -> Result<Response, Refusal> {
    if !server.guard.is_own_host(request.headers()) {
        let message = format!("intab does not answer to this host name. Open it at {}.", server.guard.listening);
        return Err(Refusal::new(StatusCode::FORBIDDEN, "foreign_host", message));
    }
    Ok(next.run(request).await)
}

pub async fn owner_only(
    server: Shared,
    peer: ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (guard, headers) = (&server.guard, request.headers());
    if !guard.is_own_page(headers) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "foreign_origin",
            "Other sites' pages may not use this proxy.",
        ));
    }
    if !guard.is_from_this_machine(*peer, headers) && !guard.has_token(headers) {
        let message = "From another machine, open the address with the ?token= that intab printed when it started.";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "token_needed", message));
    }
    Ok(next.run(request).await)
}

/// A value that is not text reads as one that matches nothing.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    header(headers, "host").filter(|host| !host.contains('@'))?.parse().ok()
}

fn ip(host: &Authority) -> Option<IpAddr> {
    host.host().trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(host: &Authority) -> bool {
    host.host().eq_ignore_ascii_case("localhost") || ip(host).is_some_and(|ip| ip.is_loopback())
}

fn is_forwarded(headers: &HeaderMap) -> bool {
    FORWARDING.iter().any(|name| headers.contains_key(*name))
}
