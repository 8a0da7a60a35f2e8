//! The TLS settings that every outgoing HTTP client starts from.

use reqwest::ClientBuilder;
use rustls::{ClientConfig, RootCertStore};

/// A client that trusts the system's certificates. Where there are none, plain HTTP still works.
pub fn builder() -> ClientBuilder {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    trusting(roots)
}

/// A client for plain HTTP only. Reading the system's certificates takes longer than a whole local request.
pub fn plain_builder() -> ClientBuilder {
    trusting(RootCertStore::empty())
}

/// rustls uses ring, as it does for sqlx and bollard. reqwest's own choice, aws-lc, would add a large C build.
#[allow(deprecated, reason = "rustls deprecates ring for its lack of post-quantum key exchange")]
fn trusting(roots: RootCertStore) -> ClientBuilder {
    let tls = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    ClientBuilder::new().tls_backend_preconfigured(tls)
}
