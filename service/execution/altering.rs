//! Making a task's altered tests: choosing among the candidates, and proving each on the reference.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use tokio::task::block_in_place;

use super::executor::{Executor, Run};
use crate::{
    domain::{
        Tree,
        task::{
            Calibration,
            alteration::{Alteration, AlteredTests, Replacement},
        },
        verdict::{Decision, Results, Status, function_of, pass_rule::Required},
    },
    sandbox::SandboxError,
    verifier::{
        Purpose,
        altered::{Candidate, TestFunctions, candidates},
    },
};

/// Rounds are added until together they take this long, but there are always at least the fewest.
const TIME_BUDGET: Duration = Duration::from_secs(5);
const MIN_ROUNDS: usize = 2;
const MAX_ROUNDS: usize = 24;
/// Runs that prove nothing, because an alteration breaks the build or the reference passes it.
const MAX_WASTED_RUNS: usize = 12;
/// A run that takes less is repeated more often in a trial.
const QUICK: Duration = Duration::from_millis(250);
/// The sample of tests that the untouched workspace passes: how many functions, and how many tests their suites add.
const MAX_SAMPLED_FUNCTIONS: usize = 200;
const MAX_SAMPLED_TESTS: usize = 500;
const MAX_PARAMETERS: usize = 200;

/// What is known of a task when its tests are altered.
pub struct Altering<'a> {
    pub reference: &'a Tree,
    pub calibration: &'a Calibration,
    pub required: &'a Required,
    /// The reference's plain run.
    pub results: &'a Results,
    /// The required tests that the untouched workspace does not pass.
    pub failing: BTreeSet<&'a str>,
}

