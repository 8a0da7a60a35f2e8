//! Asking for a replay, and following it.

use crate::{
    app::{
        App, Caller, Fault, Result,
        ops::retention::expired,
        redact,
        wire::{ReplayView, Wait},
    },
    domain::{ReplayId, Role, TrialId, verdict::Outcome},
    store::{Demand, Expected, Replay, ReplayAdmission, TrialFile},
};

const STAFF: [Role; 2] = [Role::Author, Role::Reviewer];

impl App {
    pub async fn request_replay(&self, caller: &Caller, trial: TrialId, wait: Wait) -> Result<ReplayView> {
        caller.require(&STAFF)?;
        wait.deadline()?;
        let status = self.visible_trial(caller, trial).await?;
        let Some(verdict) = status.verdict.as_ref().filter(|verdict| verdict.outcome != Outcome::Error) else {
            self.log_held_out_verdicts(caller, &[status]).await?;
            return Err(Fault::Conflict.because("only a trial with a verdict of `pass` or `fail` can be replayed"));
        };
        let version = self.store.task_version(&verdict.task, Some(verdict.version)).await?;
        let demand = Demand::of(&version.expected()?.sealed.manifest);
        match self.store.request_replay(trial, caller.name(), demand, self.settings.max_queued_trials.into()).await? {
            ReplayAdmission::Queued(id) => self.replay(caller, trial, id, wait).await,
            ReplayAdmission::Expired(at) => Err(expired(TrialFile::Submission, at)),
            ReplayAdmission::QueueFull => {
                Err(Fault::TooMany.because("too much of your work is queued; wait for it, then ask again"))
            }
        }
    }

    pub async fn replay(&self, caller: &Caller, trial: TrialId, id: ReplayId, wait: Wait) -> Result<ReplayView> {
        caller.require(&STAFF)?;
        let unknown = || Fault::NotFound.because(format!("the trial {trial} has no replay with the id {id}"));
        let read = || async { self.store.replay(id).await?.filter(|replay| replay.trial == trial).ok_or_else(unknown) };
        let status = self.visible_trial(caller, trial).await?;
        self.log_held_out_verdicts(caller, std::slice::from_ref(&status)).await?;
        let replay = self.wait_for(id.job(), wait.deadline()?, read, |replay: &Replay| replay.result.is_some()).await?;
        redact::replay(caller, status, replay).ok_or_else(unknown)
    }
}
