//! Reading trials.

pub(super) mod batches;
pub(super) mod cancel;
pub(super) mod records;
pub(super) mod replays;
pub(super) mod submit;
pub(super) mod submitted;

use tokio::time::Instant;

use super::{
    App, Caller, Error, Fault, Result,
    ops::retention::expired,
    redact::{self, Sight},
    wire::{Page, Paging, TrialFilter, TrialView, Until, Wait},
};
use crate::{
    domain::{TrialId, task::Slice, verdict::pass_rule::Required},
    store::{Expected, Material, StoredResults, Trial, TrialDetail, TrialFile, TrialQuery, TrialStatus},
};

pub(super) fn unknown(id: TrialId) -> Error {
    Fault::NotFound.because(format!("no trial that you may see has the id {id}"))
}

impl App {
    /// A trial that the caller may know of.
    pub(super) async fn visible_trial(&self, caller: &Caller, id: TrialId) -> Result<TrialStatus> {
        let status = self.store.trial(id).await?;
        status.filter(|status| redact::sight(caller, &status.trial) > Sight::Nothing).ok_or_else(|| unknown(id))
    }

    pub async fn trial(&self, caller: &Caller, id: TrialId, wait: Wait) -> Result<TrialView> {
        let deadline = wait.deadline()?;
        if Instant::now() >= deadline {
            return self.whole_trial(caller, id).await;
        }
        let outline = self.wait_for_trials(caller, &[id], Until::All, deadline).await?.remove(&id);
        match self.whole_trial(caller, id).await {
            // The trial is safely queued, so a failed reading must not hide its id from the caller.
            Err(error) if error.fault == Fault::Unavailable => {
                outline.and_then(|outline| redact::trial(caller, outline, None)).ok_or(error)
            }
            result => result,
        }
    }

    async fn whole_trial(&self, caller: &Caller, id: TrialId) -> Result<TrialView> {
        let status = self.visible_trial(caller, id).await?;
        let detailed =
            status.verdict.is_some() && redact::shows_results(redact::sight(caller, &status.trial), &status.trial);
        let results = if detailed { self.test_results(caller, &status.trial).await? } else { None };
        if results.is_none() {
            self.log_held_out_verdicts(caller, std::slice::from_ref(&status)).await?;
        }
        let trial = status.trial.deliverable.is_some().then(|| status.trial.clone());
        let mut view = redact::trial(caller, status, results).ok_or_else(|| unknown(id))?;
        if let Some(trial) = &trial {
            view.not_counted = self.why_not_counted(trial, view.verdict.as_ref()).await?;
        }
        let latest = self.store.latest_annotations(id, records::visible_author(caller), records::SHOWN_ON_TRIAL);
        Ok(redact::annotated(view, latest.await?))
    }

    async fn test_results(&self, caller: &Caller, trial: &Trial) -> Result<Option<(Required, StoredResults)>> {
        let Some(results) = self.store.results(trial.id).await? else { return Ok(None) };
        if trial.change.is_some() && !caller.is_staff() {
            return Ok(Some((Required::new(), results)));
        }
        let version = self.store.task_version(&trial.task, Some(trial.version)).await?.expected()?;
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
        let detail =
            TrialDetail::Whole { annotated_by: records::visible_author(caller), annotations: records::SHOWN_IN_LIST };
        self.list_trials(caller, filter, detail, paging).await
    }

    /// With no labels, records or annotations.
    pub async fn trial_summaries(
        &self,
        caller: &Caller,
        filter: TrialFilter,
        paging: &Paging,
    ) -> Result<Page<TrialView>> {
        self.list_trials(caller, filter, TrialDetail::Summary, paging).await
    }

    async fn list_trials(
        &self,
        caller: &Caller,
        filter: TrialFilter,
        detail: TrialDetail<'_>,
        paging: &Paging,
    ) -> Result<Page<TrialView>> {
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
        let rows = self.store.trials(&query, detail, rows).await?;
        let Page { items, next_cursor } = paging.bounded_page(rows, |listed| listed.status.number.to_string())?;
        let (statuses, annotations): (Vec<_>, Vec<_>) =
            items.into_iter().map(|one| (one.status, one.annotations)).unzip();
        self.log_held_out_verdicts(caller, &statuses).await?;
        let view = |(status, latest)| Some(redact::annotated(redact::trial(caller, status, None)?, latest));
        Ok(Page { items: statuses.into_iter().zip(annotations).filter_map(view).collect(), next_cursor })
    }

    /// The trial's console output; empty if nothing ran.
    pub async fn log(&self, caller: &Caller, id: TrialId) -> Result<String> {
        let status = self.visible_trial(caller, id).await?;
        if !redact::shows_log(redact::sight(caller, &status.trial), &status.trial) {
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
        if status.trial.change.is_none() {
            self.store.log_trial_reads(caller.name(), &[id], Material::Log).await?;
        }
        Ok(String::from_utf8_lossy(&log.unwrap_or_default()).into_owned())
    }
}
