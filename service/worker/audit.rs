//! Auditing a sealed version: running its reference again and again, then with one bug at a time.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::task::block_in_place;

use super::{
    grader::{Grader, JobError},
    job::{attempt, given_up},
    retry::retrying,
    task_cache::Sealed,
};
use crate::{
    domain::{
        AuditId, Tree,
        submission::Edit,
        task::{
            Task, Verifier,
            audit::{AuditFinding, AuditResult, Weakness},
            resolve::resolve,
        },
        text::clip,
        verdict::{
            Reason, Results,
            pass_rule::{Judgement, Required},
        },
    },
    execution::Run,
    generate::audit::{MIN_TRIALS, candidates, difficulty, give_aways, key_leaks, leaks, tests_without_assertions},
    store::{Audit, Expected, Lease},
    verifier::{Purpose, answer},
};

/// A mutant may loop for ever. It gets this many times the reference's time, and never less than the least.
const PATIENCE: u32 = 10;
const MIN_PATIENCE: Duration = Duration::from_secs(10);
const MAX_OF_A_KIND: usize = 200;

/// One audit under way.
struct Auditor<'a> {
    grader: &'a Grader,
    audit: &'a Audit,
    sealed: &'a Sealed,
    /// With the prompt and the reference, which grading does without.
    task: &'a Task,
    attempt: &'a str,
    result: AuditResult,
}

/// What the runs of the reference showed.
struct Baseline {
    /// The required tests that never failed.
    steady: Required,
    /// Those of the run that reported the most tests.
    results: Results,
    slowest: Duration,
    always_finished: bool,
}

impl Grader {
    pub(super) async fn audit_job(&self, lease: &Lease) -> Result<bool, JobError> {
        let audit = self.store.audit(AuditId::of_job(lease.id)).await?.expected()?;
        let result = match given_up(lease) {
            Some(why) => AuditResult { error: Some(clip(&why, 2000)), ..AuditResult::default() },
            None => {
                let (sealed, attempt) = (self.tasks.sealed(&audit.task, audit.version).await?, attempt(lease));
                let version = &sealed.version.sealed;
                let folder = self.tasks.tree(version.folder, |_| true).await?;
                let task = &Task::assemble(version.manifest.clone(), &folder)?;
                let result = AuditResult::default();
                Auditor { grader: self, audit: &audit, sealed: &sealed, task, attempt: &attempt, result }
                    .examine()
                    .await?
            }
        };
        Ok(retrying(|| self.store.finish_audit(lease, &result)).await?)
    }
}

