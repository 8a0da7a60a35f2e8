//! Ownership of pods: each is deleted when its handle is dropped, off the caller's path.

use std::time::Duration;

use chrono::Utc;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Error, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams},
};
use serde_json::json;
use tokio::sync::oneshot;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use super::{
    client::{follow, has_ended, is_gone, is_over_quota, promptly, termination},
    postmortem::SETTLING,
};
use crate::{
    domain::Digest,
    sandbox::{
        SandboxError,
        docker::{ATTEMPT, DEADLINE, INSTALLATION},
        protocol::CUT_OFF,
    },
};

/// A pod that takes longer than this to go is on a node that is out of reach.
const LEAVING: Duration = Duration::from_secs(15);

/// A created pod. Dropping this deletes it.
pub struct Owned {
    pub name: String,
    _removal: DropGuard,
}

pub struct Pods {
    pub api: Api<Pod>,
    installation: String,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Pods {
    pub fn new(api: Api<Pod>, installation: &str) -> Self {
        Self { api, installation: label(installation), closing: Default::default(), tasks: Default::default() }
    }

    fn labelled(&self, mut pod: Pod, attempt: &str, lifetime: Duration) -> Pod {
        let deadline = (Utc::now() + lifetime).timestamp().to_string();
        let labels = [(INSTALLATION, self.installation.clone()), (ATTEMPT, label(attempt)), (DEADLINE, deadline)];
        pod.labels_mut().extend(labels.map(|(key, value)| (key.to_owned(), value)));
        pod.metadata.name = Some(format!("proctor-{}", uuid::Uuid::new_v4().simple()));
        pod
    }

    /// Asks whether such a pod would be admitted, once the quota has room for it.
    pub async fn rehearse(&self, pod: Pod) -> Result<(), SandboxError> {
        let (pod, dry_run) =
            (self.labelled(pod, "check", Duration::ZERO), PostParams { dry_run: true, field_manager: None });
        match promptly(self.api.create(&dry_run, &pod)).await {
            Err(error) if !is_over_quota(&error) => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub async fn create(&self, pod: Pod, attempt: &str, lifetime: Duration) -> Result<Owned, SandboxError> {
        let closing = || SandboxError::Unavailable("Proctor is shutting down".to_owned());
        // Taken before the check, so that a shutdown either stops this creation or waits for it.
        let _pending = self.tasks.token();
        if self.closing.is_cancelled() {
            return Err(closing());
        }
        let (pod, released) = (self.labelled(pod, attempt, lifetime), self.closing.child_token());
        let owned = Owned { name: pod.name_any(), _removal: released.clone().drop_guard() };
        let (api, (reply, created)) = (self.api.clone(), oneshot::channel());
        // One task both creates and deletes, so a caller that is dropped mid-request leaves nothing behind.
        self.tasks.spawn(async move {
            let _ = reply.send(promptly(create(&api, &pod)).await);
            released.cancelled().await;
            if let Err(error) = remove(&api, &pod.name_any()).await {
                tracing::warn!(pod = pod.name_any(), %error, "a pod is left for the next sweep");
            }
        });
        created.await.map_err(|_| closing())??;
        Ok(owned)
    }

    pub async fn sweep(&self) -> Result<usize, SandboxError> {
        let own = ListParams::default().labels(&format!("{INSTALLATION}={}", self.installation));
        let (now, mut removed) = (Utc::now().timestamp(), 0);
        for pod in promptly(self.api.list(&own)).await?.items {
            let Some(deadline) = pod.labels().get(DEADLINE).and_then(|at| at.parse::<i64>().ok()) else { continue };
            if deadline < now || is_abandoned(&pod, now) {
                delete(&self.api, &pod.name_any(), 0).await?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    pub async fn shutdown(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// Pods that are made at once race to update their quota's count, and the loser is told to try again.
async fn create(api: &Api<Pod>, pod: &Pod) -> Result<(), Error> {
    loop {
        match api.create(&PostParams::default(), pod).await {
            Err(Error::Api(status)) if status.is_conflict() => {
                tokio::time::sleep(Duration::from_millis(rand::random_range(10..100))).await;
            }
            created => return created.map(drop),
        }
    }
}

/// Gives a pod from the pool the attempt that claimed it.
pub(crate) async fn assign(api: &Api<Pod>, name: &str, attempt: &str) -> Result<(), Error> {
    let patch = Patch::Merge(json!({"metadata": {"labels": {ATTEMPT: label(attempt)}}}));
    api.patch(name, &PatchParams::default(), &patch).await.map(drop)
}

/// Deleting a pod before its owner has asked how it ended would turn a crash into an error.
fn is_abandoned(pod: &Pod, now: i64) -> bool {
    let Some(end) = termination(pod).filter(|_| has_ended(pod)) else { return false };
    let long_ago = end.finished_at.as_ref().is_some_and(|at| at.0.as_second() + 2 * (SETTLING.as_secs() as i64) < now);
    long_ago || matches!(i64::from(end.exit_code), 0 | CUT_OFF)
}

/// Lets the node stop the pod first, so that the scheduler does not give its room away while it is in use.
async fn remove(api: &Api<Pod>, name: &str) -> Result<(), Error> {
    delete(api, name, 1).await?;
    match follow(api, name, LEAVING, |_| false).await? {
        Some(_) => delete(api, name, 0).await,
        None => Ok(()),
    }
}

async fn delete(api: &Api<Pod>, name: &str, grace_seconds: u32) -> Result<(), Error> {
    match promptly(api.delete(name, &DeleteParams::default().grace_period(grace_seconds))).await {
        Err(error) if !is_gone(&error) => Err(error),
        _ => Ok(()),
    }
}

/// The text if a label can hold it, or else its hash.
fn label(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    let fits = text.len() < 64 && text.starts_with(is_plain) && text.ends_with(is_plain);
    match fits && text.chars().all(|letter| is_plain(letter) || "-_.".contains(letter)) {
        true => text.to_owned(),
        false => format!("{:.32}", Digest::of(text)),
    }
}
