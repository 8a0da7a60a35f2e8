//! Containers that take one principal's trials one after another. `reuse.py` is what empties them in between.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{Container, PoolConfig, Sandbox, container::RunResult, pool::UNCLAIMED};
use crate::domain::{
    Tree,
    run::{ContainerSpec, Job},
};

/// A container's deadline is fixed when it starts, so it takes new trials only for this long, or the pool's idle time.
const MIN_LIFE: Duration = Duration::from_secs(600);
/// However small the pool, a few kinds of trial can take turns without removing each other's containers.
const MIN_WAITING: usize = 4;

/// The part of a pool that keeps a container for its principal's next trial.
#[derive(Clone)]
pub struct Reuse {
    engine: Arc<dyn Sandbox>,
    config: PoolConfig,
    /// From the least recently used.
    waiting: Arc<Mutex<Vec<Waiting>>>,
}

/// A container between two trials. Dropping this removes it.
pub struct Waiting {
    spec: ContainerSpec,
    /// `None` if the last trial left something behind.
    emptied: AbortOnDropHandle<Option<Container>>,
    retires: Instant,
    expires: Instant,
}

impl Reuse {
    pub fn new(engine: Arc<dyn Sandbox>, config: PoolConfig) -> Self {
        Self { engine, config, waiting: Arc::default() }
    }

    pub fn waiting(&self) -> MutexGuard<'_, Vec<Waiting>> {
        let (mut waiting, now) = (self.waiting.lock().expect("no holder panics"), Instant::now());
        waiting.retain(|one| one.expires > now);
        waiting
    }

    fn claim(&self, spec: &ContainerSpec) -> Option<Waiting> {
        let mut waiting = self.waiting();
        // One that is ready comes first, and then the latest, so that those which are not needed expire.
        let own = waiting.iter().enumerate().filter(|(_, one)| one.spec == *spec);
        let (at, _) = own.max_by_key(|(_, one)| one.emptied.is_finished())?;
        Some(waiting.remove(at))
    }

    fn keep(&self, mut container: Container, spec: ContainerSpec, retires: Instant) {
        let now = Instant::now();
        if container.trial_number() >= self.config.trials_per_container || retires <= now {
            return container.release();
        }
        let emptied = tokio::spawn(async move { container.next_trial().await.then_some(container) });
        let expires = retires.min(now + self.config.idle);
        let mut waiting = self.waiting();
        if waiting.len() >= MIN_WAITING.max(2 * self.config.size) {
            waiting.remove(0);
        }
        waiting.push(Waiting { spec, emptied: AbortOnDropHandle::new(emptied), retires, expires });
    }

    /// The container is kept only if it is released, which it never is after a time-out or out-of-memory.
    pub async fn run(
        &self,
        spec: &ContainerSpec,
        workspace: Option<&Arc<Tree>>,
        job: &Job,
        attempt: &str,
    ) -> RunResult {
        let to_keep = |(output, container): (_, Container), retires| {
            let (this, spec) = (self.clone(), spec.clone());
            (output, container.on_release(move |container| this.keep(container, spec, retires)))
        };
        while let Some(Waiting { emptied, retires, .. }) = self.claim(spec) {
            let Ok(Some(container)) = emptied.await else { continue };
            match container.lay_and_run(workspace, job, attempt).await {
                Ok(ran) => return Ok(to_keep(ran, retires)),
                Err(error) => tracing::debug!(%error, "a reused container failed, so a new one takes its job"),
            }
            // Whatever ended this one while it waited, such as a restart of the engine, has ended the others too.
            self.waiting().retain(|one| one.spec != *spec);
        }
        let life = self.config.idle.max(MIN_LIFE);
        let retires = Instant::now() + life;
        let container = self.engine.start(spec, UNCLAIMED, life).await?;
        Ok(to_keep(container.lay_and_run(workspace, job, attempt).await?, retires))
    }
}
