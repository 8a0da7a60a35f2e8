//! Grading a stored submission again, to see whether its verdict holds.

use super::{
    grader::{Grader, JobError},
    job::{attempt, given_up},
    retry::retrying,
};
use crate::{
    domain::{
        ReplayId,
        verdict::{Difference, Outcome, Reason, ReplayResult},
    },
    sandbox::runner_version,
    store::{Expected, Grade, Lease, Trial, Verdict},
};

impl Grader {
    pub(super) async fn replay_job(&self, lease: &Lease) -> Result<bool, JobError> {
        let replay = self.store.replay(ReplayId::of_job(lease.id)).await?.expected()?;
        let result = match given_up(lease) {
            Some(why) => self.unjudged(Grade::unrun(Reason::Infrastructure, &why)),
            None => {
                let status = self.store.trial(replay.trial).await?.expected()?;
                let verdict = status.verdict.expected()?.0;
                // The verdict is in the ledger and the trial is not, so the verdict says what was graded.
                let trial = Trial { submission_hash: verdict.submission_hash.clone(), ..status.trial };
                let sealed = self.tasks.sealed(&verdict.task, verdict.version).await?;
                // A replay has a container of its own, so it also shows that the verdict owes nothing to reuse.
                compared(self.unjudged(self.grade(&trial, &sealed, &attempt(lease), None).await?), &verdict)
            }
        };
        Ok(retrying(|| self.store.finish_replay(lease, &replay, &result)).await?)
    }

    fn unjudged(&self, Grade { decision, passed, detail, .. }: Grade) -> ReplayResult {
        let reason = decision.reason();
        let (outcome, passed, worker) = (Outcome::of(reason), passed as i32, self.name.clone());
        ReplayResult { held: None, outcome, reason, passed, detail, differences: Vec::new(), worker }
    }
}

fn compared(result: ReplayResult, verdict: &Verdict) -> ReplayResult {
    let recorded = &verdict.provenance;
    // The rest of the provenance is frozen in the task's version.
    let versions = [
        ("runner_version", recorded.runner_version.clone().unwrap_or_default(), runner_version()),
        ("service_version", recorded.service_version.clone(), env!("CARGO_PKG_VERSION").to_owned()),
    ];
    let differences = versions
        .into_iter()
        .filter(|(_, recorded, replayed)| recorded != replayed)
        .map(|(field, recorded, replayed)| Difference { field: field.to_owned(), recorded, replayed })
        .collect();
    let held = (result.outcome, result.reason, result.passed) == (verdict.outcome, verdict.reason, verdict.passed);
    ReplayResult { held: Some(held), differences, ..result }
}