impl Auditor<'_> {
    async fn examine(mut self) -> Result<AuditResult, JobError> {
        let task = self.task;
        if task.manifest.verifier == Verifier::Answer {
            let answer = answer::key(task)?.right_answer();
            self.result.findings.extend(block_in_place(|| key_leaks(task, &answer)));
            self.skip("mutants, flakiness, assertions and names: an answer key runs no code");
        } else if self.sealed.version.sealed.unproven.is_some() {
            self.skip("mutants, flakiness, leaks and names: they need a reference, and the task has none");
        } else {
            self.examine_code().await?;
        }
        self.result.trials = self.grader.store.trial_tally(&self.audit.task, self.audit.version).await?;
        self.result.findings.extend(difficulty(self.result.trials));
        if self.result.trials.scored < MIN_TRIALS {
            self.skip(&format!("ceiling and floor: they need {MIN_TRIALS} scored trials by agents"));
        }
        let all = std::mem::take(&mut self.result.findings);
        for kind in Weakness::ALL {
            let mut of_kind = all.iter().filter(|finding| finding.kind == *kind);
            self.result.findings.extend(of_kind.by_ref().take(MAX_OF_A_KIND).cloned());
            match of_kind.count() {
                0 => {}
                more => self.skip(&format!("{more} more findings of the kind `{kind}` are not listed")),
            }
        }
        Ok(self.result)
    }

    async fn examine_code(&mut self) -> Result<(), JobError> {
        let (task, required) = (self.task, &self.sealed.required);
        let reference = self.reference()?;
        let baseline = self.repeat(&reference).await?;
        let mut by_file = BTreeMap::<&str, Vec<&str>>::new();
        for (id, test) in baseline.results.tests.iter().filter(|(id, _)| required.contains_key(*id)) {
            for file in &test.files {
                by_file.entry(file).or_default().push(id);
            }
        }
        let test_files: BTreeSet<&str> = by_file.keys().copied().collect();
        self.result.findings.extend(block_in_place(|| leaks(task, &reference, &test_files)));
        if matches!(task.manifest.verifier, Verifier::Pytest | Verifier::Cargo) {
            self.result.findings.extend(block_in_place(|| tests_without_assertions(task, &by_file)));
        } else {
            self.skip("assertions: only the tests of `pytest` and `cargo` tasks are read");
        }
        if !task.manifest.noop_passes {
            let untouched = self.run(task, task.workspace.clone(), "running the untouched workspace").await?.results;
            let shortfalls = self.judge(&baseline.steady, &untouched).shortfalls;
            let failing: Vec<&str> = shortfalls.keys().map(String::as_str).collect();
            self.result.findings.extend(block_in_place(|| give_aways(task, &reference, &failing, &baseline.results)));
        }
        self.mutate(&reference, &baseline).await
    }

    /// The workspace with the reference, as sealing tried it.
    fn reference(&self) -> Result<Tree, JobError> {
        let edit = self.task.reference.clone().unwrap_or(Edit::Files(Default::default()));
        let resolved = resolve(self.task, edit, self.grader.config.submission_limit);
        resolved.tree.map_err(|why| JobError::Other(format!("the reference cannot be applied: {}", why.message)))
    }

    async fn repeat(&mut self, reference: &Tree) -> Result<Baseline, JobError> {
        let (task, required, repeats) = (self.task, &self.sealed.required, self.audit.options.repeats);
        let (mut failures, mut faults) = (BTreeMap::<String, (u32, String)>::new(), BTreeMap::<Reason, u32>::new());
        let (mut results, mut slowest) = (Results::default(), Duration::ZERO);
        for number in 1..=repeats {
            let run =
                self.run(task, reference.clone(), &format!("running the reference, {number} of {repeats}")).await?;
            let judgement = self.judge(required, &run.results);
            match judgement.decision.reason().and(run.results.fault) {
                Some(fault) => *faults.entry(fault).or_default() += 1,
                None => {
                    for (id, short) in judgement.shortfalls {
                        failures.entry(id).or_insert((0, short.message.unwrap_or(short.status.to_string()))).0 += 1;
                    }
                }
            }
            slowest = slowest.max(run.elapsed);
            if run.results.tests.len() > results.tests.len() {
                results = run.results;
            }
        }
        let whole_runs = faults.iter().map(|(fault, count)| ("the whole run", *count, fault.as_str()));
        for (place, count, how) in whole_runs.chain(failures.iter().map(|(id, (count, how))| (&**id, *count, &**how))) {
            let message =
                format!("the reference passed at sealing, and failed in {count} of {repeats} runs now: {how}");
            self.result.findings.push(AuditFinding::new(Weakness::Flaky, place, message));
        }
        self.result.repeats = repeats;
        let mut steady = required.clone();
        steady.retain(|id, _| !failures.contains_key(id));
        Ok(Baseline { steady, results, slowest, always_finished: faults.is_empty() })
    }

    /// Only steady tests judge a mutant, so that none is caught by luck.
    async fn mutate(&mut self, reference: &Tree, baseline: &Baseline) -> Result<(), JobError> {
        let mut task = self.task.clone();
        let (possible, chosen) = block_in_place(|| candidates(&task, reference, self.audit.options.0));
        self.result.mutants.possible = possible as u32;
        let obstacle = match possible {
            0 => Some("the reference changes no Python or Rust code that can be mutated"),
            _ if chosen.is_empty() => Some("none were asked for"),
            _ if !baseline.always_finished || baseline.steady.is_empty() => Some("the reference itself is not steady"),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            self.skip(&format!("mutants: {obstacle}"));
            return Ok(());
        }
        let (sandbox, patience) = (&mut task.manifest.sandbox, (baseline.slowest * PATIENCE).max(MIN_PATIENCE));
        sandbox.timeout_seconds = Some(sandbox.limits().timeout_seconds.min(patience.as_secs_f64().ceil()));
        for (at, candidate) in chosen.iter().enumerate() {
            let step = format!("running mutant {} of {}", at + 1, chosen.len());
            let results = self.run(&task, candidate.tree(reference), &step).await?.results;
            let reason = self.judge(&baseline.steady, &results).decision.reason();
            let tally = &mut self.result.mutants;
            tally.tried += 1;
            match reason {
                None => {
                    tally.survived += 1;
                    self.result.findings.push(candidate.survived(reference));
                }
                Some(Reason::BuildFailed | Reason::TestsMissing) => tally.unbuilt += 1,
                Some(Reason::Timeout) => tally.timed_out += 1,
                Some(_) => tally.caught += 1,
            }
        }
        if task.manifest.verifier == Verifier::Command {
            self.skip("whether a caught mutant built: a command's failure does not say");
        }
        Ok(())
    }

    async fn run(&self, task: &Task, tree: Tree, step: &str) -> Result<Run, JobError> {
        self.grader.store.report_audit_progress(self.audit.id, step).await.ok();
        let image_id = self.sealed.version.sealed.image_id.as_deref();
        let mut runs = self.grader.runs(task, image_id, self.attempt).by(Some(&self.audit.requested_by));
        let run = runs.executor.run_and_check(&self.sealed.calibration, &tree, Purpose::Plain).await?;
        runs.finish(run)
    }

    fn judge(&self, required: &Required, results: &Results) -> Judgement {
        self.sealed.calibration.judge(self.task, required, results)
    }

    fn skip(&mut self, what: &str) {
        self.result.not_checked.push(what.to_owned());
    }
}
