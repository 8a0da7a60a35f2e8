//! Sealing, reading and revoking tasks.

pub(super) mod audits;
mod seals;
pub(super) mod workspaces;

use std::io::{Read, Seek};

use chrono::Utc;

use super::{
    App, Caller, Fault, Result, Share,
    error::check_text,
    json_limits, redact,
    wire::{NewRevocation, Page, Paging, RevocationView, SealView, TaskView, Wait},
};
use crate::{
    domain::{
        Digest, Role, SealId, Tree,
        task::{self, Manifest, Task, Verifier},
        text,
        verdict::SealState,
    },
    formats::archive::{self, ArchiveError},
    store::{Revocation, TaskVersion},
    verifier::{self, answer::KEY_FILE},
};

impl App {
    /// Starts sealing the task folder in `upload`, an archive.
    pub async fn seal(
        &self,
        caller: &Caller,
        upload: impl Read + Seek + Send + 'static,
        wait: Wait,
    ) -> Result<SealView> {
        caller.require(&[Role::Author])?;
        wait.deadline()?;
        let limit = self.settings.task_limit();
        let folder = match Share::blocking(move || archive::read_from(upload, limit)).await? {
            Ok(upload) => task::tidied(upload),
            Err(ArchiveError::TooLarge(cause)) => return Err(Fault::TooLarge.because(cause)),
            Err(ArchiveError::Invalid(cause)) => {
                return Err(Fault::Malformed.because(format!("send a tar.gz of the task's folder: {cause}")));
            }
        };
        let id = Manifest::id_in_folder(&folder);
        let seal = match self.checked(folder).await? {
            Ok((manifest, listing)) => self.store.queue_seal(caller.name(), &manifest, listing).await?,
            Err(problems) => self.store.refuse_seal(caller.name(), id.as_deref(), &problems).await?,
        };
        self.seal_status(caller, seal, wait).await
    }

    /// Lays a folder over its base and stores it, or lists its problems.
    async fn checked(&self, mut folder: Tree) -> Result<std::result::Result<(Manifest, Digest), Vec<String>>> {
        let mut manifest = match Manifest::in_folder(&folder) {
            Ok(manifest) => manifest,
            Err(problem) => return Ok(Err(vec![problem.into()])),
        };
        if let Ok(Some((id, version))) = manifest.base() {
            let base = self.store.task_version(id, Some(version)).await?.filter(|base| base.revocation.is_none());
            let Some(TaskVersion { sealed: base, .. }) = base else {
                return Ok(Err(vec![format!("`base` names {id}@{version}, which is not sealed or is revoked")]));
            };
            folder = task::over_base(self.bulk_store().tree(base.folder, |_| true, |_| None).await?, &folder);
            manifest.sandbox.inherit(&base.manifest.sandbox);
        }
        let (task, folder) =
            Share::blocking(move || (verifier::checked_task(manifest, &folder).and_then(answerable), folder)).await?;
        Ok(match task {
            Ok(task) => Ok((task.manifest, self.bulk_store().put_tree(&folder).await?)),
            Err(problems) => Err(problems),
        })
    }

    pub async fn seal_status(&self, caller: &Caller, id: SealId, wait: Wait) -> Result<SealView> {
        caller.require(&[Role::Author])?;
        let read = || async {
            self.store.seal(id).await?.ok_or_else(|| Fault::NotFound.because(format!("no seal has the id {id}")))
        };
        let mut seal = self.wait_for(id.job(), wait.deadline()?, read, |seal| seal.state != SealState::Sealing).await?;
        if let (Some(task), Some(version)) = (&seal.task, seal.version) {
            if seal.author != caller.name() {
                self.store.log_task_read(caller.name(), task, version).await?;
            }
            if let Some(current) =
                self.store.task_version(task, None).await?.filter(|current| current.version > version)
            {
                seal.notes
                    .push(format!("agents get version {}, which is newer; revoke it to go back", current.version));
            }
        }
        Ok(SealView {
            id: seal.task,
            version: seal.version,
            state: seal.state,
            problems: seal.problems,
            notes: seal.notes,
            seal: seal.id,
            progress: seal.progress,
            isolation: seal.isolation,
            required: seal.required,
            unproven: seal.unproven.unwrap_or_default(),
        })
    }

