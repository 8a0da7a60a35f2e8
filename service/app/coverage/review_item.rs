//! What a reviewer is shown of a deliverable.

use crate::{
    app::{
        App, Caller, Result,
        wire::{DeliverableDetail, ReviewItem, TrialView, Wait},
    },
    domain::{
        TreePath,
        task::{Slice, runner_settings},
        test_place,
    },
};

impl App {
    pub async fn review_item(&self, caller: &Caller, detail: &DeliverableDetail) -> Result<ReviewItem> {
        let deliverable = detail.standing.clone();
        let is_of_it = |trial: &&TrialView| {
            let hash = trial.verdict.as_ref().map(|verdict| &verdict.provenance.submission_hash);
            let is_tied = deliverable.submission_hash.as_ref().zip(hash).is_none_or(|(own, graded)| own == graded);
            is_tied && (trial.change.is_some() || trial.principal == deliverable.agent)
        };
        let found = match detail.trials.iter().find(is_of_it) {
            Some(listed) => self.store.trial(listed.id).await?,
            None => None,
        };
        // Opening a held-out trial spends its task, which nobody should do by looking at the queue.
        let Some(id) = found.filter(|found| found.trial.slice != Slice::HeldOut).map(|found| found.trial.id) else {
            return Ok(ReviewItem { deliverable, trial: None, diff: None, test_diff: None, cut: false });
        };
        let trial = self.trial(caller, id, Wait::default()).await?;
        let report = trial.verdict.as_ref().and_then(|verdict| verdict.report.as_ref());
        let files = Vec::from_iter(
            report.iter().flat_map(|report| &report.changed_expectations).map(|test| test.file.as_deref()),
        );
        let is_about_tests = |path: &TreePath| {
            let is_settings = runner_settings::may_hold_some(path) || path.name().contains("pytest.");
            files.contains(&Some(path.as_str())) || test_place(path).is_some() || is_settings
        };
        let whole = self.submitted(caller, id, |_| true).await?.filter(|submitted| submitted.is_diff);
        let tests = if files.is_empty() { None } else { self.submitted(caller, id, is_about_tests).await? };
        let cut = whole.iter().chain(&tests).any(|diff| diff.cut);
        let [diff, test_diff] = [whole, tests].map(|diff| diff.map(|diff| diff.text).filter(|text| !text.is_empty()));
        Ok(ReviewItem { deliverable, trial: Some(trial), diff, test_diff, cut })
    }
}
