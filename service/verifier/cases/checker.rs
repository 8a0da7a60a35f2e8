//! `[cases.checker]`: a program of the task's that judges outputs, as an ICPC output validator does.
//!
//! It has a run of its own, after every process and file of the submission is gone.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Serialize;

use super::{
    rows::{self, CASES_FILE, Case},
    section::CheckerSection,
};
use crate::{
    domain::{
        File, FileKind, InvalidInput, TreePath,
        run::{Job, Output, Runner},
        submission::decode_base64,
        task::{Task, proof::Findings},
        text::{clip, some_of},
        verdict::pass_rule::fault_of,
    },
    verifier::{
        Plan, events,
        outputs::{self, End, Observed},
    },
};

const ACCEPTED: i32 = 42;
const REJECTED: i32 = 43;
/// Holds each case's files, beside the hidden ones.
const FOLDER: &str = ".proctor-cases";
const MESSAGE_BYTES: usize = 1000;
/// Sealing tries these outputs, which are wrong for any problem, on the first few cases.
const NONSENSE: [&str; 2] = ["", "?nonsense? -1e99\n"];
const CASES_WITH_NONSENSE: usize = 10;

/// An output to be judged.
pub(super) struct Candidate<'a> {
    pub case: &'a Case,
    pub output: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ruling {
    Accepted,
    Rejected(String),
    /// The checker gave neither answer, and this is how it ended.
    Broken(String),
}

/// `cases/checker.py` is the other end.
#[derive(Serialize)]
struct Params {
    build: Option<Vec<String>>,
    /// Whether to send back the files that the build made.
    sends_build: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    argv: Vec<String>,
    output: String,
    feedback: String,
}

/// With no candidates it only builds the checker, and sends back what that made.
pub(super) fn job(plan: &Plan, checker: &CheckerSection, candidates: Vec<Candidate>) -> Job {
    let (mut tree, built) = (plan.task.hidden.clone(), &plan.calibration.built_checker);
    tree.remove(CASES_FILE);
    for (path, content) in built {
        tree.insert(path.clone(), File::new(FileKind::Executable, decode_base64(content).unwrap_or_default()));
    }
    let (workdir, sends_build) = (plan.task.manifest.sandbox.workdir(), candidates.is_empty());
    let check = |(index, Candidate { case, output }): (usize, Candidate)| {
        let mut lay = |ending: &str, content: Vec<u8>| {
            let path = format!("{FOLDER}/{index}.{ending}");
            tree.insert(TreePath::new(&path).expect("a valid path"), File::regular(content));
            format!("{workdir}/{path}")
        };
        // Validators append a file's name to the folder's, so it ends with a slash.
        let feedback = format!("{workdir}/{FOLDER}/{index}/");
        let answer = case.answer().unwrap_or_default();
        let arguments = [lay("in", case.input.clone().into()), lay("ans", answer.into()), feedback.clone()];
        Check { argv: checker.command.argv(&arguments), output: lay("out", output), feedback }
    };
    let checks = candidates.into_iter().enumerate().map(check).collect();
    let build = checker.build.as_ref().filter(|_| built.is_empty()).map(|build| build.argv(&[]));
    plan.job(Runner::Cases, tree, &Params { build, sends_build, checks })
}

/// One for each of the `count` candidates that the job had.
pub(super) fn rulings(output: &Output, nonce: &str, count: usize) -> Vec<Ruling> {
    let unfinished = failure(output, nonce).unwrap_or_else(|| "it was not run".to_owned());
    let mut rulings = vec![Ruling::Broken(unfinished); count];
    for observed in outputs::read(output, nonce) {
        let Observed::Step { index, end, status, data } = observed else { continue };
        let Some(ruling) = rulings.get_mut(index) else { continue };
        let message = clip(String::from_utf8_lossy(&data).trim(), MESSAGE_BYTES);
        *ruling = match (end, status) {
            (End::Exited, ACCEPTED) => Ruling::Accepted,
            (End::Exited, REJECTED) => Ruling::Rejected(message),
            (End::Exited, _) => {
                Ruling::Broken(format!("it ended with status {status}, not {ACCEPTED} or {REJECTED}: {message}"))
            }
            _ => Ruling::Broken("it printed too much".to_owned()),
        };
    }
    rulings
}