    pub async fn tasks(&self, caller: &Caller, paging: &Paging) -> Result<Page<TaskView>> {
        let after = paging.position::<String>()?;
        let rows = match &caller.task {
            Some(own) => {
                self.store.task_version(own, None).await?.into_iter().filter(|one| one.revocation.is_none()).collect()
            }
            None => self.store.tasks(after.as_deref(), !caller.is_agent(), paging.rows()?).await?,
        };
        Ok(paging.page(rows, |version| version.sealed.task.clone())?.map(|version| redact::task(caller, version)))
    }

    pub async fn task(&self, caller: &Caller, id: &str, version: Option<i32>) -> Result<TaskView> {
        let version = self.version_to_read(caller, id, version).await?;
        let files = self.store.tree(version.sealed.folder, |path| path.as_str() == "prompt.md", |_| None).await?;
        let prompt = files.get("prompt.md").and_then(|file| text::decode(file.content()).ok());
        let history = match caller.is_agent() {
            true => None,
            false => {
                self.store.log_task_read(caller.name(), id, version.version).await?;
                Some(redact::TaskHistory {
                    tests: self.store.json(version.sealed.tests).await?,
                    versions: self.store.versions_of(id).await?,
                    audit: self.store.latest_audit(id, version.version).await?,
                })
            }
        };
        Ok(redact::whole_task(caller, version, prompt.unwrap_or_default(), history))
    }

    pub async fn revoke(&self, caller: &Caller, id: &str, request: NewRevocation) -> Result<RevocationView> {
        caller.require(&[Role::Author])?;
        check_text("reason", &request.reason)?;
        let version = self.version_for(caller, id, request.version).await?.version;
        let (task, revoked_by) = (id.to_owned(), caller.name().to_owned());
        let revocation = Revocation { task, version, reason: request.reason, revoked_by, recorded_at: Utc::now() };
        match self.store.revoke(&revocation).await? {
            Some(recorded_at) => Ok(Revocation { recorded_at, ..revocation }.into()),
            None => Err(Fault::Conflict.because(format!("{id}@{version} is already revoked")).at("version")),
        }
    }

    /// The version that a caller gets. An agent never picks one: an older grader may be a weaker one.
    pub(super) async fn version_for(&self, caller: &Caller, id: &str, wanted: Option<i32>) -> Result<TaskVersion> {
        caller.require_task(id)?;
        let found = self.store.task_version(id, wanted.filter(|_| !caller.is_agent())).await?.ok_or_else(|| {
            let name = wanted.map_or(id.to_owned(), |version| format!("{id}@{version}"));
            Fault::NotFound.because(format!("no sealed task is named {name}; GET /v1/tasks lists them")).at("task")
        })?;
        if wanted.is_some_and(|wanted| wanted != found.version) {
            let detail = format!("an agent gets only the latest version of {id}, which is {}", found.version);
            return Err(Fault::Conflict.because(detail).at("version"));
        }
        Ok(found)
    }
}

/// Refuses a key so large that its own right answer would not be accepted.
fn answerable(task: Task) -> std::result::Result<Task, Vec<String>> {
    let key = task.hidden.get(KEY_FILE).filter(|_| task.manifest.verifier == Verifier::Answer);
    let Some(key) = key.and_then(|key| text::decode(key.content()).ok()) else { return Ok(task) };
    match json_limits::answer(&mut serde_json::Deserializer::from_str(&key)) {
        Err(error) if error.is_data() => {
            Err(vec![format!("hidden/{KEY_FILE} could never be answered: {error}; split the task")])
        }
        _ => Ok(task),
    }
}
