//! Telling a trial's sender, at once, that it will not count for the deliverable that it names.
//!
//! `store/coverage/standings.sql` applies the same rules when it counts.

use crate::{
    app::{App, Result, wire::VerdictView},
    domain::verdict::{Class, Outcome, Reason},
    store::Trial,
};

impl App {
    /// `verdict` is what the caller may see of it.
    pub(in crate::app) async fn why_not_counted(
        &self,
        trial: &Trial,
        verdict: Option<&VerdictView>,
    ) -> Result<Option<String>> {
        let Some(key) = &trial.deliverable else { return Ok(None) };
        let deliverable = self.store.deliverable(key).await?;
        let version = self.store.task_version(&trial.task, Some(trial.version)).await?;
        let is_standing_suite = version.as_ref().is_some_and(|version| version.sealed.manifest.noop_passes);
        let (tied_to, hash) =
            (deliverable.as_ref().and_then(|one| one.submission_hash.as_ref()), &trial.submission_hash);
        let reason = verdict.and_then(|verdict| verdict.reason);
        let causes = [
            (deliverable.as_ref().is_some_and(|one| one.agent != trial.agent()), "it is another agent's"),
            (tied_to.is_some_and(|tied_to| tied_to != hash), "it is tied to another submission"),
            (trial.class != Class::Strict, "whoever did the work can read the hidden tests, or sent its own check"),
            (version.is_some_and(|version| version.revocation.is_some()), "the task's version is revoked"),
            (matches!(reason, Some(Reason::EmptySubmission | Reason::InvalidSubmission)), "an empty or invalid submission checks nothing"),
            (Outcome::of(reason) == Outcome::Error, "an error is never scored"),
            (verdict.is_some_and(|verdict| verdict.unexercised), "no test reaches the change"),
            (reason == Some(Reason::ExpectationsChanged), "the change alters what the tests expect, so it goes to a reviewer"),
            (
                is_standing_suite && tied_to.is_none(),
                &*format!("a standing suite vouches only for a deliverable that is registered with the graded `submission_hash`, {hash}"),
            ),
        ].map(|(holds, cause)| holds.then(|| format!("this is not strict coverage of {key}: {cause}")));
        Ok(causes.into_iter().flatten().next())
    }
}
