//! The further runs that decide whether a failure, or a pass, is to be believed.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Checked, Checker,
    suite::{Suite, Tests},
};
use crate::{
    domain::{
        task::Calibration,
        verdict::{Decision, Isolation, Reason, Results, Status, function_of},
    },
    execution::{
        altered::{self, Check},
        trial::{Standard, UNCONFIRMED},
    },
    sandbox::SandboxError,
};

/// How many more times a failed test's file is run at the base before the change is blamed.
const RUNS_AT_BASE: usize = 3;

impl<'a> Checker<'_, 'a> {
    /// Forgives the failed tests that turn out to be flaky at the base.
    ///
    /// One that fails there every time only needs the rest of the suite to have run, so it is not forgiven.
    pub(super) async fn forgive_flaky(&mut self, tests: Tests, runs: &[&Results]) -> Result<(), SandboxError> {
        let survey = self.base.survey.suites.of_mut(tests);
        let shortfalls = runs.iter().flat_map(|results| survey.judge(results).shortfalls);
        let suspects = shortfalls.filter(|(_, short)| short.status == Status::Failed);
        let mut failures = BTreeMap::from_iter(suspects.map(|(id, _)| (id, 0)));
        if failures.is_empty() {
            return Ok(());
        }
        let files = failures.keys().flat_map(|id| &survey.tests[id].files).map(String::as_str);
        let suite = Suite::new(self.executor, tests, &self.diff.base_form).only(files).on_image(self.base.image_id);
        for _ in 0..RUNS_AT_BASE {
            let results = suite.run(self.executor).await?.results;
            failures.iter_mut().for_each(|(id, count)| *count += usize::from(results.status(id) == Status::Failed));
        }
        failures.retain(|_, count| (1..RUNS_AT_BASE).contains(count));
        survey.mark_flaky(failures.keys());
        Ok(())
    }

    /// Checks a pass with altered tests. They may have been made at an older base, so they accuse only if this one is clean.
    pub(super) async fn confirm(&mut self, tests: Tests, checked: &mut Checked) -> Result<(), SandboxError> {
        if !self.diff.changes_behaviour {
            return Ok(());
        }
        let found = self.run_altered(tests, Suite::new(self.executor, tests, &self.diff.old_form)).await?;
        let at_base = Suite::new(self.executor, tests, &self.diff.base_form).on_image(self.base.image_id);
        let accusation = match found.accusation() {
            Some(_) if self.run_altered(tests, at_base).await?.is_like(&found) => None,
            accusation => accusation,
        };
        match accusation {
            Some((reason, note)) => {
                checked.decision =
                    Decision::NoPass(if reason == Reason::Tampering { reason } else { Reason::TestsFailed });
                // The altered forms stay secret, but the test's name is the agent's to read.
                checked.detail = (tests == Tests::Visible).then(|| note.clone());
                checked.notes.insert(0, note);
            }
            None if tests == Tests::Visible && !matches!(found, Check::Honest) => {
                checked.detail = Some(UNCONFIRMED.to_owned())
            }
            None => {}
        }
        Ok(())
    }

    async fn run_altered(&mut self, tests: Tests, suite: Suite<'a>) -> Result<Check, SandboxError> {
        let (suite, survey) = (suite.alterable(&self.diff.base_split.tests), self.base.survey.suites.of(tests));
        let required = suite.required(survey);
        let functions = BTreeSet::from_iter(required.keys().map(|id| function_of(id)));
        let mut altered = self.base.alterations.of(tests).clone();
        for round in &mut altered.rounds {
            round.retain(|one| one.tests().all(|id| functions.contains(function_of(id))));
        }
        let calibration = Calibration { baseline: survey.baseline(), altered: Some(altered), ..Calibration::default() };
        let standard = Standard { required: &required, calibration: &calibration, isolation: Isolation::Shared };
        let mut executor = suite.executor(self.executor);
        let found = altered::check(&mut executor, standard, suite.tree(), None).await;
        self.executor.take_back(executor);
        found
    }
}
