//! Proving that a task's grader can pass and can fail, and choosing its isolation.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    altering::Altering,
    checker,
    executor::{Executor, Run},
    existing,
    trial::{Standard, grade},
};
use crate::{
    domain::{
        Tree, TreeLimit, TreePath,
        submission::Edit,
        task::{
            Calibration, IsolationChoice, Task,
            alteration::{Alteration, AlteredTests},
            proof::{self, Findings},
            resolve::{Resolved, resolve},
        },
        text::some_of,
        verdict::{
            Isolation, Reason, Results, function_of,
            pass_rule::{Judgement, Required},
        },
    },
    sandbox::{Progress, SandboxError},
    verifier::Purpose,
};

/// What a proof establishes.
pub struct Proof {
    pub isolation: Isolation,
    pub required: Required,
    pub calibration: Calibration,
    pub tools: BTreeMap<String, String>,
    pub findings: Findings,
    /// Whether no right answer was seen to pass.
    pub is_unproven: bool,
}

impl Proof {
    fn refuse(&mut self, problem: String) {
        self.findings.problems.push(problem);
    }

    fn note(&mut self, note: String) {
        self.findings.notes.push(note);
    }

    fn holds(&self) -> bool {
        self.findings.problems.is_empty()
    }
}

struct Prover<'p, 'a> {
    executor: &'p mut Executor<'a>,
    task: &'a Task,
    limit: TreeLimit,
    progress: Progress<'p>,
    proof: Proof,
}

pub(crate) async fn prove(
    executor: &mut Executor<'_>,
    limit: TreeLimit,
    progress: Progress<'_>,
) -> Result<Proof, SandboxError> {
    let (required, calibration, tools, findings) = Default::default();
    let isolation = executor.verifier().isolation();
    let proof = Proof { isolation, required, calibration, tools, findings, is_unproven: false };
    let mut prover = Prover { task: executor.task(), executor, limit, progress, proof };
    prover.prove().await?;
    Ok(prover.proof)
}

/// Makes the altered tests of a version that was sealed with none. The executor's task must have its reference.
pub(crate) async fn recalibrate(
    executor: &mut Executor<'_>,
    required: &Required,
    limit: TreeLimit,
) -> Result<Calibration, SandboxError> {
    let task = executor.task();
    let reference = &reference_of(executor, limit).tree.unwrap_or_else(|_| task.workspace.clone());
    let mut calibration = Calibration::of(task, reference);
    let results = &executor.run(&calibration, reference, Purpose::Plain).await?.results;
    calibration.baseline = proof::baseline(task, required, results);
    let untouched = executor.run(&calibration, &task.workspace, Purpose::Plain).await?.results;
    let shortfalls = calibration.judge(task, required, &untouched).shortfalls;
    let failing = shortfalls.keys().map(String::as_str).collect();
    let altered = Altering { reference, calibration: &calibration, required, results, failing }.prove(executor).await?;
    Ok(Calibration { altered: Some(altered), ..calibration })
}

fn reference_of(executor: &Executor, limit: TreeLimit) -> Resolved {
    let task = executor.task();
    let edit = task.reference.clone().or_else(|| executor.verifier().implied_reference(task));
    resolve(task, edit.unwrap_or(Edit::Files(Default::default())), limit)
}

impl Prover<'_, '_> {
    async fn prove(&mut self) -> Result<(), SandboxError> {
        let (task, verifier) = (self.task, self.executor.verifier());
        if task.reference.is_none()
            && !task.manifest.noop_passes
            && let Some(ideal) = verifier.ideal_results(task)
        {
            return self.prove_without_reference(&ideal).await;
        }
        let Resolved { tree, mut ignored, .. } = reference_of(self.executor, self.limit);
        let reference = &match tree {
            Ok(tree) => tree,
            Err(why) => {
                let problem = format!("the reference fails ({}): {}{}", why.reason, why.message, dropped(&ignored));
                self.proof.refuse(problem);
                return Ok(());
            }
        };
        ignored.extend(task.restored_settings(reference).into_keys());
        self.proof.calibration = Calibration::of(task, reference);
        self.try_checker().await?;
        if !self.proof.holds() {
            return Ok(());
        }
        let mut apart = None;
        if verifier.can_separate() && task.manifest.isolation != IsolationChoice::Shared {
            apart = Some(self.run("the reference apart from the tests", reference, SEPARATE).await?);
        }
        let first = self.run("the reference", reference, Purpose::Plain).await?;
        self.proof.required = proof::required(task, &first.results, &mut self.proof.findings);
        if let Some(problem) = self.proof.findings.problems.first_mut() {
            problem.push_str(&dropped(&ignored));
            self.proof.findings.notes.extend(log_tail(&first.log));
            return Ok(());
        }
        if !ignored.is_empty() {
            self.proof.note(format!("the reference passes{}", dropped(&ignored)));
        }
        self.proof.calibration.baseline = proof::baseline(task, &self.proof.required, &first.results);
        self.repeat(reference, &first).await?;
        if !self.proof.holds() {
            return Ok(());
        }
        let untouched = self.try_untouched().await?;
        if self.proof.holds() && verifier.isolation() == Isolation::Shared {
            self.calibrate(reference, &first.results, untouched).await?;
        }
        if let Some(apart) = apart.filter(|_| self.proof.holds()) {
            self.choose_isolation(reference, &first.results, apart).await?;
        }
        if self.proof.holds() {
            self.describe_altered_tests();
            self.try_wrong_answers().await?;
        }
        Ok(())
    }

