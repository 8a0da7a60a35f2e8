//! Whose doing it was when a supervisor did not report an ending.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;

use super::client::{condition, dismissal, follow, has_ended, termination};
use crate::{
    domain::run::Ending,
    sandbox::{
        SandboxError,
        protocol::{Break, CUT_OFF, Unfinished},
    },
};

/// A lost node's pods seem to run until the cluster misses the node, which by default takes 50 seconds.
pub const SETTLING: Duration = Duration::from_secs(75);
/// The exit status after SIGKILL.
const KILLED: i64 = 137;
/// How the kubelet words an eviction for going over the pod's own limits, which a job can bring about.
const OVER_ITS_LIMIT: [&str; 3] =
    ["Usage of EmptyDir volume", "ephemeral local storage usage exceeds", "exceeded its local ephemeral storage limit"];

/// `said` is what the supervisor wrote to its standard error.
pub(crate) async fn ending(api: &Api<Pod>, name: &str, run: &Unfinished, said: &str) -> Result<Ending, SandboxError> {
    let pod = follow(api, name, SETTLING, |pod| has_ended(pod) || pod.metadata.deletion_timestamp.is_some()).await?;
    blame(pod.as_ref(), run.started, matches!(run.cause, Break::Silent))
        .map_err(|what| SandboxError::Failed(format!("the pod {what}: {}\n{said}", run.cause).trim().to_owned()))
}

/// What happened to a pod through no fault of its job.
#[derive(Debug, thiserror::Error)]
enum PodFailure {
    #[error("was deleted from outside")]
    Deleted,
    #[error("was ended by the cluster ({0})")]
    Dismissed(String),
    #[error("was evicted ({0})")]
    Evicted(String),
    #[error("or its node is out of reach")]
    Unreachable,
    #[error("lost its connection")]
    Disconnected,
    #[error("was lost by its node")]
    Lost,
    #[error("stopped before its job began")]
    NeverStarted,
}

fn blame(pod: Option<&Pod>, started: bool, silent: bool) -> Result<Ending, PodFailure> {
    let pod = pod.ok_or(PodFailure::Deleted)?;
    match dismissal(pod) {
        Some(why) if started && OVER_ITS_LIMIT.iter().any(|words| why.contains(words)) => return Ok(Ending::Lost),
        Some(why) => return Err(PodFailure::Dismissed(why)),
        None => {}
    }
    if let Some(why) = condition(pod, "DisruptionTarget", "True") {
        return Err(PodFailure::Evicted(why.to_owned()));
    }
    if pod.metadata.deletion_timestamp.is_some() {
        return Err(PodFailure::Deleted);
    }
    let Some(end) = termination(pod) else {
        // A supervisor that is cut off exits by itself, so one that is still there has been starved by its job.
        let starved = silent && started && condition(pod, "Ready", "True").is_some();
        return if starved { Ok(Ending::Timeout) } else { Err(PodFailure::Unreachable) };
    };
    match (i64::from(end.exit_code), end.reason.as_deref()) {
        // A runtime gives this reason if any process was killed, even when the supervisor lived on.
        (0 | CUT_OFF, _) => Err(PodFailure::Disconnected),
        (_, Some("OOMKilled")) => Ok(Ending::OutOfMemory),
        (_, Some("Unknown" | "ContainerStatusUnknown")) => Err(PodFailure::Lost),
        _ if !started => Err(PodFailure::NeverStarted),
        // On cgroup v2 the kernel kills all of a container at its limit, and containerd may miss the reason.
        (KILLED, _) => Ok(Ending::OutOfMemory),
        _ => Ok(Ending::Lost),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_what_a_job_cannot_cause_is_an_error() {
        let ended = |code, reason| json!([{"state": {"terminated": {"exitCode": code, "reason": reason}}}]);
        let holds = |kind, value| json!([{"type": kind, "status": value}]);
        let killed = ended(137, "Error");
        let evicted = |why| json!({"reason": "Evicted", "message": why, "containerStatuses": killed});
        let cases: [(Value, Option<Ending>); 11] = [
            (json!({"containerStatuses": killed}), Some(Ending::OutOfMemory)),
            (json!({"containerStatuses": ended(1, "Error")}), Some(Ending::Lost)),
            (json!({"containerStatuses": ended(137, "OOMKilled")}), Some(Ending::OutOfMemory)),
            (json!({"containerStatuses": ended(75, "Error")}), None),
            (json!({"containerStatuses": ended(255, "Unknown")}), None),
            (json!({"containerStatuses": killed, "conditions": holds("DisruptionTarget", "True")}), None),
            (evicted("The node was low on resource: memory."), None),
            (evicted("Usage of EmptyDir volume \"tmp\" exceeds the limit \"8Mi\"."), Some(Ending::Lost)),
            (evicted("Container trial exceeded its local ephemeral storage limit \"1Mi\"."), Some(Ending::Lost)),
            (json!({"conditions": holds("Ready", "True")}), Some(Ending::Timeout)),
            (json!({"conditions": holds("Ready", "False")}), None),
        ];
        for (status, expected) in cases {
            let pod: Pod = serde_json::from_value(json!({"status": status})).unwrap();
            assert_eq!(blame(Some(&pod), true, true).ok(), expected, "{status}");
        }
        assert!(blame(None, true, false).is_err());
    }
}
