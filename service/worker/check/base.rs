//! A base is sealed on demand, and what that finds is kept for every check of the same tree.

use std::collections::BTreeSet;

use serde_json::json;

use super::Enrolment;
use crate::{
    domain::{
        Digest, Tree,
        change::{Split, rule::is_doctest},
        verdict::function_of,
    },
    execution::check::{self, Alterations, BaseSurvey},
    sandbox::{Progress, runner_version},
    worker::grader::JobError,
};

impl Enrolment<'_> {
    pub(super) async fn sealed_base(
        self,
        base: &Tree,
        split: &Split,
        image_id: &str,
        progress: Progress<'_>,
    ) -> Result<(BaseSurvey, Alterations), JobError> {
        let store = &self.grader.store;
        let settings = json!([self.task.manifest, self.task.hidden.digest(), runner_version()]);
        let key = Digest::of(json!(["survey", settings, base.digest(), image_id]).to_string());
        let survey: BaseSurvey = match store.survey(key).await? {
            Some(known) => known,
            None => {
                progress("running the repository's tests");
                let mut runs = self.grader.runs(self.task, Some(image_id), self.attempt);
                let found = check::survey(&mut runs.executor, base, split).await?;
                store.keep_survey(key, runs.finish(found)?).await?
            }
        };

        // They outlast changes to the sources, as long as the same tests pass.
        let steady = [&survey.suites.visible, &survey.suites.hidden].map(|suite| {
            let steady = suite.steady().into_keys().filter(|id| !is_doctest(id));
            BTreeSet::from_iter(steady.map(|id| function_of(&id).to_owned()))
        });
        let key = Digest::of(json!(["alterations", settings, split.tests.digest(), steady]).to_string());
        let alterations = match store.survey(key).await? {
            Some(known) => known,
            None => {
                progress("altering the tests");
                let mut runs = self.grader.runs(self.task, Some(image_id), self.attempt);
                let made = check::alter(&mut runs.executor, split, &survey).await?;
                store.keep_survey(key, runs.finish(made)?).await?
            }
        };
        Ok((survey, alterations))
    }
}
