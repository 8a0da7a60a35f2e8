//! Ownership of containers: each is removed when its handle is dropped, off the caller's path.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bollard::{
    models::{ContainerCreateBody, ContainerSummaryStateEnum as State},
    query_parameters::{CreateContainerOptions, ListContainersOptions},
};
use chrono::Utc;
use tokio::sync::oneshot;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use super::client::{Client, promptly, status};
use crate::sandbox::SandboxError;

pub const INSTALLATION: &str = "proctor.installation";
pub const ATTEMPT: &str = "proctor.attempt";
/// In seconds since the Unix epoch.
pub const DEADLINE: &str = "proctor.deadline";
/// How long a stopped container is left for its owner, which may be another process, to ask how it ended.
const POSTMORTEM_SECONDS: i64 = 30;
/// A container that is still not started after this long has lost its owner.
const STARTING_SECONDS: i64 = 30;

/// A created container. Dropping this removes it.
pub struct Owned {
    pub id: String,
    _removal: DropGuard,
}

pub struct Containers {
    client: Arc<Client>,
    installation: String,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Containers {
    pub fn new(client: Arc<Client>, installation: &str) -> Self {
        Self { client, installation: installation.to_owned(), closing: Default::default(), tasks: Default::default() }
    }

    pub fn installation(&self) -> &str {
        &self.installation
    }

    pub async fn create(
        &self,
        mut body: ContainerCreateBody,
        attempt: &str,
        lifetime: Duration,
    ) -> Result<Owned, SandboxError> {
        let api = self.client.api().await?.clone();
        // Taken before the check, so that a shutdown either stops this creation or waits for it.
        let _pending = self.tasks.token();
        if self.closing.is_cancelled() {
            return Err(SandboxError::Unavailable("Proctor is shutting down".to_owned()));
        }
        let deadline = (Utc::now() + lifetime).timestamp().to_string();
        let labels = [(INSTALLATION, self.installation.as_str()), (ATTEMPT, attempt), (DEADLINE, &deadline)];
        body.labels.get_or_insert_default().extend(labels.map(|(key, value)| (key.to_owned(), value.to_owned())));

        let (image, released) = (body.image.clone().unwrap_or_default(), self.closing.child_token());
        let name = format!("proctor-{}", uuid::Uuid::new_v4().simple());
        let _removal = released.clone().drop_guard();
        let (client, (reply, created)) = (self.client.clone(), oneshot::channel());
        // One task both creates and removes, so a caller that is dropped mid-request leaves nothing behind.
        self.tasks.spawn(async move {
            let options = CreateContainerOptions { name: Some(name.clone()), ..Default::default() };
            let created = api.create_container(Some(options), body).await.map(|created| created.id);
            // The name may change, but it is all there is to go by when the reply was lost.
            let name = created.as_ref().map_or(name, String::clone);
            let _ = reply.send(created);
            released.cancelled().await;
            if let Err(error) = client.remove(&name).await {
                tracing::warn!(container = name, %error, "a container is left for the next sweep");
            }
        });
        match created.await.map_err(|_| SandboxError::Unavailable("Proctor is shutting down".to_owned()))? {
            Ok(id) => Ok(Owned { id, _removal }),
            Err(error) if status(&error) == Some(404) => Err(SandboxError::MissingImage(image)),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn sweep(&self) -> Result<usize, SandboxError> {
        let api = self.client.api().await?;
        let filters = HashMap::from([("label".to_owned(), vec![format!("{INSTALLATION}={}", self.installation)])]);
        let options = ListContainersOptions { all: true, filters: Some(filters), ..Default::default() };
        let (now, mut removed) = (Utc::now().timestamp(), 0);
        for container in promptly(api.list_containers(Some(options))).await? {
            let deadline = container.labels.as_ref().and_then(|labels| labels.get(DEADLINE)?.parse::<i64>().ok());
            let (Some(id), Some(deadline)) = (container.id, deadline) else { continue };
            let stopped = matches!(container.state, Some(State::EXITED | State::DEAD));
            let never_started = container.state == Some(State::CREATED)
                && container.created.is_some_and(|created| created + STARTING_SECONDS < now);
            if deadline < now || never_started || (stopped && self.is_abandoned(&id, now).await?) {
                self.client.remove(&id).await?;
                removed += 1;
            }
        }
        Ok(removed)
    }

    /// Removing a container before its owner has asked how it ended would turn a crash into an error.
    async fn is_abandoned(&self, id: &str, now: i64) -> Result<bool, SandboxError> {
        let state = match promptly(self.client.api().await?.inspect_container(id, None)).await {
            Err(error) if status(&error) == Some(404) => return Ok(false),
            found => found?.state.unwrap_or_default(),
        };
        let finished = state.finished_at.and_then(|at| chrono::DateTime::parse_from_rfc3339(&at).ok());
        let needs_no_postmortem = matches!(state.exit_code, Some(0 | crate::sandbox::protocol::CUT_OFF));
        Ok(needs_no_postmortem || finished.is_none_or(|at| at.timestamp() + POSTMORTEM_SECONDS < now))
    }

    pub async fn shutdown(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// Labels that keep a committed image from passing its builder's ownership on to containers made from it.
pub fn disowning_labels() -> HashMap<String, String> {
    [INSTALLATION, ATTEMPT, DEADLINE].map(|key| (key.to_owned(), String::new())).into()
}
