//! Grading one trial.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use serde::de::IgnoredAny;

use super::{
    grader::{Grader, JobError},
    retry::TRANSFER_TIMEOUT,
    task_cache::{Sealed, read_edit},
};
use crate::{
    domain::{
        File, Tree, TreePath,
        change::is_prose,
        submission::{Form, Rejection},
        task::{
            Calibration, Feedback, Task,
            resolve::{Resolved, resolve},
        },
        text::clip,
        verdict::{Decision, Isolation, Reason},
    },
    execution::{self, Standard},
    store::{Grade, StoredResults, Trial, TrialFile, within},
    verifier::{self, answer::ANSWER_FILE},
};

impl Grader {
    /// The trial may have a container that `reusing` has had before.
    pub(super) async fn grade(
        &self,
        trial: &Trial,
        sealed: &Arc<Sealed>,
        attempt: &str,
        reusing: Option<&str>,
    ) -> Result<Grade, JobError> {
        let stored = within(TRANSFER_TIMEOUT, self.store.trial_file(trial.id, TrialFile::Submission)).await?;
        let stored =
            Bytes::from(stored.ok_or_else(|| JobError::Other("the submission is no longer stored".to_owned()))?);
        let (installation, form, content) = (self.store.installation.clone(), trial.form, stored.clone());
        let hash = tokio::task::spawn_blocking(move || installation.submission_hash(form, &content)).await?;
        if hash.to_string() != trial.submission_hash {
            return Err(JobError::Other("the stored submission no longer matches its hash".to_owned()));
        }
        if form == Form::Change {
            return self.check(trial, &sealed.task, stored, attempt, reusing).await;
        }
        let (limit, shared) = (self.config.submission_limit, sealed.clone());
        let resolved = tokio::task::spawn_blocking(move || match form {
            Form::Answer => read_answer(stored),
            _ => read_edit(form, stored, limit).map_or_else(Resolved::from, |edit| resolve(&shared.task, edit, limit)),
        });
        let Resolved { tree, ignored, mut repairs } = resolved.await?;
        let grade = match tree {
            Ok(tree) => {
                let restored = sealed.task.restored_settings(&tree).into_keys();
                repairs
                    .extend(restored.map(|path| format!("kept the task's own settings for the test runner in {path}")));
                let grade = self.run_tests(sealed, &tree, attempt, reusing).await?;
                // A standing suite passes the workspace as it is, so it says nothing of a change that no test can reach.
                let is_idle =
                    sealed.task.manifest.noop_passes && sealed.task.workspace.changes_to(&tree).keys().all(is_prose);
                Grade { unexercised: is_idle && grade.decision == Decision::Pass, ..grade }
            }
            Err(rejection) => Grade::unrun(rejection.reason, &rejection.message),
        };
        Ok(Grade { ignored_paths: ignored.iter().map(ToString::to_string).collect(), repairs, ..grade })
    }

    async fn run_tests(
        &self,
        sealed: &Sealed,
        tree: &Tree,
        attempt: &str,
        reusing: Option<&str>,
    ) -> Result<Grade, JobError> {
        let (version, calibration) = (&sealed.version.sealed, self.calibration(sealed, attempt).await?);
        let standard = Standard { required: &sealed.required, calibration, isolation: version.isolation };
        let mut runs = self.runs(&sealed.task, version.image_id.as_deref(), attempt).by(reusing);
        let graded = execution::grade(&mut runs.executor, standard, tree).await?;
        // Code that has read the hidden tests could signal through which of the workspace's tests it breaks.
        let existing = graded.existing.filter(|_| sealed.task.manifest.feedback >= Feedback::Tests);
        let details = Vec::from_iter(graded.detail.into_iter().chain(existing));
        let notes = graded.notes.iter().take(20).map(|note| clip(note, 4000)).collect();
        let container_trial = runs.executor.container_trial();
        runs.finish(Grade {
            container_trial,
            passed: graded.judgement.passed,
            credited: graded.credited,
            isolation: Some(graded.isolation),
            detail: (!details.is_empty()).then(|| clip(&details.join("; "), 2000)),
            results: Some(StoredResults { shortfalls: graded.judgement.shortfalls, notes, ..StoredResults::default() }),
            log: version.image_id.is_some().then_some(graded.log),
            ..Grade::new(graded.judgement.decision)
        })
    }

    /// A version that was sealed with no altered tests gets them from its stored reference, once.
    pub(super) async fn calibration<'a>(&self, sealed: &'a Sealed, attempt: &str) -> Result<&'a Calibration, JobError> {
        let (version, number) = (&sealed.version.sealed, sealed.version.version);
        let is_shared = verifier::of(version.manifest.verifier).isolation() == Isolation::Shared;
        if sealed.calibration.altered.is_some() || !is_shared {
            return Ok(&sealed.calibration);
        }
        let load = async || {
            loop {
                // Another worker may have been first, and all must use the same.
                if let Some(calibration) =
                    within(TRANSFER_TIMEOUT, self.store.calibration(&version.task, number)).await?
                {
                    return Ok(calibration);
                }
                let folder = within(TRANSFER_TIMEOUT, self.tasks.tree(version.folder, |_| true)).await?;
                let task = Task::assemble(version.manifest.clone(), &folder)?;
                let mut runs = self.runs(&task, version.image_id.as_deref(), attempt);
                let made =
                    execution::recalibrate(&mut runs.executor, &sealed.required, self.config.submission_limit).await?;
                within(TRANSFER_TIMEOUT, self.store.put_calibration(&version.task, number, &runs.finish(made)?))
                    .await?;
            }
        };
        sealed.recalibration.get_or_try_init(|| Box::pin(load())).await
    }
}

fn read_answer(stored: Bytes) -> Resolved {
    let tree = match serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(&stored) {
        Err(_) => Err(Rejection::invalid("an answer is a JSON object with a value for each item")),
        Ok(items) if items.is_empty() => {
            Err(Rejection { reason: Reason::EmptySubmission, message: "the answer has no items".to_owned() })
        }
        Ok(_) => TreePath::new(ANSWER_FILE)
            .map_err(Rejection::invalid)
            .map(|path| Tree::from_iter([(path, File::regular(stored))])),
    };
    Resolved { tree, ignored: Vec::new(), repairs: Vec::new() }
}
