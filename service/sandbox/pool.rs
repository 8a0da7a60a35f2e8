//! Started containers, kept ready for the kinds of run that are being asked for.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use async_trait::async_trait;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Container, Engine, Sandbox, SandboxError, container::RunResult, reuse::Reuse};
use crate::domain::{
    Digest, Tree,
    run::{ContainerSpec, Job},
};

/// The attempt of a container that has none yet.
pub(super) const UNCLAIMED: &str = "pool";
/// Starting a container takes CPU from the run that it replaces, so that waits until the run is over and recorded, or
/// for this long. After a run that found no container ready, it waits less.
const PATIENCE: Duration = Duration::from_secs(6);
const PATIENCE_IF_SHORT: Duration = Duration::from_millis(200);
const RECORDING: Duration = Duration::from_millis(25);
const MAX_SHELVES: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct PoolConfig {
    /// The most containers that wait at once, of all kinds.
    pub size: usize,
    /// How long one waits for a job before it is removed.
    pub idle: Duration,
    /// The most trials that one container takes, if their spec allows more than one.
    pub trials_per_container: u32,
}

/// A sandbox that runs jobs in containers which it started ahead of time.
#[derive(Clone)]
pub struct Pool {
    engine: Arc<dyn Sandbox>,
    config: PoolConfig,
    /// From the least recently used.
    shelves: Arc<Mutex<Vec<Shelf>>>,
    reuse: Reuse,
}

/// What a waiting container is good for.
#[derive(Clone, PartialEq)]
struct Kind {
    spec: ContainerSpec,
    /// The workspace that it has in place. Another task's trial must not see that.
    workspace: Option<Digest>,
}

struct Shelf {
    kind: Kind,
    /// None at a kind's first run, one more for each that has to wait, and one fewer for each container that expires.
    wanted: usize,
    slots: VecDeque<Slot>,
}

/// A container that is ready or starting. Dropping this removes it.
struct Slot {
    container: AbortOnDropHandle<Result<Container, SandboxError>>,
    expires: Instant,
}

impl Slot {
    fn is_ready(&self) -> bool {
        self.container.is_finished()
    }
}

impl Pool {
    pub fn new(engine: Arc<dyn Sandbox>, config: PoolConfig) -> Self {
        Self { reuse: Reuse::new(engine.clone(), config), engine, config, shelves: Arc::default() }
    }

