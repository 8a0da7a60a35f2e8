//! The network of tasks' `setup` lines and Dockerfiles.

use std::net::IpAddr;

use crate::sandbox::docker::host;

const HOST: &str = "host";
/// The engine's default network, on which each container has a loopback of its own.
const DEFAULT: &str = "default";

#[derive(Clone, Debug)]
pub struct BuildNetwork(String);

impl BuildNetwork {
    pub fn from_environment() -> Self {
        Self(host::variable("PROCTOR_BUILD_NETWORK").unwrap_or_else(|| DEFAULT.to_owned()))
    }

    pub fn named(name: String) -> Self {
        Self(name)
    }

    pub fn host() -> Self {
        Self(HOST.to_owned())
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// A line for a failed build's message, if the host's proxy is one that the build could not reach.
    pub fn proxy_hint(&self) -> &'static str {
        let mut proxies =
            host::proxy_variables().into_iter().filter(|(name, _)| !name.eq_ignore_ascii_case("no_proxy"));
        if self.0 == HOST || !proxies.any(|(_, url)| is_loopback(&url)) {
            return "";
        }
        "\nThe proxy is on the host's loopback, which builds cannot reach. Give it an address that containers can reach, \
         or set PROCTOR_BUILD_NETWORK=host."
    }
}

fn is_loopback(proxy: &str) -> bool {
    let address = proxy.split_once("://").map_or(proxy, |(_, address)| address);
    let Ok(url) = reqwest::Url::parse(&format!("http://{address}")) else { return false };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn a_loopback_proxy_is_known_however_it_is_written() {
        assert!(["http://127.0.0.1:3128", "localhost:3128", "socks5://me:pw@[::1]:1080"].into_iter().all(is_loopback));
        assert!(!["http://proxy.example.com:3128", "10.0.0.1:3128", ""].into_iter().any(is_loopback));
    }
}
