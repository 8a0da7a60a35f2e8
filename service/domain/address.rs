//! Web addresses.

use std::net::IpAddr;

use reqwest::Url;

/// Whether the address is one that a proxy could not reach on our behalf.
pub fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().map(|address| address.to_canonical());
    host == "localhost" || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}
