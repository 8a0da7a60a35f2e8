//! The runs that make a verdict.
//!
//! A plain run is faithful and can be forged. A separate run cannot be forged, and is not faithful. So every pass
//! needs a plain run, and is confirmed by a separate run where that passes too, and else by altered tests.

use super::{
    altered::{self, Check},
    credit,
    executor::{Executor, Run},
};
use crate::{
    domain::{
        Tree,
        run::Ending,
        task::{Calibration, IsolationChoice},
        text::some_of,
        verdict::{
            Decision, Isolation, Reason,
            pass_rule::{Judgement, Required},
        },
    },
    sandbox::SandboxError,
    verifier::Purpose,
};

/// Under `auto`, a separate run only spares the altered tests, so a slow one is not waited for.
const SEPARATE_PATIENCE: f64 = 10.0;
const MIN_SEPARATE_SECONDS: f64 = 3.0;
pub(super) const UNCONFIRMED: &str =
    "nothing confirms this pass: the tests ran beside the submission, and none could be altered";

/// What sealing froze, and a submission is held to.
#[derive(Clone, Copy)]
pub struct Standard<'a> {
    pub required: &'a Required,
    pub calibration: &'a Calibration,
    pub isolation: Isolation,
}

pub struct Graded {
    pub judgement: Judgement,
    /// How many tests count towards its score, if it fails.
    pub credited: usize,
    pub isolation: Isolation,
    /// For the agent, so it is fixed text.
    pub detail: Option<String>,
    /// What became of the workspace's own tests. It names only tests that the agent can read.
    pub existing: Option<String>,
    /// They may quote hidden material.
    pub notes: Vec<String>,
    pub log: Vec<u8>,
}

impl Graded {
    fn of(executor: &Executor, standard: Standard, run: Run) -> Self {
        let task = executor.task();
        let mut judgement = standard.calibration.judge(task, standard.required, &run.results);
        if let Decision::NoPass(reason) = &mut judgement.decision {
            *reason = executor.verifier().reason(*reason);
        }
        let disk_mb = task.manifest.sandbox.limits().disk_mb;
        let too_large = || format!("the submission does not fit the sandbox's disk: `disk_mb` is {disk_mb}");
        let detail = (run.ending == Ending::TooLarge).then(too_large).or(run.results.detail);
        Self {
            judgement,
            credited: 0,
            isolation: standard.isolation,
            detail,
            existing: None,
            notes: run.results.notes,
            log: run.log,
        }
    }

    fn passes(&self) -> bool {
        self.judgement.decision == Decision::Pass
    }

    pub(super) fn failing(mut self, reason: Reason, note: String) -> Self {
        self.judgement.decision = Decision::NoPass(reason);
        self.notes.insert(0, note);
        self
    }
}

pub(crate) async fn grade(
    executor: &mut Executor<'_>,
    standard: Standard<'_>,
    tree: &Tree,
) -> Result<Graded, SandboxError> {
    let calibration = standard.calibration;
    // The weak tests of a separate run that passed.
    let mut weak = None;
    let gives_credit = executor.task().manifest.gives_partial_credit();
    let mut unforged = Default::default();
    if standard.isolation == Isolation::Separate && executor.verifier().can_separate() {
        let is_demanded = executor.task().manifest.isolation == IsolationChoice::Separate;
        let patience = calibration.separate_seconds.map(|usual| (usual * SEPARATE_PATIENCE).max(MIN_SEPARATE_SECONDS));
        let seconds = patience.filter(|_| !is_demanded);
        let mut run = executor.run(calibration, tree, Purpose::Separate { seconds }).await?;
        let its_weak = std::mem::take(&mut run.results.weak);
        let apart = Graded::of(executor, standard, run);
        if gives_credit {
            unforged = credit::unforged(standard.required, &apart.judgement, &its_weak);
        }
        match apart.passes() {
            true => weak = Some(its_weak),
            // Such a task never runs a wrong answer beside its tests.
            false if is_demanded && apart.judgement.shortfalls.is_empty() => return Ok(apart),
            false if is_demanded => return Ok(Graded { credited: unforged.len(), ..apart }),
            false => {}
        }
    }

    let run = executor.run_and_check(calibration, tree, Purpose::Plain).await?;
    let mut graded = Graded::of(executor, standard, run);
    if !graded.passes() && gives_credit {
        return credit::confirm(executor, standard, tree, graded, &unforged).await;
    }
    if !graded.passes() || executor.verifier().isolation() != Isolation::Shared {
        return Ok(graded);
    }
    if weak.is_none() {
        graded.isolation = Isolation::Shared;
    }

    if !calibration.existing.is_empty() {
        let run = executor.run(calibration, tree, Purpose::Existing).await?;
        let found = calibration.existing.judge(&run.results);
        if let Decision::NoPass(reason) = found.decision {
            let ids = some_of(found.broken.iter().chain(found.missing.iter().filter(|_| run.results.fault.is_some())));
            let note = format!("it breaks tests that the workspace already had: {ids}");
            let (notes, existing) = (run.results.notes, Some(note.clone()));
            return Ok(Graded { notes, existing, log: run.log, ..graded }.failing(reason, note));
        } else if !found.missing.is_empty() {
            graded.existing = Some(format!("tests that the workspace had are missing: {}", some_of(found.missing)));
            graded.notes.extend(graded.existing.clone());
        }
    }

    let found = altered::check(executor, standard, tree, weak.as_ref()).await?;
    Ok(match (found.accusation(), found) {
        (Some((reason, note)), _) => graded.failing(reason, note),
        (None, Check::NothingToAlter) if weak.is_none() => Graded { detail: Some(UNCONFIRMED.to_owned()), ..graded },
        (None, _) => graded,
    })
}
