//! Asking for an audit of a task, and following it.

use crate::{
    app::{
        App, Caller, Error, Fault, Result, redact,
        wire::{AuditView, NewAudit, Wait},
    },
    domain::{AuditId, Role, task::audit::AuditOptions},
    store::Audit,
};

const STAFF: [Role; 2] = [Role::Author, Role::Reviewer];

impl App {
    pub async fn request_audit(&self, caller: &Caller, task: &str, request: NewAudit, wait: Wait) -> Result<AuditView> {
        caller.require(&STAFF)?;
        wait.deadline()?;
        let options = options(request)?;
        let version = self.version_for(caller, task, request.version).await?;
        if version.sealed.manifest.repository.is_some() {
            return Err(Error::invalid(
                "task",
                format!("{task} stands for a repository, which has no reference to audit"),
            ));
        }
        let queued = self.store.request_audit(&version, caller.name(), options, self.settings.max_queued_trials.into());
        let full = || Fault::TooMany.because("too much of your work is queued; wait for it, then ask again");
        let id = queued.await?.ok_or_else(full)?;
        self.audit(caller, task, id, wait).await
    }

    pub async fn audit(&self, caller: &Caller, task: &str, id: AuditId, wait: Wait) -> Result<AuditView> {
        caller.require(&STAFF)?;
        let unknown = || Fault::NotFound.because(format!("the task {task} has no audit with the id {id}"));
        let read = || async { self.store.audit(id).await?.filter(|audit| audit.task == task).ok_or_else(unknown) };
        let audit = self.wait_for(id.job(), wait.deadline()?, read, |audit: &Audit| audit.result.is_some()).await?;
        if audit.result.is_some() {
            self.store.log_task_read(caller.name(), task, audit.version).await?;
        }
        redact::audit(caller, audit).ok_or_else(unknown)
    }
}

fn options(request: NewAudit) -> Result<AuditOptions> {
    let default = AuditOptions::DEFAULT;
    let within = |field: &str, value: u32, least: u32, most: u32| {
        let refusal = || Error::invalid(field, format!("`{field}` must be from {least} to {most}"));
        (least..=most).contains(&value).then_some(value).ok_or_else(refusal)
    };
    Ok(AuditOptions {
        mutants: within("mutants", request.mutants.unwrap_or(default.mutants), 0, AuditOptions::MAX_MUTANTS)?,
        repeats: within("repeats", request.repeats.unwrap_or(default.repeats), 1, AuditOptions::MAX_REPEATS)?,
        seed: request.seed.unwrap_or(default.seed),
        everywhere: request.everywhere,
    })
}