/// Why the checker's run as a whole failed, if it did.
fn failure(output: &Output, nonce: &str) -> Option<String> {
    let results = events::read(output, nonce);
    let fault = fault_of(output.ending).or(results.fault)?;
    Some([vec![format!("its run ended as {fault}")], results.notes].concat().join(": "))
}

/// The runs in which sealing tries a task's checker by itself.
pub struct Probe {
    checker: CheckerSection,
    cases: Vec<Case>,
}

impl Probe {
    /// `None` if the task has no checker.
    pub fn of(task: &Task) -> Option<Self> {
        let (section, mut cases) = super::has_checker(&task.manifest).then(|| rows::of(task).ok())??;
        cases.retain(|case| case.chosen && case.answer().is_some());
        Some(Self { checker: section.checker?, cases })
    }

    pub fn build_job(&self, plan: &Plan) -> Option<Job> {
        self.checker.build.as_ref().map(|_| job(plan, &self.checker, Vec::new()))
    }

    /// The files that the build made, in base64. There are none if they cannot be kept.
    pub fn built(output: &Output, nonce: &str) -> Result<BTreeMap<TreePath, String>, InvalidInput> {
        if let Some(how) = failure(output, nonce) {
            return Err(format!("the checker does not build; {how}").into());
        }
        let files = outputs::read(output, nonce).filter_map(|observed| match observed {
            Observed::File { path, data } => Some(TreePath::new(&path).map(|path| (path, STANDARD.encode(data)))),
            Observed::Step { .. } => None,
        });
        Ok(files.collect::<Result<_, _>>().unwrap_or_default())
    }

    /// Each case's own answer, and then nonsense.
    fn candidates(&self) -> (Vec<Candidate<'_>>, Vec<Candidate<'_>>) {
        let own = self.cases.iter().map(|case| Candidate { case, output: case.answer().unwrap_or_default().into() });
        let first = self.cases.iter().take(CASES_WITH_NONSENSE);
        let nonsense = first.flat_map(|case| NONSENSE.map(|output| Candidate { case, output: output.into() }));
        (own.filter(|one| !one.output.is_empty()).collect(), nonsense.collect())
    }

    pub fn job(&self, plan: &Plan) -> Job {
        let (mut all, nonsense) = self.candidates();
        all.extend(nonsense);
        job(plan, &self.checker, all)
    }

    fn rulings(&self, output: &Output, nonce: &str) -> Vec<Ruling> {
        let (own, nonsense) = self.candidates();
        rulings(output, nonce, own.len() + nonsense.len())
    }

    pub fn is_always_broken(&self, output: &Output, nonce: &str) -> bool {
        self.rulings(output, nonce).iter().all(|ruling| matches!(ruling, Ruling::Broken(_)))
    }

    /// An answer may be only a hint for the checker, so a reference that passes outweighs a checker that dislikes one.
    pub fn findings(&self, output: &Output, nonce: &str, has_reference: bool) -> Findings {
        let ((own, _), rulings) = (self.candidates(), self.rulings(output, nonce));
        let (of_own, of_nonsense) = rulings.split_at(own.len());
        let broken = |rulings: &[Ruling]| {
            rulings.iter().find_map(|ruling| if let Ruling::Broken(how) = ruling { Some(how.clone()) } else { None })
        };
        let mut findings = Findings::default();
        if !of_nonsense.is_empty() && of_nonsense.iter().all(|ruling| *ruling == Ruling::Accepted) {
            findings.problems.push("the checker accepts empty output and nonsense, so it cannot fail".to_owned());
        }
        let unshown = if self.is_always_broken(output, nonce) { &rulings } else { of_own };
        if let Some(how) = broken(unshown).filter(|_| !has_reference) {
            findings.problems.push(format!("the checker breaks, and no reference shows that it works; {how}"));
        }
        if let Some(how) = broken(of_nonsense) {
            findings.notes.push(format!(
                "the checker breaks on malformed output, so such an answer is an unscored `error` where it should \
                 fail; {how}"
            ));
        }
        let refused = own.iter().zip(of_own).filter(|(_, ruling)| **ruling != Ruling::Accepted);
        let refused = some_of(refused.map(|(one, _)| &one.case.id));
        if !refused.is_empty() {
            findings.notes.push(format!("the checker does not accept these cases' own answers as output: {refused}"));
        }
        findings
    }
}
