//! The listener that a pod with a network interface must fail to reach.

use std::{net::SocketAddr, time::Duration};

use tokio::{net::TcpListener, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::sandbox::SandboxError;

/// It is this process's own, so a pod's failure to connect is never because nothing listens.
pub struct Probe {
    pub address: SocketAddr,
    _listening: AbortOnDropHandle<()>,
}

impl Probe {
    pub async fn listen(address: SocketAddr) -> Result<Self, SandboxError> {
        let refused = |why: String| SandboxError::Refused(format!("the probe address {address} cannot be used: {why}"));
        let ip = address.ip().to_canonical();
        if ip.is_loopback() || ip.is_unspecified() {
            return Err(refused("in a pod it means the pod itself; give one that pods could route to".to_owned()));
        }
        let listener = TcpListener::bind(address).await.map_err(|error| refused(error.to_string()))?;
        let address = listener.local_addr().map_err(|error| refused(error.to_string()))?;
        let listening = tokio::spawn(async move {
            loop {
                if listener.accept().await.is_err() {
                    sleep(Duration::from_millis(100)).await;
                }
            }
        });
        Ok(Self { address, _listening: AbortOnDropHandle::new(listening) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_address_that_no_pod_could_reach_is_refused() {
        for address in ["127.0.0.1:0", "0.0.0.0:0", "[::1]:0", "[::ffff:127.0.0.1]:0"] {
            assert!(matches!(Probe::listen(address.parse().unwrap()).await, Err(SandboxError::Refused(_))));
        }
    }
}
