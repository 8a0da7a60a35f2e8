//! A pod's way from its creation to a running supervisor.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::Api;

use super::client::{condition, dismissal, follow, has_ended, phase};
use crate::sandbox::SandboxError;

const SCHEDULING: Duration = Duration::from_secs(30);
/// This includes pulling the image.
const STARTING: Duration = Duration::from_secs(600);
pub const LONGEST: Duration = SCHEDULING.saturating_add(STARTING);

pub(crate) async fn running(api: &Api<Pod>, name: &str, image_id: &str) -> Result<(), SandboxError> {
    let deleted = || SandboxError::Failed("the pod was deleted while it started".to_owned());
    let has_node = |pod: &Pod| pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some());
    let pod = follow(api, name, SCHEDULING, has_node).await?.ok_or_else(deleted)?;
    if !has_node(&pod) {
        let why = condition(&pod, "PodScheduled", "False").unwrap_or("the scheduler has not looked at it");
        return Err(SandboxError::Unavailable(format!("no node takes the pod: {why}")));
    }
    let pod = follow(api, name, STARTING, |pod| outcome(pod, image_id).is_some()).await?.ok_or_else(deleted)?;
    outcome(&pod, image_id).unwrap_or_else(|| {
        Err(SandboxError::Unavailable(format!("the pod did not start; see `kubectl get events` for {name}")))
    })
}

/// None while it is still on its way.
fn outcome(pod: &Pod, image_id: &str) -> Option<Result<(), SandboxError>> {
    if let Some(why) = dismissal(pod) {
        return Some(Err(SandboxError::Unavailable(format!("the node turned the pod away: {why}"))));
    }
    let status = pod.status.as_ref()?;
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    if let Some(error) = containers.find_map(|container| trouble(container, image_id)) {
        return Some(Err(error));
    }
    if has_ended(pod) {
        return Some(Err(SandboxError::Failed("the pod ended before it was given a job".to_owned())));
    }
    (phase(pod) == "Running").then_some(Ok(()))
}

fn trouble(container: &ContainerStatus, image_id: &str) -> Option<SandboxError> {
    let state = container.state.as_ref()?;
    if let Some(end) = state.terminated.as_ref().filter(|end| end.exit_code != 0) {
        let why = end.message.as_deref().or(end.reason.as_deref()).unwrap_or_default();
        return Some(SandboxError::Failed(format!("the pod stopped at once with status {}: {why}", end.exit_code)));
    }
    let waiting = state.waiting.as_ref()?;
    let message = waiting.message.as_deref().unwrap_or_default();
    match waiting.reason.as_deref()? {
        // The kubelet's own limit on the rate of pulls, which it tries again.
        _ if message.contains("pull QPS exceeded") => None,
        // The worker has found the image in the registry, so only the registry's word says that it is gone.
        "ErrImagePull" | "ImagePullBackOff"
            if !["not found", "manifest unknown"].iter().any(|gone| message.contains(gone)) =>
        {
            Some(SandboxError::Unavailable(format!("a node cannot pull the task's image: {message}")))
        }
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" => {
            tracing::warn!(cause = message, "a node cannot pull a task's image");
            Some(SandboxError::MissingImage(image_id.to_owned()))
        }
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
            Some(SandboxError::Failed(format!("the pod's container cannot start: {message}")))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn of(status: Value) -> Option<Result<(), SandboxError>> {
        outcome(&serde_json::from_value(json!({"status": status})).unwrap(), "id")
    }

    #[test]
    fn a_start_that_fails_says_whether_waiting_may_cure_it() {
        let waiting = |reason, message| json!([{"state": {"waiting": {"reason": reason, "message": message}}}]);
        for list in ["containerStatuses", "initContainerStatuses"] {
            assert!(of(json!({list: waiting("PodInitializing", "")})).is_none());
            assert!(of(json!({list: waiting("ErrImagePull", "pull QPS exceeded")})).is_none());
            let unpulled = of(json!({list: waiting("ErrImagePull", "not found")}));
            assert!(matches!(unpulled, Some(Err(SandboxError::MissingImage(_)))));
            for (reason, fault) in [("ErrImagePull", "503 Service Unavailable"), ("ImagePullBackOff", "Back-off")] {
                assert!(matches!(of(json!({list: waiting(reason, fault)})), Some(Err(SandboxError::Unavailable(_)))));
            }
        }
        let full = of(json!({"phase": "Failed", "reason": "OutOfcpu"}));
        assert!(matches!(full, Some(Err(SandboxError::Unavailable(_)))));
        assert!(matches!(of(json!({"phase": "Running"})), Some(Ok(()))));
    }
}
