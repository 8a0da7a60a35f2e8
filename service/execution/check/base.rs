//! Learning what a base's tests do at the base, and making their altered forms.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::suite::{Suite, Tests};
use crate::{
    domain::{
        Tree,
        change::{Split, survey::Survey},
        task::{Calibration, alteration::AlteredTests},
        verdict::Results,
    },
    execution::{altering::Altering, executor::Executor},
    sandbox::SandboxError,
};

/// A suite runs twice, and up to this often while that is cheap, so that flaky tests show.
const MAX_RUNS: usize = 5;
const CHEAP: Duration = Duration::from_secs(2);

/// One value for the visible tests, and one for the hidden.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Both<T> {
    pub visible: T,
    pub hidden: T,
}

impl<T> Both<T> {
    pub(super) fn of(&self, tests: Tests) -> &T {
        if tests == Tests::Visible { &self.visible } else { &self.hidden }
    }

    pub(super) fn of_mut(&mut self, tests: Tests) -> &mut T {
        if tests == Tests::Visible { &mut self.visible } else { &mut self.hidden }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BaseSurvey {
    pub suites: Both<Survey>,
    pub tools: BTreeMap<String, String>,
    /// The verifier's explanations. They may quote hidden material.
    pub notes: Vec<String>,
}

pub type Alterations = Both<AlteredTests>;

/// The executor's task is the enrolment, and its image is the base's.
pub(crate) async fn survey(
    executor: &mut Executor<'_>,
    base: &Tree,
    split: &Split,
) -> Result<BaseSurvey, SandboxError> {
    let (mut found, joined) = (BaseSurvey::default(), split.join(&split.sources));
    let has_hidden = !executor.task().hidden.is_empty();
    for tests in [Tests::Visible].into_iter().chain(has_hidden.then_some(Tests::Hidden)) {
        let first = Suite::new(executor, tests, &joined).run(executor).await?;
        // A test must pass both as the repository has it and as a check runs it.
        let (mut survey, as_committed) = (Survey::of(&first.results), Suite::new(executor, tests, base));
        let runs = if first.elapsed * MAX_RUNS as u32 <= CHEAP { MAX_RUNS } else { 2 };
        for _ in 1..runs {
            survey.add(&as_committed.run(executor).await?.results);
        }
        *found.suites.of_mut(tests) = survey;
        found.tools.extend(first.results.tools);
        found.notes.extend(first.results.notes);
    }
    Ok(found)
}

pub(crate) async fn alter(
    executor: &mut Executor<'_>,
    split: &Split,
    base: &BaseSurvey,
) -> Result<Alterations, SandboxError> {
    let (mut made, joined) = (Alterations::default(), split.join(&split.sources));
    for tests in [Tests::Visible, Tests::Hidden] {
        let (suite, survey) = (Suite::new(executor, tests, &joined).alterable(&split.tests), base.suites.of(tests));
        let required = suite.required(survey);
        let altering = Altering {
            reference: &joined,
            calibration: &Calibration { baseline: survey.baseline(), ..Calibration::default() },
            required: &required,
            results: &Results { tests: survey.tests.clone(), ..Results::default() },
            failing: BTreeSet::new(),
        };
        let mut own = suite.executor(executor);
        if !required.is_empty() {
            *made.of_mut(tests) = altering.prove(&mut own).await?;
        }
        executor.take_back(own);
    }
    Ok(made)
}
