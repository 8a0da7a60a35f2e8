//! The network of tasks' `setup` lines and Dockerfiles.

use std::{collections::HashMap, net::IpAddr};

use bollard::models::NetworkCreateRequest;

use crate::sandbox::{
    SandboxError,
    docker::{
        client::{Client, status},
        host,
    },
};

const HOST: &str = "host";
/// Not the engine's default bridge, where the private database and the host's other containers are.
const DEFAULT: &str = "proctor-build";
const MTU: &str = "com.docker.network.driver.mtu";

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

    /// Its name, once it exists. Only the default is made here, since any other is the operator's.
    pub async fn ready(&self, client: &Client) -> Result<String, SandboxError> {
        if self.0 == DEFAULT && options_of(client, DEFAULT).await?.is_none() {
            // Older engines would make two networks of one name.
            let _turn = host::build_turn(DEFAULT, &|_| {}).await;
            if options_of(client, DEFAULT).await?.is_none() {
                create_default(client).await?;
            }
        }
        Ok(self.0.clone())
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

/// `None` if there is no such network.
async fn options_of(client: &Client, name: &str) -> Result<Option<HashMap<String, String>>, SandboxError> {
    match client.api().await?.inspect_network(name, None).await {
        Err(error) if status(&error) == Some(404) => Ok(None),
        found => Ok(Some(found?.options.unwrap_or_default())),
    }
}

async fn create_default(client: &Client) -> Result<(), SandboxError> {
    // A new network does not take the engine's MTU, and downloads hang where the host's is smaller than usual.
    let mut options = options_of(client, "bridge").await?.unwrap_or_default();
    options.retain(|name, _| name == MTU);
    let request = NetworkCreateRequest { name: DEFAULT.to_owned(), options: Some(options), ..Default::default() };
    match client.api().await?.create_network(request).await {
        Err(error) if status(&error) != Some(409) => Err(error.into()),
        _ => Ok(()),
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
