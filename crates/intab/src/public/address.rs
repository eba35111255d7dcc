//! A visitor who has no name is a network address.

use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;
use ipnet::Ipv6Net;

use super::Network;

/// Each proxy adds its own peer to the end of `X-Forwarded-For`, and a client can write anything before that. So we
/// read from the end, for as long as the speaker is trusted.
pub fn visitor_address(peer: IpAddr, headers: &HeaderMap, trusted: &[Network]) -> String {
    let lines = headers.get_all("x-forwarded-for").iter().map(|line| line.as_bytes());
    let hops = lines.flat_map(|line| line.split(|&byte| byte == b',')).rev().map_while(|hop| {
        let hop = str::from_utf8(hop).ok()?.trim();
        hop.parse().ok().or(hop.parse::<SocketAddr>().ok().map(|socket| socket.ip()))
    });
    let mut address = peer.to_canonical();
    for hop in hops {
        if !trusted.iter().any(|network| network.0.contains(&address)) {
            break;
        }
        address = hop.to_canonical();
    }
    match address {
        IpAddr::V4(address) => address.to_string(),
        // One household has a whole /64.
        IpAddr::V6(address) => Ipv6Net::new_assert(address, 64).trunc().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let trusted = ["127.0.0.1", "10.0.0.0/8"].map(|text| Network::try_from(text.to_owned()).unwrap());
        for (peer, forwarded, visitor) in [
            ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
            ("127.0.0.1", "6.6.6.6, 198.51.100.7", "198.51.100.7"),
            ("::ffff:127.0.0.1", "é, 198.51.100.7:4000, 10.1.2.3", "198.51.100.7"),
            ("127.0.0.1", "6.6.6.6, unknown", "127.0.0.1"),
            ("127.0.0.1", "2001:db8:1:2:3:4:5:6", "2001:db8:1:2::/64"),
        ] {
            let headers =
                HeaderMap::from_iter([("x-forwarded-for".parse().unwrap(), forwarded.as_bytes().try_into().unwrap())]);
            assert_eq!(visitor_address(peer.parse().unwrap(), &headers, &trusted), visitor);
        }
    }
}
