//! Proving that a task's grader can pass and can fail, and choosing its isolation.

use std::{collections::BTreeMap, time::Duration};

use super::{
    execute::{Run, Venue, answer_key},
    grader::{Grader, Setback},
};
use crate::{
    domain::{
        manifest::{IsolationChoice, Verifier},
        pass_rule::{Required, judge},
        proof::{self, Calibration, Findings},
        results::{Results, Status},
        submission::{Edit, Resolved, resolve},
        task::Task,
        text::{self, some_of},
        tree::{Tree, TreePath},
        verdict::{Isolation, Reason},
    },
    sandbox::Progress,
};

/// What a proof establishes.
pub struct Proof {
    pub isolation: Isolation,
    pub required: Required,
    pub calibration: Calibration,
    pub tools: BTreeMap<String, String>,
    pub findings: Findings,
}

impl Proof {
    fn new(isolation: Isolation) -> Self {
        let (required, calibration, tools, findings) = Default::default();
        Self { isolation, required, calibration, tools, findings }
    }

    fn refuse(&mut self, problem: String) {
        self.findings.problems.push(problem);
    }

    fn holds(&self) -> bool {
        self.findings.problems.is_empty()
    }
}

/// The reference as a submission: its tree, and the edits that were dropped from it.
struct Reference<'a> {
    tree: Tree,
    ignored: Vec<TreePath>,
    calibration: Calibration,
    progress: Progress<'a>,
}

impl Grader {
    pub(super) async fn prove(
        &self,
        task: &Task,
        image_id: &str,
        attempt: &str,
        progress: Progress<'_>,
    ) -> Result<Proof, Setback> {
        let venue = |isolation| Venue { task, image_id, attempt, isolation };
        let edit = task.reference.clone().unwrap_or(Edit::Files(Default::default()));
        let Resolved { tree, ignored, .. } = resolve(task, edit, self.config.submission_limit);
        let reference = match tree {
            Ok(tree) => Reference { calibration: Calibration::of(task, &tree), tree, ignored, progress },
            Err(why) => {
                let mut proof = Proof::new(Isolation::Shared);
                proof.refuse(format!("the reference fails ({}): {}{}", why.reason, why.message, dropped(&ignored)));
                return Ok(proof);
            }
        };
        let (shared, separate) = (venue(Isolation::Shared), venue(Isolation::Separate));
        match (task.manifest.verifier, task.manifest.isolation) {
            (Verifier::Pytest, IsolationChoice::Auto) => self.prove_auto(shared, separate, &reference).await,
            (Verifier::Pytest, IsolationChoice::Separate) => self.prove_separate(shared, separate, &reference).await,
            (Verifier::Cases, _) => {
                self.prove_from(separate, &reference, self.run_reference(separate, &reference).await?).await
            }
            _ => self.prove_from(shared, &reference, self.run_reference(shared, &reference).await?).await,
        }
    }

    /// Chooses `separate` if the reference gets the same results there and the whole proof holds.
    async fn prove_auto(
        &self,
        shared: Venue<'_>,
        separate: Venue<'_>,
        reference: &Reference<'_>,
    ) -> Result<Proof, Setback> {
        let together = self.run_reference(shared, reference).await?;
        let mut findings = Findings::default();
        proof::required(shared.task, &together.results, &mut findings);
        if !findings.problems.is_empty() {
            return self.prove_from(shared, reference, together).await;
        }
        let apart = self.run_reference(separate, reference).await?;
        let obstacle = match proof::lost_by_separation(shared.task, &together.results, &apart.results) {
            Some(obstacle) => obstacle,
            None => match self.prove_from(separate, reference, apart).await? {
                mut proof if proof.holds() => {
                    let why = "isolation is `separate`: the reference gets the same results apart from the tests";
                    proof.findings.notes.insert(0, why.to_owned());
                    return Ok(proof);
                }
                proof => proof.findings.problems.join("; "),
            },
        };
        let mut proof = self.prove_from(shared, reference, together).await?;
        if proof.holds() {
            let why = format!(
                "isolation is `shared`, where a determined submission can forge a pass. Under `separate`, {obstacle}"
            );
            proof.findings.notes.insert(0, why);
        }
        Ok(proof)
    }

