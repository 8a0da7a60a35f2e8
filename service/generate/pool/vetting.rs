//! Trying one mutant: it is kept only if it builds, and fails steady tests by its behaviour.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{
    PoolError,
    candidates::Candidate,
    lab::Lab,
    naming::{clues, is_named_after},
    survey::Survey,
};
use crate::domain::{
    Digest,
    task::{
        Verifier,
        proof::{self, Findings},
    },
    text::some_of,
    verdict::{Reason, Status, TestResult, function_of, pass_rule::Required},
    words,
};

/// Errors that a linter would find, and whose message is the bug's place.
const NOT_BEHAVIOUR: &[&str] =
    &["SyntaxError", "IndentationError", "ImportError", "ModuleNotFoundError", "NameError", "UnboundLocalError"];

words! {
    /// Why a mutant makes no task.
    Flaw {
        Survived = "survived",
        Broken = "broken",
        Unfinished = "unfinished",
        Unsteady = "unsteady",
        SameModule = "same_module",
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    pub run: Vec<String>,
    pub exclude: Vec<String>,
    pub required: usize,
    pub failing: usize,
    pub failing_files: BTreeSet<String>,
    pub clues: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Kept(Kept),
    Dropped(Flaw),
}

/// By fingerprint.
pub type Outcomes = HashMap<Digest, Outcome>;
type Failures = BTreeMap<String, TestResult>;

/// The untouched project's run of one task's suites.
struct Reference {
    required: Required,
    exclude: Vec<String>,
    /// The seconds after which a mutant is taken to hang.
    patience: f64,
}

pub struct Vetting<'a> {
    lab: &'a Lab<'a>,
    survey: &'a Survey,
    references: HashMap<Vec<String>, OnceCell<Option<Reference>>>,
}

impl<'a> Vetting<'a> {
    pub fn new(lab: &'a Lab<'a>, survey: &'a Survey) -> Self {
        let runs = lab.project.sources.keys().map(|path| survey.covering(path.as_str(), None));
        Self { lab, survey, references: runs.map(|run| (run, OnceCell::new())).collect() }
    }

    pub async fn outcome(&self, candidate: &Candidate) -> Result<Outcome, PoolError> {
        // A fix may break any other part of its module, so the task runs all that covers the module.
        let run = self.survey.covering(candidate.path.as_str(), None);
        let Some(reference) = self.references[&run].get_or_try_init(|| self.reference(&run)).await? else {
            return Ok(Outcome::Dropped(Flaw::Unsteady));
        };
        if let Some(flaw) = self.screen(candidate, reference, &run).await? {
            return Ok(Outcome::Dropped(flaw));
        }
        let failures = match self.failures(candidate, reference, &run).await? {
            Ok(failures) => failures,
            Err(flaw) => return Ok(Outcome::Dropped(flaw)),
        };
        let failing_files: BTreeSet<String> = failures.values().flat_map(|test| test.files.clone()).collect();
        if failing_files.iter().any(|file| self.gives_away(file, candidate)) {
            return Ok(Outcome::Dropped(Flaw::SameModule));
        }
        if !self.fails_again(candidate, reference, &failures).await? {
            return Ok(Outcome::Dropped(Flaw::Unsteady));
        }
        Ok(Outcome::Kept(Kept {
            run,
            exclude: reference.exclude.clone(),
            required: reference.required.len(),
            failing: failures.len(),
            failing_files,
            clues: clues(failures.keys(), candidate),
        }))
    }

    fn gives_away(&self, test: &str, candidate: &Candidate) -> bool {
        self.lab.options.cross_module && is_named_after(self.lab.project, test, &candidate.path)
    }

    /// Drops a mutant on a few of the suites, where that is much cheaper than running them all.
    async fn screen(
        &self,
        candidate: &Candidate,
        reference: &Reference,
        run: &[String],
    ) -> Result<Option<Flaw>, PoolError> {
        let near = self.survey.covering(candidate.path.as_str(), Some(candidate.mutant.line));
        let named: Vec<String> = near.iter().filter(|suite| self.gives_away(suite, candidate)).cloned().collect();
        if !named.is_empty() {
            match self.failures(candidate, reference, &named).await? {
                Err(Flaw::Survived) => {}
                other => return Ok(Some(other.err().unwrap_or(Flaw::SameModule))),
            }
        }
        // With cargo the build is the cost, whatever runs.
        if self.lab.project.verifier == Verifier::Pytest && self.survey.tests_in(&near) * 4 < self.survey.tests_in(run)
        {
            return Ok(self.failures(candidate, reference, &near).await?.err());
        }
        Ok(None)
    }

    async fn fails_again(
        &self,
        candidate: &Candidate,
        reference: &Reference,
        failures: &Failures,
    ) -> Result<bool, PoolError> {
        let cheapest =
            failures.keys().min_by_key(|id| self.survey.suites.get(self.lab.suite_of(id)).map(|suite| suite.tests));
        let Some(id) = cheapest else { return Ok(false) };
        let entry = if self.lab.project.verifier == Verifier::Cargo { self.lab.suite_of(id) } else { function_of(id) };
        let again = self.failures(candidate, reference, &[entry.to_owned()]).await?;
        Ok(again.is_ok_and(|again| again.contains_key(id)))
    }

    /// The required tests that the mutant fails, if it is sound and there are any.
    async fn failures(
        &self,
        candidate: &Candidate,
        reference: &Reference,
        run: &[String],
    ) -> Result<Result<Failures, Flaw>, PoolError> {
        let workspace = candidate.injected(self.lab.project, self.lab.folders.workspace.clone());
        let results = self.lab.test(run, workspace, reference.patience).await?.1.results;
        let mut failures = results.tests;
        failures.retain(|id, test| test.status == Status::Failed && reference.required.contains_key(id));
        let is_slip = |test: &TestResult| {
            test.message.as_ref().is_some_and(|message| NOT_BEHAVIOUR.iter().any(|error| message.starts_with(error)))
        };
        Ok(match results.fault {
            Some(Reason::BuildFailed) => Err(Flaw::Broken),
            Some(_) => Err(Flaw::Unfinished),
            None if failures.is_empty() => Err(Flaw::Survived),
            None if failures.values().any(is_slip) => Err(Flaw::Broken),
            None => Ok(failures),
        })
    }

    /// `None` if these suites do not pass without the others.
    async fn reference(&self, run: &[String]) -> Result<Option<Reference>, PoolError> {
        let limit = self.lab.time_limit();
        let (mut task, done) = self.lab.test(run, self.lab.folders.workspace.clone(), limit).await?;
        let seconds = done.elapsed.as_secs_f64();
        if seconds > limit / 3.0 {
            let suites = some_of(run);
            return Err(format!("{suites} took {seconds:.0} s, over a third of the time limit: raise --timeout").into());
        }
        let failed = done.results.tests.iter().filter(|(_, test)| test.status == Status::Failed).map(|(id, _)| id);
        let unsteady = run.iter().flat_map(|name| &self.survey.suites[name].unsteady);
        task.manifest.exclude = Vec::from_iter(unsteady.chain(failed).cloned().collect::<BTreeSet<_>>());
        let mut findings = Findings::default();
        let required = proof::required(&task, &done.results, &mut findings);
        // Few distinct limits, so that started containers are shared.
        let patience = (((seconds * 3.0) as u64 + 10).next_power_of_two() as f64).min(limit);
        Ok(findings.problems.is_empty().then_some(Reference { required, exclude: task.manifest.exclude, patience }))
    }
}