impl Altering<'_> {
    pub async fn prove(&self, executor: &mut Executor<'_>) -> Result<AlteredTests, SandboxError> {
        let task = executor.task();
        let mut files = task.with_hidden(task.workspace.clone());
        files.retain(|path| task.trusted.contains(path));
        // Agents cannot compute this seed, and the same task gets the same alterations.
        let mut random = ChaCha8Rng::from_seed(files.digest().0);
        let (tests, run) = self.choose(executor, &mut random);
        let mut found = block_in_place(|| candidates(&files, &tests));
        if found.is_empty() {
            return Ok(AlteredTests::default());
        }
        let must_alter = BTreeSet::from_iter(self.failing.iter().map(|id| function_of(id)));
        let is_urgent = |one: &Candidate| one.tests.iter().flatten().any(|test| must_alter.contains(test.as_str()));
        found.shuffle(&mut random);
        found.sort_by_key(|one| (!is_urgent(one), one.tests.is_none(), !one.changes_value));

        let mut required = self.required.clone();
        required.retain(|id, _| tests.contains_key(function_of(id)));
        // A suite may depend on others having run before it.
        for run in [run, task.manifest.run.clone()] {
            let unaltered = self.run(executor, &run, &[]).await?;
            if self.calibration.judge(task, &required, &unaltered.results).decision == Decision::Pass {
                let mut altered = AlteredTests { run, rounds: Vec::new(), is_quick: unaltered.elapsed < QUICK };
                self.add_rounds(executor, &mut altered, found, &tests, must_alter, &unaltered.results).await?;
                return Ok(altered);
            }
        }
        Ok(AlteredTests::default())
    }

    /// The functions to alter, and the entries of `run` that hold them.
    fn choose(&self, executor: &Executor, random: &mut ChaCha8Rng) -> (TestFunctions, Vec<String>) {
        let suite = |id| executor.verifier().suite(id).unwrap_or_default();
        let passing = self.required.iter().filter(|(_, status)| **status == Status::Passed);
        let (failing, mut others): (Vec<_>, Vec<_>) =
            passing.map(|(id, _)| id.as_str()).partition(|id| self.failing.contains(id));
        let mut suites = BTreeSet::from_iter(failing.iter().map(|id| suite(id)));
        let mut spare = Vec::from_iter(&BTreeSet::from_iter(others.iter().map(|id| suite(id))) - &suites);
        spare.shuffle(random);
        let mut added = 0;
        for name in &spare {
            let size = others.iter().filter(|id| suite(id) == *name).count();
            if added + size <= MAX_SAMPLED_TESTS || suites.is_empty() {
                added += size;
                suites.insert(name);
            }
        }
        others.retain(|id| suites.contains(suite(id)));
        others.dedup_by_key(|id| function_of(id));
        others.shuffle(random);
        others.truncate(MAX_SAMPLED_FUNCTIONS);
        let files = |id: &str| self.results.tests.get(id).map(|test| test.files.clone()).unwrap_or_default();
        let tests = failing.into_iter().chain(others).map(|id| (function_of(id).to_owned(), files(id))).collect();

        let given = &executor.task().manifest.run;
        let entries = |name: &&str| {
            let within = Vec::from_iter(given.iter().filter(|entry| entry.starts_with(&format!("{name}::"))).cloned());
            if within.is_empty() { vec![(*name).to_owned()] } else { within }
        };
        let is_whole = spare.iter().all(|name| suites.contains(name));
        (tests, if is_whole { given.clone() } else { suites.iter().flat_map(entries).collect() })
    }

    async fn add_rounds(
        &self,
        executor: &mut Executor<'_>,
        altered: &mut AlteredTests,
        mut waiting: Vec<Candidate>,
        tests: &TestFunctions,
        mut must_alter: BTreeSet<&str>,
        unaltered: &Results,
    ) -> Result<(), SandboxError> {
        let limit = Duration::from_secs_f64(executor.task().manifest.sandbox.limits().timeout_seconds / 2.0);
        let (mut halves, mut spent, mut wasted) = (VecDeque::new(), Duration::ZERO, 0);
        while altered.rounds.len() < MAX_ROUNDS && wasted < MAX_WASTED_RUNS {
            if altered.rounds.len() >= MIN_ROUNDS && spent >= TIME_BUDGET {
                let is_needed = |one: &Candidate| one.tests.iter().flatten().any(|test| must_alter.contains(&**test));
                waiting.retain(is_needed);
                halves.retain(|half: &Vec<_>| half.iter().any(is_needed));
            }
            let mut batch = halves.pop_front().unwrap_or_else(|| take_batch(&mut waiting));
            if batch.is_empty() {
                break;
            }
            let replacements = Vec::from_iter(batch.iter().flat_map(|one| &one.options[0]));
            let run = self.run(executor, &altered.run, &replacements).await?;
            // A file that holds no required test may never build, altered or not.
            let builds_as_before = run.results.unbuilt.keys().eq(unaltered.unbuilt.keys());
            let is_sound = builds_as_before && run.results.fault == unaltered.fault && run.elapsed <= limit;
            if !is_sound && batch.len() > 1 {
                halves.extend([batch.split_off(batch.len() / 2), batch]);
                wasted += 1;
                continue;
            }
            let mut round = Vec::new();
            for mut candidate in batch {
                let replacements = candidate.options.remove(0);
                let must_fail = if is_sound { self.failures(&candidate, tests, &run.results) } else { Vec::new() };
                if !must_fail.is_empty() {
                    round.push(Alteration { replacements, must_fail });
                } else if !candidate.options.is_empty() {
                    waiting.push(candidate);
                }
            }
            if round.is_empty() {
                wasted += 1;
                continue;
            }
            for id in round.iter().flat_map(Alteration::tests) {
                must_alter.remove(function_of(id));
            }
            spent += run.elapsed;
            altered.rounds.push(round);
        }
        Ok(())
    }

    /// The tests that the reference fails because of this candidate.
    fn failures(&self, candidate: &Candidate, tests: &TestFunctions, results: &Results) -> Vec<Vec<String>> {
        let failed = |function: &'_ String| {
            let counts = |id: &String| !self.calibration.baseline.uncounted.contains(id);
            let all = results.of_function(function).filter(|(id, test)| test.status == Status::Failed && counts(id));
            let mut ids = Vec::from_iter(all.map(|(id, _)| id.clone()));
            ids.sort_by_key(|id| !self.failing.contains(id.as_str()));
            ids.truncate(MAX_PARAMETERS);
            ids
        };
        match &candidate.tests {
            Some(own) => own.iter().flat_map(failed).map(|id| vec![id]).collect(),
            // Some of these may have failed only because another did.
            None => Vec::from_iter(Some(Vec::from_iter(tests.keys().flat_map(failed))).filter(|all| !all.is_empty())),
        }
    }

    async fn run(
        &self,
        executor: &mut Executor<'_>,
        run: &[String],
        replacements: &[&Replacement],
    ) -> Result<Run, SandboxError> {
        executor.run(self.calibration, self.reference, Purpose::Altered { run, replacements }).await
    }
}

/// The first candidates that can share a run: no two are in one test, or change the same bytes.
fn take_batch(waiting: &mut Vec<Candidate>) -> Vec<Candidate> {
    if waiting.first().is_some_and(|first| first.tests.is_none()) {
        return vec![waiting.remove(0)];
    }
    let (mut taken, mut replacements) = (BTreeSet::new(), Vec::<Replacement>::new());
    let fits = |candidate: &mut Candidate| {
        let Some(tests) = candidate.tests.as_ref().filter(|tests| tests.is_disjoint(&taken)) else { return false };
        if candidate.options[0].iter().any(|new| replacements.iter().any(|old| old.overlaps(new))) {
            return false;
        }
        taken.extend(tests.iter().cloned());
        replacements.extend(candidate.options[0].iter().cloned());
        true
    };
    waiting.extract_if(.., fits).collect()
}