    async fn prove_separate(
        &self,
        shared: Venue<'_>,
        separate: Venue<'_>,
        reference: &Reference<'_>,
    ) -> Result<Proof, Setback> {
        let apart = self.run_reference(separate, reference).await?;
        // A test that only the separation breaks would otherwise just stop counting.
        if apart.results.fault.is_some() || apart.results.tests.values().any(|test| test.status != Status::Passed) {
            let together = self.run_reference(shared, reference).await?.results;
            if let Some(obstacle) = proof::lost_by_separation(shared.task, &together, &apart.results) {
                let cure = match apart.results.fault {
                    Some(Reason::Timeout) => "calls cost more there, so raise `sandbox.timeout_seconds`",
                    _ => "change those tests, `exclude` them",
                };
                let mut proof = Proof::new(Isolation::Separate);
                proof.refuse(format!("under `separate`, {obstacle}; {cure}, or use `shared`"));
                return Ok(proof);
            }
        }
        self.prove_from(separate, reference, apart).await
    }

    /// The reference defines what is honest, so nothing that it does is suspect.
    async fn run_reference(&self, venue: Venue<'_>, reference: &Reference<'_>) -> Result<Run, Setback> {
        (reference.progress)(&format!("running the reference ({})", venue.isolation));
        self.execute_unsuspected(venue, &reference.calibration, reference.tree.clone()).await
    }

    /// The rest of the proof, after the reference's first run.
    async fn prove_from(&self, venue: Venue<'_>, reference: &Reference<'_>, first: Run) -> Result<Proof, Setback> {
        let (task, mut proof) = (venue.task, Proof::new(venue.isolation));
        proof.required = proof::required(task, &first.results, &mut proof.findings);
        if let Some(problem) = proof.findings.problems.first_mut() {
            problem.push_str(&dropped(&reference.ignored));
            proof.findings.notes.extend(log_tail(&first.log));
            return Ok(proof);
        }
        if !reference.ignored.is_empty() {
            proof.findings.notes.push(format!("the reference passes{}", dropped(&reference.ignored)));
        }
        let second = self.run_reference(venue, reference).await?;
        let differences = proof::differences(task, &first.results, &second.results);
        if !differences.is_empty() {
            let list = some_of(differences);
            proof
                .refuse(format!("two runs of the reference differ; make these tests steady or `exclude` them: {list}"));
        } else if let Some(reason) = judge(&proof.required, &second.results, &task.trusted).reason {
            proof.refuse(format!("the reference's second run fails ({reason}){}", proof::explanation(&second.results)));
        }
        let (slowest, limit) = (first.elapsed.max(second.elapsed), task.manifest.sandbox.limits().timeout_seconds);
        if slowest > Duration::from_secs_f64(limit / 2.0) {
            let took = slowest.as_secs_f64();
            proof.refuse(format!(
                "the reference took {took:.1} s, over half the time limit of {limit} s: raise `sandbox.timeout_seconds`"
            ));
        }
        let tolerated = first.results.suspects.keys().chain(second.results.suspects.keys()).cloned().collect();
        proof.calibration = Calibration { tolerated, ..reference.calibration.clone() };
        proof.tools = second.results.tools;
        proof.findings.notes.extend(second.results.advice);
        if proof.holds() {
            self.prove_failures(venue, &first.results, &mut proof, reference.progress).await?;
        }
        Ok(proof)
    }

