//! The connection to the engine, made on first use, and what its errors mean.

use std::{error::Error as _, time::Duration};

use bollard::{API_DEFAULT_VERSION, errors::Error, models::SystemVersion, query_parameters::RemoveContainerOptions};
use tokio::{sync::OnceCell, time::timeout};

use super::host;
use crate::sandbox::SandboxError;

/// The time allowed for a question that a sound engine answers at once.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_SECONDS: u64 = 120;

pub struct Client {
    host: String,
    api: OnceCell<bollard::Docker>,
    version: OnceCell<SystemVersion>,
}

impl Client {
    pub fn new(host: &str) -> Result<Self, SandboxError> {
        if !["unix://", "tcp://", "http://", "https://"].iter().any(|scheme| host.starts_with(scheme)) {
            return Err(SandboxError::Refused(format!("the Docker host {host:?} must start with unix:// or tcp://")));
        }
        Ok(Self { host: host.to_owned(), api: OnceCell::new(), version: OnceCell::new() })
    }

    pub async fn api(&self) -> Result<&bollard::Docker, SandboxError> {
        let negotiate = || async {
            let (host, version) = (self.host.as_str(), API_DEFAULT_VERSION);
            let api = if host.starts_with("unix://") {
                bollard::Docker::connect_with_unix(host, REQUEST_SECONDS, version)
            } else if host.starts_with("https://") {
                let [key, certificate, ca] = host::engine_certificates();
                bollard::Docker::connect_with_ssl(host, &key, &certificate, &ca, REQUEST_SECONDS, version)
            } else {
                bollard::Docker::connect_with_http(host, REQUEST_SECONDS, version)
            };
            api?.negotiate_version().await
        };
        let api = promptly(self.api.get_or_try_init(negotiate)).await;
        api.map_err(|error| SandboxError::Unavailable(format!("{}: {}", self.host, explain(&error))))
    }

    /// Asked once, since the engine starts several programs to answer.
    pub async fn version(&self) -> Result<&SystemVersion, SandboxError> {
        self.version.get_or_try_init(|| async { Ok(promptly(self.api().await?.version()).await?) }).await
    }

    /// The connection for builds, pulls and commits, which may send no reply for a long time.
    pub async fn patient_api(&self) -> Result<bollard::Docker, SandboxError> {
        Ok(self.api().await?.clone().with_timeout(Duration::from_secs(3600)))
    }

    /// Removes a container and its anonymous volumes, and returns once it is gone.
    pub async fn remove(&self, container: &str) -> Result<(), SandboxError> {
        let api = self.api().await?;
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        let removal = async {
            loop {
                match api.remove_container(container, Some(options.clone())).await {
                    // Another removal is under way.
                    Err(error) if status(&error) == Some(409) => tokio::time::sleep(Duration::from_millis(50)).await,
                    Err(error) if status(&error) != Some(404) => return Err(error),
                    _ => return Ok(()),
                }
            }
        };
        Ok(timeout(3 * ANSWER_TIMEOUT, removal).await.unwrap_or(Err(Error::RequestTimeoutError))?)
    }
}

pub(crate) async fn promptly<T>(request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(ANSWER_TIMEOUT, request).await.unwrap_or(Err(Error::RequestTimeoutError))
}

/// The HTTP status, if the engine itself gave the error.
pub fn status(error: &Error) -> Option<u16> {
    match error {
        Error::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

fn explain(error: &Error) -> String {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    match (error, root) {
        (Error::DockerResponseServerError { message, .. } | Error::DockerStreamError { error: message }, _) => {
            message.clone()
        }
        (Error::RequestTimeoutError, _) => "it did not answer in time".to_owned(),
        (Error::SocketNotFoundError(_), _) => "there is no such socket; is Docker running?".to_owned(),
        (_, Some(root)) => root.to_string(),
        (_, None) => error.to_string(),
    }
}

impl From<Error> for SandboxError {
    fn from(error: Error) -> Self {
        match error {
            Error::DockerResponseServerError { status_code: 502..=504, .. } => Self::Unavailable(explain(&error)),
            Error::DockerResponseServerError { .. }
            | Error::DockerStreamError { .. }
            | Error::JsonDataError { .. }
            | Error::JsonSerdeError { .. } => Self::Failed(explain(&error)),
            _ => Self::Unavailable(explain(&error)),
        }
    }
}
