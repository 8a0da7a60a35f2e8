//! Reading trials.

use uuid::Uuid;

use super::{
    App, Caller, Error, Fault, Result,
    redact::{self, Sight},
    retention::expired,
    wire::{Page, Paging, TrialFilter, TrialView, Wait},
};
use crate::{
    domain::{manifest::Slice, pass_rule::Required},
    store::{Material, StoredResults, Trial, TrialFile, TrialQuery, TrialStatus},
};

pub(super) fn unknown(id: Uuid) -> Error {
    Fault::NotFound.because(format!("no trial that you may see has the id {id}"))
}

impl App {
    /// A trial that the caller may know of.
    pub(super) async fn visible_trial(&self, caller: &Caller, id: Uuid) -> Result<TrialStatus> {
        let status = self.store.trial(id).await?;
        status.filter(|status| redact::sight(caller, &status.trial) > Sight::Nothing).ok_or_else(|| unknown(id))
    }

    pub async fn trial(&self, caller: &Caller, id: Uuid, wait: Wait) -> Result<TrialView> {
        // How long a held-out trial takes would say something of its result.
        let is_settled =
            |status: &TrialStatus| status.verdict.is_some() || redact::sight(caller, &status.trial) == Sight::Accepted;
        let status = self.wait_for(id, wait.deadline()?, || self.visible_trial(caller, id), is_settled).await?;
        let detailed = status.verdict.is_some() && redact::sight(caller, &status.trial) >= Sight::Tests;
        let results = if detailed { self.test_results(caller, &status.trial).await? } else { None };
        if results.is_none() {
            self.log_held_out_verdicts(caller, std::slice::from_ref(&status)).await?;
        }
        let mut view = redact::trial(caller, status, results).ok_or_else(|| unknown(id))?;
        self.add_annotations(caller, std::slice::from_mut(&mut view)).await.map(|()| view)
    }

    async fn test_results(&self, caller: &Caller, trial: &Trial) -> Result<Option<(Required, StoredResults)>> {
        let Some(results) = self.store.results(trial.id).await? else { return Ok(None) };
        let version =
            self.store.task_version(&trial.task, Some(trial.version)).await?.ok_or(sqlx::Error::RowNotFound)?;
        self.store.log_trial_reads(caller.name(), &[trial.id], Material::Tests).await?;
        Ok(Some((self.store.json(version.sealed.tests).await?, results)))
    }

    pub(super) async fn log_held_out_verdicts(&self, caller: &Caller, statuses: &[TrialStatus]) -> Result<()> {
        let shown = statuses.iter().filter(|status| status.verdict.is_some() && !caller.is_agent());
        let held_out: Vec<_> =
            shown.filter(|status| status.trial.slice == Slice::HeldOut).map(|status| status.trial.id).collect();
        Ok(self.store.log_trial_reads(caller.name(), &held_out, Material::Verdict).await?)
    }

    pub async fn trials(&self, caller: &Caller, filter: TrialFilter, paging: &Paging) -> Result<Page<TrialView>> {
        let (before, rows) = (paging.position()?, paging.rows()?);
        let TrialFilter { task, mut principal, deliverable, outcome } = filter;
        let task = task.or_else(|| caller.task.clone());
        let is_anothers = caller.is_agent() && principal.get_or_insert(caller.name().to_owned()) != caller.name();
        if is_anothers || task.as_ref().is_some_and(|task| !caller.may_open(task)) {
            return Ok(Page { items: Vec::new(), next_cursor: None });
        }
        // Whether a held-out trial matches an outcome is its result.
        let slice = (caller.is_agent() && outcome.is_some()).then_some(Slice::Seen);
        let query = TrialQuery { principal, task, deliverable, outcome, slice, before };
        let page = paging.page(self.store.trials(&query, rows).await?, |status| status.number.to_string())?;
        self.log_held_out_verdicts(caller, &page.items).await?;
        let mut items: Vec<_> =
            page.items.into_iter().filter_map(|status| redact::trial(caller, status, None)).collect();
        self.add_annotations(caller, &mut items).await?;
        Ok(Page { items, next_cursor: page.next_cursor })
    }

    /// The trial's console output; empty if nothing ran.
    pub async fn log(&self, caller: &Caller, id: Uuid) -> Result<String> {
        let status = self.visible_trial(caller, id).await?;
        if redact::sight(caller, &status.trial) < Sight::Full {
            return Err(
                Fault::Forbidden.because("a log can expose the tests, and this task's `feedback` does not allow it")
            );
        }
        if status.verdict.is_none() {
            return Err(Fault::Conflict.because("the trial has no verdict yet; wait for it first"));
        }
        let log = self.store.trial_file(id, TrialFile::Log).await?;
        if log.is_none()
            && let Some(at) = self.store.expired_at(id, TrialFile::Log).await?
        {
            return Err(expired(TrialFile::Log, at));
        }
        self.store.log_trial_reads(caller.name(), &[id], Material::Log).await?;
        Ok(String::from_utf8_lossy(&log.unwrap_or_default()).into_owned())
    }
}
