//! Checking a change to an enrolled repository.

mod base;
mod enrol;
mod image;

use bytes::Bytes;
use tokio::task::block_in_place;

use self::image::{Build, NoImage};
use super::grader::{Grader, JobError};
use crate::{
    domain::{
        Tree,
        change::{ChangeReport, Diff, Layout, Submission},
        submission::Rejection,
        task::Task,
        text::clip,
        verdict::{Decision, Isolation, Reason},
    },
    execution::check::{self, Base, Checked},
    sandbox::SandboxError,
    store::{CheckedAgainst, Grade, StoredResults, Trial},
};

const NOT_BUILT: &str =
    "it changes the dependencies, and ran with the base's: only a check by `ci` or an author installs new ones";

/// One enrolment, as a job works with it.
#[derive(Clone, Copy)]
struct Enrolment<'a> {
    grader: &'a Grader,
    task: &'a Task,
    attempt: &'a str,
}

impl Grader {
    pub(super) async fn check(
        &self,
        trial: &Trial,
        task: &Task,
        stored: Bytes,
        attempt: &str,
        reusing: Option<&str>,
    ) -> Result<Grade, JobError> {
        let submission = Submission::read(&stored).map_err(|cause| JobError::Other(cause.to_string()))?;
        let base = self.tasks.tree(submission.base, |_| true).await?;
        match block_in_place(|| submission.head(task, &base, self.config.submission_limit)) {
            Ok(head) => {
                let may_build = trial.change.as_ref().is_some_and(|change| !change.own);
                let grade =
                    Box::pin(Enrolment { grader: self, task, attempt }.check(&base, &head, may_build, reusing)).await;
                if let Err(JobError::Sandbox(SandboxError::MissingImage(id))) = &grade {
                    self.store.forget_repo_image(id).await?;
                }
                grade
            }
            Err(Rejection { reason, message }) => Ok(Grade::unrun(reason, &message)),
        }
    }
}

impl Enrolment<'_> {
    async fn check(self, base: &Tree, head: &Tree, may_build: bool, reusing: Option<&str>) -> Result<Grade, JobError> {
        let at_base = self.image(base, base, Build::AtLeastDependencies, &|_| ()).await?;
        let build = match &at_base {
            _ if !may_build => Build::Never,
            Ok(image) if image.installs => Build::Whole,
            _ => Build::AtLeastDependencies,
        };
        let is_same = self.image_files(base) == self.image_files(head);
        let at_head = if is_same { at_base.clone() } else { self.image(base, head, build, &|_| ()).await? };
        let (image_id, warning) = match (&at_base, &at_head) {
            (_, Ok(image)) => (&image.image_id, None),
            (Ok(image), Err(NoImage::NotBuilt)) => (&image.image_id, Some(NOT_BUILT.to_owned())),
            (Ok(_), Err(NoImage::Refused(why))) => return Ok(unbuilt(why.clone())),
            (Err(why), Err(_)) => {
                return Ok(Grade::unrun(Reason::Infrastructure, &format!("the base has no image: {why}")));
            }
        };
        let base_image = at_base.as_ref().map_or(image_id, |image| &image.image_id);
        let diff = block_in_place(|| Diff::of(&Layout::of(self.task), base, head));
        let (survey, alterations) = self.sealed_base(base, &diff.base_split, base_image, &|_| ()).await?;
        let against =
            CheckedAgainst { start_state: base.digest(), image_id: image_id.clone(), tools: survey.tools.clone() };

        let mut runs = self.grader.runs(self.task, Some(image_id), self.attempt).by(reusing);
        let checked =
            check::check(&mut runs.executor, &diff, Base { image_id: base_image, survey, alterations: &alterations })
                .await?;
        let unexercised = checked.is_unexercised();
        let Checked { decision, passed, required, report, detail, log, notes, lines_with_hidden } = checked;
        let details = Vec::from_iter(warning.into_iter().chain(detail));
        let notes = notes.iter().take(20).map(|note| clip(note, 4000)).collect();
        let container_trial = runs.executor.container_trial();
        runs.finish(Grade {
            container_trial,
            passed,
            required: Some(required),
            isolation: Some(Isolation::Shared),
            unexercised,
            detail: (!details.is_empty()).then(|| clip(&details.join("; "), 2000)),
            results: Some(StoredResults {
                notes,
                change: Some(report.shortened()),
                lines_with_hidden,
                ..StoredResults::default()
            }),
            log: Some(log),
            against: Some(against),
            ..Grade::new(decision)
        })
    }
}

/// The grade of a change whose dependencies or build files give no image.
fn unbuilt(why: String) -> Grade {
    let report = ChangeReport { build_errors: vec![why], ..ChangeReport::default() };
    let results = StoredResults { change: Some(report.shortened()), ..StoredResults::default() };
    Grade { results: Some(results), ..Grade::new(Decision::NoPass(Reason::BuildFailed)) }
}