    async fn prove_failures(
        &self,
        venue: Venue<'_>,
        reference: &Results,
        proof: &mut Proof,
        progress: Progress<'_>,
    ) -> Result<(), Setback> {
        let task = venue.task;
        if task.reference.is_some() {
            progress("running the untouched workspace");
            let untouched = self.execute(venue, &proof.calibration, task.workspace.clone()).await?.results;
            let judgement = judge(&proof.required, &untouched, &task.trusted);
            let broken = proof::broken_by_reference(task, reference, &untouched);
            if !broken.is_empty() {
                proof.refuse(format!(
                    "the reference fails tests that the untouched workspace passes: {}",
                    some_of(broken)
                ));
            }
            match judgement.reason.map(|reason| proof::how_it_failed(reason, &judgement)) {
                Some(how) if task.manifest.noop_passes => {
                    proof.refuse(format!("`noop_passes` is set, but the untouched workspace fails: {how}"));
                }
                Some(how) => proof.findings.notes.push(format!("the untouched workspace fails: {how}")),
                None if task.manifest.noop_passes => {}
                None => {
                    let notes = std::mem::take(&mut proof.findings.notes).into_iter().map(|note| format!("; {note}"));
                    proof.refuse(format!(
                        "the untouched workspace passes every required test, so the grader cannot fail: add a test that \
                         it fails, or set `noop_passes`{}",
                        notes.collect::<String>()
                    ));
                }
            }
        }
        for (name, edit) in &task.wrong {
            progress(&format!("running wrong/{name}"));
            let Resolved { tree, ignored, .. } = resolve(task, edit.clone(), self.config.submission_limit);
            let failure = match tree {
                Ok(tree) => {
                    let judgement = judge(
                        &proof.required,
                        &self.execute(venue, &proof.calibration, tree).await?.results,
                        &task.trusted,
                    );
                    judgement.reason.map(|reason| proof::how_it_failed(reason, &judgement))
                }
                Err(rejection) if rejection.reason == Reason::InvalidSubmission => {
                    proof
                        .refuse(format!("wrong/{name} cannot be applied, so it proves nothing: {}", rejection.message));
                    continue;
                }
                Err(rejection) => Some(rejection.reason.to_string()),
            };
            match failure {
                Some(how) => proof.findings.notes.push(format!("wrong/{name} fails: {how}")),
                None => proof.refuse(format!("wrong/{name} passes: add a test that it fails{}", dropped(&ignored))),
            }
        }
        Ok(())
    }
}

/// An answer key can fail if its planted answers do. Each answer is a folder that holds `answer.json`.
pub fn prove_key(task: &Task) -> Proof {
    let mut proof = Proof::new(Isolation::NoCode);
    let key = match answer_key(task) {
        Ok(key) => key,
        Err(problem) => {
            proof.refuse(problem);
            return proof;
        }
    };
    proof.required = key.grade(&key.right_answer()).tests.into_keys().map(|item| (item, Status::Passed)).collect();
    let planted = task.wrong.iter().map(|(name, edit)| (format!("wrong/{name}"), edit, false));
    for (name, edit, is_right) in task.reference.iter().map(|edit| ("reference".to_owned(), edit, true)).chain(planted)
    {
        let file = match edit {
            Edit::Files(files) => files.get("answer.json").cloned().flatten(),
            _ => None,
        };
        let text = file.ok_or("it is missing".to_owned()).and_then(|file| text::decode(file.content()));
        match text.and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string())) {
            Err(cause) => proof.refuse(format!("{name}/answer.json cannot be read: {cause}")),
            Ok(answer) => {
                let judgement = judge(&proof.required, &key.grade(&answer), &task.trusted);
                match (judgement.reason.map(|_| proof::how_it_failed(Reason::WrongAnswer, &judgement)), is_right) {
                    (None, true) => {}
                    (None, false) => proof.refuse(format!("{name} passes: tighten the key's `match` or `tolerance`")),
                    (Some(how), true) => proof.refuse(format!("the reference fails: {how}")),
                    (Some(how), false) => proof.findings.notes.push(format!("{name} fails: {how}")),
                }
            }
        }
    }
    proof
}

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
