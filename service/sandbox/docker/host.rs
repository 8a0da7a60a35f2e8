//! What builds borrow from the machine that the service runs on.

use std::{
    collections::HashMap,
    env,
    fs::{File, TryLockError},
    path::PathBuf,
    time::Duration,
};

use crate::{
    domain::digest::Digest,
    sandbox::{Progress, SandboxError},
};

/// The variables by which common tools are told of a CA bundle.
pub const CA_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
];

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// `DOCKER_HOST`, or else the socket of a system, rootless or desktop engine. TLS shows as `https://`.
pub fn engine_address() -> Result<String, SandboxError> {
    const SYSTEM: &str = "/var/run/docker.sock";
    match variable("DOCKER_HOST") {
        Some(host) if host.starts_with("tcp://") && variable("DOCKER_TLS_VERIFY").is_some() => {
            Ok(host.replacen("tcp", "https", 1))
        }
        Some(host) => Ok(host),
        None => {
            let own = [("XDG_RUNTIME_DIR", "docker.sock"), ("HOME", ".docker/run/docker.sock")];
            let own = own.iter().filter_map(|(folder, file)| Some(PathBuf::from(variable(folder)?).join(file)));
            let socket = [SYSTEM.into()].into_iter().chain(own).find(|socket: &PathBuf| socket.exists());
            Ok(format!("unix://{}", socket.unwrap_or(SYSTEM.into()).display()))
        }
    }
}

/// The client's key and certificate for an engine behind TLS, and the engine's CA, where Docker's own client keeps them.
pub fn engine_certificates() -> [PathBuf; 3] {
    let own = || PathBuf::from(variable("HOME").unwrap_or_default()).join(".docker");
    let folder = variable("DOCKER_CERT_PATH").or_else(|| variable("DOCKER_CONFIG")).map_or_else(own, PathBuf::from);
    ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name))
}

/// The certificates that this machine trusts, which a build behind a TLS proxy needs.
pub fn ca_bundle() -> Option<Vec<u8>> {
    let usual = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
    variable("SSL_CERT_FILE").into_iter().chain(usual.map(str::to_owned)).find_map(|path| std::fs::read(path).ok())
}

/// Docker keeps build arguments of these names out of an image's history.
pub fn proxy_variables() -> HashMap<String, String> {
    let names = ["http_proxy", "https_proxy", "no_proxy", "all_proxy"].into_iter();
    let names = names.flat_map(|name| [name.to_owned(), name.to_uppercase()]);
    names.filter_map(|name| Some((name.clone(), variable(&name)?))).collect()
}

/// Waits for the turn to build `tag` among this user's tasks and processes, which lasts until the file is dropped.
///
/// Two builds at once would give two image ids for one recipe. Both would work, so having no lock is no error.
pub async fn build_turn(tag: &str, progress: Progress<'_>) -> Option<File> {
    let folder = env::temp_dir().join(format!("proctor-builds-{}", rustix::process::getuid().as_raw()));
    std::fs::create_dir_all(&folder).ok()?;
    let file = File::options().append(true).create(true).open(folder.join(format!("{:.16}", Digest::of(tag)))).ok()?;
    let mut announced = false;
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if !std::mem::replace(&mut announced, true) {
            progress(&format!("waiting for another build of {tag}"));
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Some(file)
}
