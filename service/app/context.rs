//! The running application, and who is calling it.

use std::{sync::Arc, time::Instant};

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    Fault, Result, Share, Signer,
    ops::{metrics::Metrics, settings::Settings, traffic::Traffic},
    tasks::workspaces::WorkspaceCache,
    waiting::Waiters,
    wire::Readiness,
};
use crate::{
    domain::{Digest, Role},
    store::{Liveness, Pool, Principal, Signals, Store},
};

#[derive(Clone)]
pub struct App {
    pub(super) store: Store,
    pub(super) liveness: Liveness,
    pub(super) waiters: Arc<Waiters>,
    pub(super) signer: Arc<Signer>,
    pub(super) workspaces: Arc<WorkspaceCache>,
    /// When the last probe of readiness began, and what it found.
    pub(super) last_probe: Arc<Mutex<Option<(Instant, Readiness)>>>,
    pub settings: Arc<Settings>,
    pub traffic: Arc<Traffic>,
    pub metrics: Arc<Metrics>,
    /// Ends every wait, so that the server can stop.
    pub(super) stopping: CancellationToken,
}

impl App {
    pub fn new(
        store: Store,
        signals: Signals,
        signer: Signer,
        settings: Settings,
        stopping: CancellationToken,
    ) -> Self {
        let store = store.using(Pool::Requests);
        Self {
            liveness: store.liveness(),
            waiters: Waiters::start(store.clone(), &signals, stopping.clone()),
            store,
            signer: Arc::new(signer),
            workspaces: Arc::default(),
            last_probe: Arc::default(),
            traffic: Arc::new(Traffic::new(&settings.clients)),
            settings: Arc::new(settings),
            metrics: Arc::default(),
            stopping,
        }
    }

    /// The store through which the current request moves its body or its files.
    pub(super) fn bulk_store(&self) -> Store {
        self.store.using(if Share::current().is_transferring() { Pool::Transfers } else { Pool::Requests })
    }
}

/// An authenticated principal.
#[derive(Clone, Debug)]
pub struct Caller {
    pub(super) principal: Principal,
    /// The one task that a task token opens.
    pub(super) task: Option<String>,
    /// The hash of the token or the session that it showed.
    pub(super) credential: Digest,
}

impl Caller {
    pub fn name(&self) -> &str {
        &self.principal.name
    }

    pub(super) fn may_open(&self, task: &str) -> bool {
        self.task.as_deref().is_none_or(|own| own == task)
    }

    /// Refuses a token for another task, whether or not this one exists.
    pub(super) fn require_task(&self, task: &str) -> Result<()> {
        if self.may_open(task) { Ok(()) } else { self.require_full_token().map_err(|error| error.at("task")) }
    }

    /// Refuses a task token.
    pub fn require_full_token(&self) -> Result<()> {
        match &self.task {
            Some(task) => {
                Err(Fault::Forbidden.because(format!("this token opens only the task {task} and its trials")))
            }
            None => Ok(()),
        }
    }

    pub fn is_agent(&self) -> bool {
        self.principal.roles.contains(&Role::Agent)
    }

    /// Whether it may read hidden material.
    pub fn is_staff(&self) -> bool {
        self.acts_as(Role::Author) || self.acts_as(Role::Reviewer)
    }

    /// An admin may do all that authors and reviewers do.
    pub fn acts_as(&self, role: Role) -> bool {
        let roles = &self.principal.roles;
        roles.contains(&role) || (!role.stands_alone() && roles.contains(&Role::Admin))
    }

    /// Refuses a caller who would be judging their own work.
    pub fn require_other_than(&self, agent: &str) -> Result<()> {
        if self.name() == agent {
            return Err(Fault::Forbidden.because(format!("this is {agent}'s own work; another reviewer must judge it")));
        }
        Ok(())
    }

    /// Refuses a caller who has none of the roles.
    pub fn require(&self, roles: &[Role]) -> Result<()> {
        if roles.iter().any(|role| self.acts_as(*role)) {
            return Ok(());
        }
        let needed = roles.iter().map(|role| role.as_str()).collect::<Vec<_>>().join(" or ");
        Err(Fault::Forbidden.because(format!("this needs the {needed} role, which {} does not have", self.name())))
    }
}
