//! The address of the caller, as far as it can be believed.

use std::net::{IpAddr, SocketAddr};

use actix_web::HttpRequest;
use ipnet::IpNet;
use synapse_core::Site;

pub(crate) fn client_address(site: &Site, request: &HttpRequest) -> Option<IpAddr> {
    let peer = request.peer_addr()?.ip().to_canonical();
    let hops = request
        .headers()
        .get_all("x-forwarded-for")
        // Split as bytes, or one stray byte from the caller would hide what the proxy appended.
        .flat_map(|line| line.as_bytes().split(|&byte| byte == b','))
        .map(|hop| str::from_utf8(hop).unwrap_or_default());
    Some(first_untrusted(peer, hops, &site.options().trusted_proxies))
}

/// One IPv6 subscriber commands a whole /64, so that counts as one address.
pub(crate) fn network(address: IpAddr) -> IpNet {
    IpNet::new_assert(address, if address.is_ipv4() { 32 } else { 64 }).trunc()
}

/// Each proxy appends the address that it heard from. So the list is read from its end, and only
/// for as long as the one who wrote the entry is trusted: the rest is the caller's own claim.
fn first_untrusted<'a>(
    peer: IpAddr,
    mut hops: impl DoubleEndedIterator<Item = &'a str>,
    trusted: &[IpNet],
) -> IpAddr {
    let mut address = peer;
    while trusted.iter().any(|network| network.contains(&address))
        && let Some(previous) = hops.next_back().and_then(parse)
    {
        address = previous;
    }
    address
}

/// Some proxies add the port.
fn parse(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim();
    let address = hop.parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip()));
    address.ok().map(|address: IpAddr| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        for (peer, forwarded, caller) in [
            ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
            ("10.0.0.1", "", "10.0.0.1"),
            ("10.0.0.1", "198.51.100.7", "198.51.100.7"),
            ("10.0.0.1", "203.0.113.9, 198.51.100.7, 10.0.0.2", "198.51.100.7"),
            ("10.0.0.1", "203.0.113.9, nonsense", "10.0.0.1"),
            ("10.0.0.1", "[2001:db8::1]:4711", "2001:db8::1"),
            ("10.0.0.1", "::ffff:198.51.100.7", "198.51.100.7"),
        ] {
            let found = first_untrusted(peer.parse().unwrap(), forwarded.split(','), &trusted);
            assert_eq!(found.to_string(), caller, "{peer} forwarding {forwarded}");
        }
    }
}