    fn shelves(&self) -> MutexGuard<'_, Vec<Shelf>> {
        let (mut shelves, now) = (self.shelves.lock().expect("no holder panics"), Instant::now());
        for shelf in shelves.iter_mut() {
            while shelf.slots.pop_front_if(|slot| slot.expires <= now).is_some() {
                shelf.wanted = shelf.wanted.saturating_sub(1);
            }
        }
        shelves
    }

    /// Gives a container for the job, and the kind to replace it with. Laying a workspace ahead pays only while its
    /// task is among the last few. Otherwise all the tasks of an image are best served by empty containers.
    fn claim_for(&self, spec: &ContainerSpec, workspace: Option<&Arc<Tree>>) -> (Option<Slot>, Kind) {
        let empty = Kind { spec: spec.clone(), workspace: None };
        let Some(workspace) = workspace else { return (self.claim(&empty), empty) };
        let laid = Kind { spec: spec.clone(), workspace: Some(workspace.digest()) };
        let is_laid = |shelf: &&Shelf| shelf.kind.workspace.is_some();
        let is_recent =
            self.shelves().iter().rev().filter(is_laid).take(self.config.size).any(|shelf| shelf.kind == laid);
        (self.claim(&laid).or_else(|| self.claim(&empty)), if is_recent { laid } else { empty })
    }

    fn claim(&self, kind: &Kind) -> Option<Slot> {
        let mut shelves = self.shelves();
        let Some(at) = shelves.iter().position(|shelf| shelf.kind == *kind) else {
            if shelves.len() == MAX_SHELVES {
                shelves.remove(0);
            }
            shelves.push(Shelf { kind: kind.clone(), wanted: 0, slots: VecDeque::new() });
            return None;
        };
        let mut shelf = shelves.remove(at);
        let slot = shelf.slots.pop_front();
        if !slot.as_ref().is_some_and(Slot::is_ready) {
            shelf.wanted = (shelf.wanted + 1).min(self.config.size);
        }
        shelves.push(shelf);
        slot
    }

    fn restock(&self, kind: &Kind, workspace: Option<Arc<Tree>>) {
        let mut shelves = self.shelves();
        let Some(at) = shelves.iter().position(|shelf| shelf.kind == *kind) else { return };
        // One for the container that was claimed and at most one to grow by, so that a burst starts no crowd.
        for is_growth in [false, true] {
            // When containers are claimed as fast as they start, more at once only slow each other down.
            let starting = shelves[at].slots.iter().filter(|slot| !slot.is_ready()).count();
            if is_growth && starting >= self.config.size.div_ceil(2) {
                return;
            }
            if shelves[at].slots.len() >= shelves[at].wanted || !self.make_room(&mut shelves, at) {
                return;
            }
            let (engine, spec, idle) = (self.engine.clone(), kind.spec.clone(), self.config.idle);
            let workspace = kind.workspace.and(workspace.clone());
            let container = tokio::spawn(async move {
                let mut container = engine.start(&spec, UNCLAIMED, idle).await?;
                if let Some(workspace) = workspace {
                    container.lay(&workspace).await;
                }
                Ok(container)
            });
            let slot = Slot { container: AbortOnDropHandle::new(container), expires: Instant::now() + idle };
            shelves[at].slots.push_back(slot);
        }
    }

    /// A full pool gives up a container of a kind that has more, or that has gone unused the longest. Kinds that take
    /// turns would otherwise keep removing each other's. One that differs only in its workspace gives way to a kind that has no container.
    fn make_room(&self, shelves: &mut [Shelf], at: usize) -> bool {
        if shelves.iter().map(|shelf| shelf.slots.len()).sum::<usize>() < self.config.size {
            return true;
        }
        let (held, stale) = (shelves[at].slots.len(), Instant::now() + self.config.idle / 2);
        let spec = shelves[at].kind.spec.clone();
        let can_spare = |shelf: &&mut Shelf| {
            let gives_way = held == 0 && shelf.kind.spec == spec;
            shelf.slots.len() > held + 1 || shelf.slots.front().is_some_and(|slot| gives_way || slot.expires < stale)
        };
        let Some(donor) = shelves[..at].iter_mut().find(can_spare) else { return false };
        donor.slots.pop_front();
        donor.wanted = donor.slots.len();
        true
    }

    fn forget(&self, spec: &ContainerSpec) {
        self.shelves().retain(|shelf| shelf.kind.spec != *spec);
    }

    fn clear(&self) {
        self.shelves().clear();
        self.reuse.waiting().clear();
    }

    async fn run_and_restock(
        &self,
        spec: &ContainerSpec,
        workspace: Option<&Arc<Tree>>,
        job: &Job,
        attempt: &str,
    ) -> RunResult {
        let (slot, kind) = self.claim_for(spec, workspace);
        let patience = if slot.as_ref().is_some_and(Slot::is_ready) { PATIENCE } else { PATIENCE_IF_SHORT };
        let (pool, files, (in_use, over)) = (self.clone(), workspace.cloned(), oneshot::channel::<()>());
        tokio::spawn(async move {
            tokio::time::timeout(patience, over).await.ok();
            sleep(RECORDING).await;
            pool.restock(&kind, files);
        });
        let (output, container) = self.run_in(slot, spec, workspace, job, attempt).await?;
        let release = |container: Container| {
            drop(in_use);
            container.release();
        };
        Ok((output, container.on_release(release)))
    }

    async fn run_in(
        &self,
        slot: Option<Slot>,
        spec: &ContainerSpec,
        workspace: Option<&Arc<Tree>>,
        job: &Job,
        attempt: &str,
    ) -> RunResult {
        if let Some(slot) = slot {
            let started = slot.container.await.unwrap_or_else(|error| Err(SandboxError::Failed(error.to_string())));
            match async { started?.lay_and_run(workspace, job, attempt).await }.await {
                Ok(done) => return Ok(done),
                // Whatever ended this one while it waited, such as a restart of the engine, has ended the others too.
                Err(error) => tracing::debug!(%error, "a pooled container failed, so a new one takes its job"),
            }
            self.forget(spec);
        }
        self.engine.run_first(spec, workspace, job, attempt).await
    }
}

#[async_trait]
impl Sandbox for Pool {
    async fn check(&self) -> Result<Engine, SandboxError> {
        self.engine.check().await
    }

    async fn start(&self, spec: &ContainerSpec, attempt: &str, idle: Duration) -> Result<Container, SandboxError> {
        self.engine.start(spec, attempt, idle).await
    }

    async fn run_first(
        &self,
        spec: &ContainerSpec,
        workspace: Option<&Arc<Tree>>,
        job: &Job,
        attempt: &str,
    ) -> RunResult {
        let ran = match spec.reused_by {
            Some(_) => self.reuse.run(spec, workspace, job, attempt).await,
            None => self.run_and_restock(spec, workspace, job, attempt).await,
        };
        ran.inspect_err(|error| match error {
            // The containers that wait, of any kind, may hold the very room that this job lacks.
            SandboxError::Unavailable(_) => self.clear(),
            _ => self.forget(spec),
        })
    }

    async fn sweep(&self) -> Result<usize, SandboxError> {
        drop(self.shelves());
        drop(self.reuse.waiting());
        self.engine.sweep().await
    }

    async fn shutdown(&self) {
        self.clear();
        self.engine.shutdown().await;
    }
}