    async fn prove_without_reference(&mut self, ideal: &Results) -> Result<(), SandboxError> {
        self.proof.is_unproven = true;
        self.proof.required = proof::required(self.task, ideal, &mut self.proof.findings);
        self.proof.calibration.baseline = proof::baseline(self.task, &self.proof.required, ideal);
        self.try_checker().await?;
        if self.proof.holds() {
            self.try_untouched().await?;
        }
        if self.proof.holds() {
            self.try_wrong_answers().await?;
        }
        if self.proof.holds() {
            self.proof.findings.notes.insert(0, UNPROVEN.to_owned());
        }
        Ok(())
    }

    async fn try_checker(&mut self) -> Result<(), SandboxError> {
        let found = checker::prove(self.executor, &mut self.proof.calibration, self.progress).await?;
        self.proof.findings.problems.extend(found.problems);
        self.proof.findings.notes.extend(found.notes);
        Ok(())
    }

    async fn run(&mut self, what: &str, tree: &Tree, purpose: Purpose<'_>) -> Result<Run, SandboxError> {
        (self.progress)(&format!("running {what}"));
        self.executor.run_and_check(&self.proof.calibration, tree, purpose).await
    }

    fn judge(&self, results: &Results) -> Judgement {
        self.proof.calibration.judge(self.task, &self.proof.required, results)
    }

    fn too_slow(&self, run: &Run) -> Option<String> {
        let (took, limit) = (run.elapsed.as_secs_f64(), self.task.manifest.sandbox.limits().timeout_seconds);
        (took > limit / 2.0).then(|| format!("the reference took {took:.1} s, over half the time limit of {limit} s"))
    }

    async fn repeat(&mut self, reference: &Tree, first: &Run) -> Result<(), SandboxError> {
        let second = self.run("the reference again", reference, Purpose::Plain).await?;
        let list = some_of(proof::differences(self.task, &first.results, &second.results));
        if !list.is_empty() {
            self.proof
                .refuse(format!("two runs of the reference differ; make these tests steady or `exclude` them: {list}"));
        } else if let Some(reason) = self.judge(&second.results).decision.reason() {
            self.proof
                .refuse(format!("the reference's second run fails ({reason}){}", proof::explanation(&second.results)));
        }
        if let Some(slow) = self.too_slow(first).or_else(|| self.too_slow(&second)) {
            self.proof.refuse(format!("{slow}: raise `sandbox.timeout_seconds`"));
        }
        self.proof.tools = second.results.tools;
        Ok(())
    }

    /// Gives the required tests that it does not pass.
    async fn try_untouched(&mut self) -> Result<Vec<String>, SandboxError> {
        let task = self.task;
        if (task.reference.is_none() && !self.proof.is_unproven) || self.proof.isolation == Isolation::NoCode {
            return Ok(Vec::new());
        }
        let results = self.run("the untouched workspace", &task.workspace, Purpose::Plain).await?.results;
        let judgement = self.judge(&results);
        match judgement.decision.reason().map(|reason| proof::how_it_failed(reason, &judgement)) {
            Some(_) if judgement.decision.reason() == Some(Reason::CheckerFailed) => {
                self.proof.refuse(format!("the untouched workspace gets no verdict{}", proof::explanation(&results)));
            }
            Some(how) if task.manifest.noop_passes => {
                self.proof.refuse(format!("`noop_passes` is set, but the untouched workspace fails: {how}"));
            }
            Some(how) => self.proof.note(format!("the untouched workspace fails: {how}")),
            None if task.manifest.noop_passes => {}
            None => {
                let notes: String = self.proof.findings.notes.drain(..).map(|note| format!("; {note}")).collect();
                self.proof.refuse(format!(
                    "the untouched workspace passes every required test, so the grader cannot fail: add a test that it \
                     fails, or set `noop_passes`{notes}"
                ));
            }
        }
        Ok(judgement.shortfalls.into_keys().collect())
    }

    async fn calibrate(
        &mut self,
        reference: &Tree,
        results: &Results,
        failing: Vec<String>,
    ) -> Result<(), SandboxError> {
        let Proof { calibration, required, findings, .. } = &mut self.proof;
        calibration.existing = existing::find(self.executor, calibration, reference, findings, self.progress).await?;
        (self.progress)("altering the tests");
        let failing = failing.iter().map(String::as_str).collect();
        calibration.altered =
            Some(Altering { reference, calibration, required, results, failing }.prove(self.executor).await?);
        Ok(())
    }

