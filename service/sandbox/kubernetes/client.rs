//! Requests to the API server, and what their errors mean.

use std::{error::Error as _, pin::pin, time::Duration};

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, Pod};
use kube::{
    Api, Error,
    api::{WatchEvent, WatchParams},
};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::sandbox::SandboxError;

/// The time allowed for a question that a sound cluster answers at once.
const PROMPT: Duration = Duration::from_secs(20);
const BETWEEN_WATCHES: Duration = Duration::from_millis(250);

pub(crate) async fn promptly<T>(request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(PROMPT, request).await.unwrap_or_else(|_| Err(Error::Service("it did not answer in time".into())))
}

/// The pod once it is `settled` or patience has run out, or none if it is gone.
pub(crate) async fn follow(
    api: &Api<Pod>,
    name: &str,
    patience: Duration,
    settled: impl Fn(&Pod) -> bool,
) -> Result<Option<Pod>, Error> {
    let (deadline, only) = (Instant::now() + patience, WatchParams::default().fields(&format!("metadata.name={name}")));
    loop {
        let Some(pod) = promptly(api.get_opt(name)).await? else { return Ok(None) };
        if settled(&pod) || Instant::now() >= deadline {
            return Ok(Some(pod));
        }
        let version = pod.metadata.resource_version.unwrap_or_default();
        let mut events = pin!(promptly(api.watch(&only, &version)).await?);
        // A watch may end or fail at any time, and the next look says what it missed.
        while let Ok(Some(Ok(event))) = timeout_at(deadline, events.next()).await {
            match event {
                WatchEvent::Deleted(_) => return Ok(None),
                WatchEvent::Modified(pod) if settled(&pod) => return Ok(Some(pod)),
                _ => {}
            }
        }
        sleep(BETWEEN_WATCHES).await;
    }
}

pub fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending")
}

pub fn has_ended(pod: &Pod) -> bool {
    matches!(phase(pod), "Succeeded" | "Failed")
}

/// The message of that condition, if it has that value.
pub fn condition<'a>(pod: &'a Pod, kind: &str, value: &str) -> Option<&'a str> {
    let mut conditions = pod.status.as_ref()?.conditions.as_ref()?.iter();
    let found = conditions.find(|condition| condition.type_ == kind && condition.status == value)?;
    Some(found.message.as_deref().unwrap_or_default())
}

/// How the supervisor's container ended, if it has.
pub fn termination(pod: &Pod) -> Option<&ContainerStateTerminated> {
    pod.status.as_ref()?.container_statuses.as_ref()?.first()?.state.as_ref()?.terminated.as_ref()
}

/// Why the cluster itself ended the pod or turned it away from its node, if it did.
pub fn dismissal(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref()?;
    Some(format!("{}: {}", status.reason.as_ref()?, status.message.as_deref().unwrap_or_default()))
}

pub fn is_gone(error: &Error) -> bool {
    matches!(error, Error::Api(status) if status.code == 404)
}

pub fn is_over_quota(error: &Error) -> bool {
    matches!(error, Error::Api(status) if status.code == 403 && status.message.contains("exceeded quota"))
}

impl From<Error> for SandboxError {
    fn from(error: Error) -> Self {
        let Error::Api(status) = &error else {
            let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
            let cause = root.map_or_else(|| error.to_string(), ToString::to_string);
            return Self::Unavailable(format!("the Kubernetes API server: {cause}"));
        };
        let message = status.message.clone();
        match status.code {
            403 if message.contains("violates PodSecurity") => Self::Refused(format!(
                "{message}; `separate` isolation needs a namespace that enforces no more than the baseline profile"
            )),
            403 if message.contains("usage per") => {
                Self::Refused(format!("the task's limits are not allowed: {message}"))
            }
            400 | 422 => Self::Failed(message),
            // A full quota, a missing right or namespace, or a server in trouble: none is the job's doing.
            _ => Self::Unavailable(message),
        }
    }
}
