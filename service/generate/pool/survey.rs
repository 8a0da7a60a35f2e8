//! What the untouched project's tests do: which are steady, and what each suite covers.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{
    PoolError,
    coverage::{self, Lines},
    lab::Lab,
};
use crate::{
    domain::{
        task::proof,
        text::{clip, some_of},
        verdict::{Reason, Status, function_of, pass_rule::Required},
    },
    sandbox::Progress,
};

const RUNS: usize = 3;
/// The whole of a project's tests may take this many times as long as one task's.
const ALLOWANCE: f64 = 10.0;

/// A test file, or a cargo target.
#[derive(Default, Serialize, Deserialize)]
pub struct Suite {
    pub tests: usize,
    /// The tests that failed or changed without any bug.
    pub unsteady: BTreeSet<String>,
    pub lines: Lines,
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub suites: BTreeMap<String, Suite>,
    pub notes: Vec<String>,
}

impl Survey {
    pub async fn take(lab: &Lab<'_>, jobs: usize, progress: Progress<'_>) -> Result<Self, PoolError> {
        progress("running the untouched project's tests");
        let runs: Vec<_> = stream::iter(0..RUNS).map(|_| run_all(lab)).buffered(jobs).try_collect().await?;
        let mut suites = BTreeMap::<String, Suite>::new();
        for id in runs.iter().flat_map(|(tests, _)| tests.keys()).collect::<BTreeSet<_>>() {
            let statuses: BTreeSet<_> = runs.iter().map(|(tests, _)| tests.get(id).copied()).collect();
            let suite = suites.entry(lab.suite_of(id).to_owned()).or_default();
            if statuses.contains(&None) {
                // Its parameters differ from run to run, so only the function has a name that lasts.
                suite.unsteady.insert(function_of(id).to_owned());
            } else if statuses.len() > 1 || statuses.contains(&Some(Status::Failed)) {
                suite.unsteady.insert(id.clone());
            } else if statuses.contains(&Some(Status::Passed)) {
                suite.tests += 1;
            }
        }
        let mut notes =
            Vec::from_iter(runs[0].1.iter().map(|why| format!("some tests do not build, and are left out{why}")));
        let unsteady = some_of(suites.values().flat_map(|suite| &suite.unsteady));
        if !unsteady.is_empty() {
            notes.push(format!("these tests fail or are flaky without any bug, and are left out: {unsteady}"));
        }
        suites.retain(|_, suite| suite.tests > 0);
        if suites.is_empty() {
            let notes: String = notes.iter().map(|note| format!("\n{note}")).collect();
            return Err(format!("no test of the untouched project passes; see --setup and --tests{notes}").into());
        }
        let measure = async |(name, suite): (&String, &mut Suite)| {
            progress(&format!("measuring the coverage of {name}"));
            suite.lines = coverage::measure(lab, name).await?;
            Ok::<_, PoolError>(())
        };
        stream::iter(&mut suites).map(measure).buffer_unordered(jobs).try_collect::<()>().await?;
        let unmeasured = some_of(suites.iter().filter(|(_, suite)| suite.lines.is_empty()).map(|(name, _)| name));
        if !unmeasured.is_empty() {
            notes.push(format!("no coverage was seen for these, so every task runs them: {unmeasured}"));
        }
        Ok(Self { suites, notes })
    }

    /// The suites that run this line of a file, or any of its lines, or that might.
    pub fn covering(&self, path: &str, line: Option<u32>) -> Vec<String> {
        let covers = |suite: &Suite| {
            suite.lines.is_empty()
                || suite.lines.get(path).is_some_and(|lines| line.is_none_or(|line| lines.contains(&line)))
        };
        self.suites.iter().filter(|(_, suite)| covers(suite)).map(|(name, _)| name.clone()).collect()
    }

    pub fn tests_in(&self, suites: &[String]) -> usize {
        suites.iter().map(|name| self.suites[name].tests).sum()
    }
}

/// Each test's status, and why some could not be built.
async fn run_all(lab: &Lab<'_>) -> Result<(Required, Option<String>), PoolError> {
    let seconds = (lab.time_limit() * ALLOWANCE).min(86_400.0);
    let (task, run) = lab.test(&[], lab.folders.workspace.clone(), seconds).await?;
    let why = clip(&proof::explanation(&run.results), 1500);
    match run.results.fault {
        None | Some(Reason::BuildFailed) => Ok((proof::selected(&task, &run.results), run.results.fault.map(|_| why))),
        Some(fault) => {
            let cure = "choose some with --tests, or see --timeout and --memory-mb";
            Err(format!("the untouched project's tests do not finish ({fault}); {cure}{why}").into())
        }
    }
}