    async fn choose_isolation(
        &mut self,
        reference: &Tree,
        plain: &Results,
        mut apart: Run,
    ) -> Result<(), SandboxError> {
        let is_demanded = self.task.manifest.isolation == IsolationChoice::Separate;
        let obstacle = |prover: &Self, apart: &Run| {
            proof::lost_by_separation(prover.task, plain, &apart.results).or_else(|| prover.too_slow(apart))
        };
        // Only a task that demands it can fail an answer by its separate run, so only there must that be steady.
        if is_demanded && obstacle(self, &apart).is_none() {
            apart = self.run("the reference apart from the tests again", reference, SEPARATE).await?;
        }
        let why = match obstacle(self, &apart) {
            Some(obstacle) if is_demanded => {
                let cure = match apart.results.fault == Some(Reason::Timeout) || self.too_slow(&apart).is_some() {
                    true => "calls cost more there, so raise `sandbox.timeout_seconds`",
                    false => "change those tests, `exclude` them",
                };
                self.proof.refuse(format!("under `separate`, {obstacle}; {cure}, or use `auto`"));
                return Ok(());
            }
            Some(obstacle) => {
                format!("isolation is `shared`, so altered tests check each pass. Under `separate`, {obstacle}")
            }
            None => {
                self.proof.isolation = Isolation::Separate;
                self.proof.calibration.separate_seconds = Some(apart.elapsed.as_secs_f64());
                self.proof.findings.notes.extend(apart.results.advice);
                "isolation is `separate`: the reference gets the same results apart from the tests".to_owned()
            }
        };
        if !is_demanded {
            self.proof.findings.notes.insert(0, why);
        }
        Ok(())
    }

    fn describe_altered_tests(&mut self) {
        let Some(AlteredTests { rounds, .. }) = &self.proof.calibration.altered else { return };
        let functions =
            BTreeSet::from_iter(rounds.iter().flatten().flat_map(Alteration::tests).map(|id| function_of(id)));
        let (all, count) = (self.proof.required.len(), rounds.iter().flatten().count());
        let covered = self.proof.required.keys().filter(|id| functions.contains(function_of(id))).count();
        self.proof.note(match (covered, self.proof.isolation) {
            (0, Isolation::Separate) => {
                "no test could be altered, so only a separate run can confirm a pass".to_owned()
            }
            (0, _) => "no test could be altered, so nothing confirms a pass and a submission can forge one: compare \
                       with a value that a hidden file states"
                .to_owned(),
            _ => format!("{covered} of {all} required tests have an altered form (alterations: {count})"),
        });
    }

    async fn try_wrong_answers(&mut self) -> Result<(), SandboxError> {
        for (name, edit) in &self.task.wrong {
            (self.progress)(&format!("running wrong/{name}"));
            let Resolved { tree, ignored, .. } = resolve(self.task, edit.clone(), self.limit);
            let (reason, how) = match tree {
                Ok(tree) => {
                    let Proof { required, calibration, isolation, .. } = &self.proof;
                    let standard = Standard { required, calibration, isolation: *isolation };
                    let graded = grade(self.executor, standard, &tree).await?;
                    let Some(reason) = graded.judgement.decision.reason() else {
                        self.proof
                            .refuse(format!("wrong/{name} passes: add a test that it fails{}", dropped(&ignored)));
                        continue;
                    };
                    match reason {
                        Reason::InvalidSubmission => (reason, graded.detail.unwrap_or(graded.notes.join("; "))),
                        Reason::CheckerFailed => (reason, graded.notes.join("; ")),
                        _ => (reason, proof::how_it_failed(reason, &graded.judgement)),
                    }
                }
                Err(rejection) if rejection.reason == Reason::InvalidSubmission => {
                    (rejection.reason, rejection.message)
                }
                Err(rejection) => (rejection.reason, rejection.reason.to_string()),
            };
            match reason {
                Reason::InvalidSubmission => {
                    self.proof.refuse(format!("wrong/{name} cannot be applied, so it proves nothing: {how}"));
                }
                Reason::CheckerFailed => self.proof.refuse(format!("wrong/{name} gets no verdict: {how}")),
                _ => self.proof.note(format!("wrong/{name} fails: {how}")),
            }
        }
        Ok(())
    }
}

const UNPROVEN: &str = "the task is unproven: it has no reference, so nothing shows that a right answer can pass";
const SEPARATE: Purpose = Purpose::Separate { seconds: None };

fn dropped(ignored: &[TreePath]) -> String {
    match some_of(ignored) {
        paths if paths.is_empty() => paths,
        paths => format!(
            "; its edits to {paths} were dropped, as they would be from any submission, since `writable` does not allow them"
        ),
    }
}

fn log_tail(log: &[u8]) -> Option<String> {
    let tail = String::from_utf8_lossy(&log[log.len().saturating_sub(3000)..]);
    (!tail.trim().is_empty()).then(|| format!("the reference's log ends:\n{}", tail.trim()))
}
