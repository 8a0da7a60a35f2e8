//! The typed HTTP client: a method for each route that commands use.

mod annotations;
mod audits;
mod coverage;
mod experiments;
mod gates;
mod repos;
mod runs;
mod seals;
mod transport;
mod verifying;
mod weekly;

use anyhow::{Context, Result};
use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};

use self::transport::{Call, Transport};
use super::terminal::input;
use crate::{
    app::wire::{
        NewPrincipal, NewRevocation, NewTaskToken, NewToken, NewTrial, Page, Paging, PrincipalView, Readiness,
        RevocationView, SealView, TaskTokenView, TaskView, TokenView, TrialFilter, TrialView, WhichVersion,
    },
    domain::{
        TokenId, Tree, TrialId,
        verdict::{SealState, TrialState},
    },
    formats::archive,
};

/// Short enough for progress to look alive, and for any proxy's patience.
const POLL: [(&str, u32); 1] = [("wait", 1)];
const LONG_POLL: [(&str, u32); 1] = [("wait", 20)];

pub struct Client(Transport);

impl Client {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        Transport::new(url, token).map(Self)
    }

    /// Asks once: not being ready is an answer.
    pub async fn readiness(&self) -> Result<Readiness> {
        self.0.get(&["readyz"]).probe().await
    }

    pub async fn principals(&self) -> Result<Vec<PrincipalView>> {
        self.list(&["v1", "principals"], &(), usize::MAX).await
    }

    pub async fn create_principal(&self, principal: &NewPrincipal) -> Result<PrincipalView> {
        self.0.post(&["v1", "principals"]).json(principal).reply().await
    }

    pub async fn tokens(&self) -> Result<Vec<TokenView>> {
        self.list(&["v1", "tokens"], &(), usize::MAX).await
    }

    pub async fn create_token(&self, token: &NewToken) -> Result<TokenView> {
        self.0.post(&["v1", "tokens"]).json(token).reply().await
    }

    pub async fn exchange_token(&self, task: &str, new: NewTaskToken) -> Result<TaskTokenView> {
        // A token whose reply was lost is known to nobody, and expires.
        self.0.post(&["v1", "tasks", task, "tokens"]).json(&new).repeatable().reply().await
    }

    pub async fn revoke_token(&self, id: TokenId) -> Result<TokenView> {
        self.0.delete(&["v1", "tokens", &id.to_string()]).reply().await
    }

    /// Uploads a task's folder as a tar.gz, and waits until it is sealed or refused.
    pub async fn seal(&self, folder: Bytes, on_step: impl Fn(&str)) -> Result<SealView> {
        // The same content gives the same version, so a second upload does no harm.
        let upload = self.0.post(&["v1", "tasks"]).query(&POLL).body("application/gzip", folder).repeatable();
        let mut seal: SealView = upload.reply().await?;
        while seal.state == SealState::Sealing {
            on_step(seal.progress.as_deref().unwrap_or("waiting for a worker"));
            seal = self.0.get(&["v1", "seals", &seal.seal.to_string()]).query(&POLL).reply().await?;
        }
        Ok(seal)
    }

    pub async fn tasks(&self) -> Result<Vec<TaskView>> {
        self.list(&["v1", "tasks"], &(), usize::MAX).await
    }

    pub async fn task(&self, id: &str, version: Option<i32>) -> Result<TaskView> {
        self.0.get(&["v1", "tasks", id]).query(&WhichVersion { version }).reply().await
    }

    pub async fn workspace(&self, task: &TaskView) -> Result<Tree> {
        let call = self.0.get(&["v1", "tasks", &task.id, "workspace"]).query(&[("version", task.version)]);
        archive::read(&call.bytes().await?, input::LIMIT).context("cannot read the task's workspace")
    }

    pub async fn revoke_task(&self, id: &str, revocation: &NewRevocation) -> Result<RevocationView> {
        self.0.post(&["v1", "tasks", id, "revocations"]).json(revocation).reply().await
    }

    /// Makes one trial, however often the request has to be sent.
    pub async fn submit(&self, trial: &NewTrial, wait: bool) -> Result<TrialView> {
        let call = self.0.post(&["v1", "trials"]).json(trial).idempotency_key();
        if wait { call.query(&POLL) } else { call }.reply().await
    }

    /// Waits until there is a verdict, or it is clear that none will be shown.
    pub async fn settled(&self, mut trial: TrialView, on_state: impl Fn(TrialState)) -> Result<TrialView> {
        while matches!(trial.state, TrialState::Queued | TrialState::Running) {
            on_state(trial.state);
            let wait = if trial.state == TrialState::Queued { POLL } else { LONG_POLL };
            let reply = self.trial_call(trial.id).query(&wait).reply().await;
            trial = reply.with_context(|| format!("trial {} is submitted, but its verdict is not known", trial.id))?;
        }
        Ok(trial)
    }

    /// Submits and waits, without a word.
    pub async fn grade(&self, trial: &NewTrial) -> Result<TrialView> {
        self.settled(self.submit(trial, true).await?, |_| ()).await
    }

    pub async fn trial(&self, id: TrialId) -> Result<TrialView> {
        self.trial_call(id).reply().await
    }

    pub async fn trials(&self, filter: &TrialFilter, most: usize) -> Result<Vec<TrialView>> {
        self.list(&["v1", "trials"], filter, most).await
    }

    pub async fn cancel(&self, id: TrialId) -> Result<TrialView> {
        self.0.post(&["v1", "trials", &id.to_string(), "cancel"]).reply().await
    }

    pub async fn log(&self, id: TrialId) -> Result<String> {
        let log = self.0.get(&["v1", "trials", &id.to_string(), "log"]).bytes().await?;
        Ok(String::from_utf8_lossy(&log).into_owned())
    }

    fn trial_call(&self, id: TrialId) -> Call<'_> {
        self.0.get(&["v1", "trials", &id.to_string()])
    }

    async fn list<T: DeserializeOwned>(&self, path: &[&str], filter: &impl Serialize, most: usize) -> Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let paging = Paging { cursor, limit: Some((most - items.len()).min(1000) as u32) };
            let page: Page<T> = self.0.get(path).query(filter).query(&paging).reply().await?;
            items.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() || items.len() >= most {
                return Ok(items);
            }
        }
    }
}
