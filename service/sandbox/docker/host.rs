//! What builds borrow from the machine that the service runs on.

use std::{
    collections::HashMap,
    env,
    fs::{File, TryLockError},
    path::PathBuf,
    time::Duration,
};

use crate::{
    domain::Digest,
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

/// The engine that `docker` uses: `DOCKER_HOST`, or that of the current context, or else the socket of a system, rootless
/// or desktop engine. TLS shows as `https://`.
pub fn engine_address() -> Result<String, SandboxError> {
    const SYSTEM: &str = "/var/run/docker.sock";
    let own = [("XDG_RUNTIME_DIR", "docker.sock"), ("HOME", ".docker/run/docker.sock")];
    let own = own.iter().filter_map(|(folder, file)| Some(PathBuf::from(variable(folder)?).join(file)));
    let socket = [SYSTEM.into()].into_iter().chain(own).find(|socket: &PathBuf| socket.exists());
    let local = format!("unix://{}", socket.unwrap_or(SYSTEM.into()).display());
    let host = bollard::context::resolve_host(&local).map_err(|error| SandboxError::Refused(error.to_string()))?;
    let uses_tls = variable("DOCKER_TLS_VERIFY").is_some() || context_certificates().is_some();
    Ok(if uses_tls { host.replacen("tcp://", "https://", 1) } else { host })
}

/// The client's key and certificate for an engine behind TLS, and the engine's CA, where Docker's own client keeps them.
pub fn engine_certificates() -> [PathBuf; 3] {
    let given = || variable("DOCKER_CERT_PATH").map(PathBuf::from);
    let folder = context_certificates().or_else(given).unwrap_or_else(docker_folder);
    ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name))
}

fn context_certificates() -> Option<PathBuf> {
    let context = bollard::context::current_context_name().filter(|_| variable("DOCKER_HOST").is_none())?;
    Some(docker_folder().join(format!("contexts/tls/{}/docker", Digest::of(context)))).filter(|folder| folder.is_dir())
}

fn docker_folder() -> PathBuf {
    let usual = || PathBuf::from(variable("HOME").unwrap_or_default()).join(".docker");
    variable("DOCKER_CONFIG").map_or_else(usual, PathBuf::from)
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
pub(crate) async fn build_turn(tag: &str, progress: Progress<'_>) -> Option<File> {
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
