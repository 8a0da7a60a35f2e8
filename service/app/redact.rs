//! What a caller may see. Every view of a trial, a task or a gate is made here and nowhere else.

use std::collections::HashMap;

use super::{
    Caller,
    wire::{
        Attestation, AuditView, CellView, GateReview, GateTaskView, GateView, GenerationReview, GenerationView,
        ReplayView, RevocationView, TaskView, TestView, TrialView, VerdictView, VersionView,
    },
};
use crate::{
    domain::{
        InstallationId, Role,
        change::ChangeReport,
        experiment::{Cell, Plan, gate::Score},
        ledger::chain::Link,
        task::{Feedback, Slice},
        verdict::{Outcome, SealState, TrialState, pass_rule::Required},
    },
    report::{
        gate::{GateReport, Round, points_per_item},
        rate::Rate,
    },
    store::{
        Audit, GateTask, LatestAnnotations, Replay, Revocation, StoredResults, TaskVersion, Trial, TrialStatus, Verdict,
    },
    verifier::cases::languages_of,
};

/// How much of a trial a caller sees, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    /// Not even that it exists.
    Nothing,
    Accepted,
    Verdict,
    Counts,
    Tests,
    Full,
}

pub fn sight(caller: &Caller, trial: &Trial) -> Sight {
    let is_its_work = trial.agent() == caller.name();
    match () {
        _ if caller.is_staff() => Sight::Full,
        _ if caller.acts_as(Role::Ci) && trial.change.is_some() => agents_sight(trial),
        _ if caller.is_agent() && is_its_work && caller.may_open(&trial.task) => agents_sight(trial),
        _ => Sight::Nothing,
    }
}

/// A check's report and log come from tests that its agent can read anyway, so all who know of it see them.
pub fn shows_results(sight: Sight, trial: &Trial) -> bool {
    sight >= Sight::Tests || trial.change.is_some()
}

pub fn shows_log(sight: Sight, trial: &Trial) -> bool {
    sight == Sight::Full || trial.change.is_some()
}

/// What an agent sees of a trial of its own.
fn agents_sight(trial: &Trial) -> Sight {
    match (trial.slice, trial.feedback) {
        (Slice::HeldOut, _) => Sight::Accepted,
        // Its hidden tests count as one.
        _ if trial.change.is_some() => Sight::Counts,
        (Slice::Seen, Feedback::Verdict) => Sight::Verdict,
        (Slice::Seen, Feedback::Counts) => Sight::Counts,
        (Slice::Seen, Feedback::Tests) => Sight::Tests,
        (Slice::Seen, Feedback::Full) => Sight::Full,
    }
}

/// `None` if the caller may not know of the trial.
pub fn trial(caller: &Caller, status: TrialStatus, results: Option<(Required, StoredResults)>) -> Option<TrialView> {
    trial_in(sight(caller, &status.trial), status, results)
}

/// A trial as a webhook carries it. Its receiver may be the agent's harness, whoever submitted the trial.
pub fn announced(status: TrialStatus) -> Option<TrialView> {
    trial_in(agents_sight(&status.trial), status, None)
}

pub fn annotated(trial: TrialView, latest: LatestAnnotations) -> TrialView {
    let more_annotations = latest.iter().any(Option::is_none);
    TrialView { annotations: latest.into_iter().flatten().map(Into::into).collect(), more_annotations, ..trial }
}

fn trial_in(sight: Sight, status: TrialStatus, results: Option<(Required, StoredResults)>) -> Option<TrialView> {
    let TrialStatus { trial, running, revoked, verdict, .. } = status;
    let state = match sight {
        Sight::Nothing => return None,
        Sight::Accepted => TrialState::Accepted,
        _ if verdict.is_some() => TrialState::Done,
        _ if running => TrialState::Running,
        _ => TrialState::Queued,
    };
    Some(TrialView {
        id: trial.id,
        state,
        task: trial.task,
        version: trial.version,
        attempt: trial.attempt,
        principal: trial.principal,
        submitted_at: trial.submitted_at,
        form: trial.form,
        claim: trial.claim,
        deliverable: trial.deliverable,
        not_counted: None,
        labels: trial.labels,
        record: trial.record,
        annotations: Vec::new(),
        more_annotations: false,
        after_full_feedback: trial.after_full_feedback,
        revoked,
        change: trial.change,
        verdict: verdict.filter(|_| sight >= Sight::Verdict).map(|verdict| self::verdict(sight, verdict.0, results)),
    })
}

fn verdict(sight: Sight, verdict: Verdict, results: Option<(Required, StoredResults)>) -> VerdictView {
    let report = results.as_ref().and_then(|(_, results)| {
        // Code that has read the hidden tests could spell them out in which lines it runs.
        let (report, with_hidden) = (results.change.clone()?, results.lines_with_hidden.clone());
        Some(ChangeReport { lines: with_hidden.filter(|_| sight == Sight::Full).or(report.lines), ..report })
    });
    let results = results.filter(|_| sight >= Sight::Tests);
    let notes = results.as_ref().filter(|_| sight == Sight::Full).map(|(_, results)| results.notes.clone());
    // Only the ids frozen at sealing are shown: a submission can invent others to carry hidden text out.
    let tests = results.filter(|_| verdict.change.is_none()).map(|(required, mut results)| {
        let test = |(id, status)| match results.shortfalls.remove(&id) {
            Some(short) => TestView {
                id,
                status: short.status,
                satisfied: false,
                message: short.message.filter(|_| sight == Sight::Full),
            },
            None => TestView { id, status, satisfied: true, message: None },
        };
        required.into_iter().map(test).collect()
    });
    // Counts give a key away: change one item at a time, and watch them move.
    let counts_withheld = sight < Sight::Counts;
    let (passed, required) = match counts_withheld {
        true => (i32::from(verdict.outcome == Outcome::Pass), 1),
        false => (verdict.passed, verdict.required),
    };
    let score = match verdict.outcome {
        Outcome::Pass => Some(1.0),
        Outcome::Fail if counts_withheld => Some(0.0),
        Outcome::Fail => Some(f64::from(verdict.credited.unwrap_or(0)) / f64::from(required.max(1))),
        Outcome::Error => None,
    };
    VerdictView {
        class: verdict.class,
        outcome: verdict.outcome,
        reason: verdict.reason,
        isolation: verdict.isolation,
        passed,
        required,
        counts_withheld,
        score,
        unexercised: verdict.unexercised.unwrap_or_default(),
        report,
        ignored_paths: verdict.ignored_paths,
        repairs: verdict.repairs,
        detail: verdict.detail,
        recorded_at: verdict.recorded_at,
        provenance: verdict.provenance,
        tests,
        notes,
    }
}

/// A task as a list shows it.
pub fn task(caller: &Caller, version: TaskVersion) -> TaskView {
    let (state, sealed, staff) = (state(&version), version.sealed, !caller.is_agent());
    let manifest = sealed.manifest;
    let languages = languages_of(&manifest).into_iter().map(|one| (one.name, one.file.to_string())).collect();
    TaskView {
        id: sealed.task,
        version: version.version,
        state,
        verifier: manifest.verifier,
        isolation: sealed.isolation,
        feedback: manifest.feedback,
        slice: manifest.slice,
        max_attempts: manifest.attempts().unwrap_or(0),
        limits: manifest.sandbox.limits(),
        writable: manifest.writable,
        protected: manifest.protected,
        completion: manifest.completion,
        languages,
        unproven: sealed.unproven.unwrap_or_default(),
        sealed_at: version.sealed_at,
        // A revocation's reason may describe the hidden tests.
        revocation: version.revocation.filter(|_| staff).map(Into::into),
        labels: staff.then_some(manifest.labels),
        covers: staff.then_some(manifest.covers),
        noop_passes: staff.then_some(manifest.noop_passes),
        sealed_by: staff.then_some(sealed.sealed_by),
        image_id: sealed.image_id.filter(|_| staff),
        required: staff.then_some(sealed.required),
        prompt: None,
        tests: None,
        notes: None,
        versions: None,
        audit: None,
    }
}

/// What staff are shown of a task besides.
pub struct TaskHistory {
    pub tests: Required,
    pub versions: Vec<TaskVersion>,
    pub audit: Option<Audit>,
}

/// A task as its own page shows it. An agent gets the prompt, and nothing of `history`.
pub fn whole_task(caller: &Caller, version: TaskVersion, prompt: String, history: Option<TaskHistory>) -> TaskView {
    let notes = version.sealed.notes.clone();
    let view = TaskView { prompt: Some(prompt), ..task(caller, version) };
    let Some(history) = history.filter(|_| !caller.is_agent()) else { return view };
    let brief = |one: &TaskVersion| VersionView { version: one.version, state: state(one), sealed_at: one.sealed_at };
    TaskView {
        tests: Some(history.tests),
        notes: Some(notes),
        versions: Some(history.versions.iter().map(brief).collect()),
        audit: history.audit.and_then(|latest| audit(caller, latest)),
        ..view
    }
}

/// An audit quotes the reference and the hidden tests, so an agent sees none of it.
pub fn audit(caller: &Caller, audit: Audit) -> Option<AuditView> {
    let Audit { id, task, version, requested_by, requested_at, options, running, progress, result } = audit;
    let (state, options, result) = (job_state(result.is_some(), running), options.0, result.map(|result| result.0));
    (!caller.is_agent()).then_some(AuditView {
        id,
        task,
        version,
        state,
        requested_by,
        requested_at,
        options,
        progress,
        result,
    })
}

fn job_state(done: bool, running: bool) -> TrialState {
    match (done, running) {
        (true, _) => TrialState::Done,
        (false, true) => TrialState::Running,
        (false, false) => TrialState::Queued,
    }
}

/// All that an agent learns of a plan: no hypothesis, label or stratum, and not which arm is the control.
pub fn cell(plan: &Plan, cell: Cell, attempts_left: i64) -> CellView {
    CellView { budget: plan.budget_for(&cell.task), cell, attempts_left }
}

fn state(version: &TaskVersion) -> SealState {
    if version.revocation.is_some() { SealState::Revoked } else { SealState::Sealed }
}

impl From<Revocation> for RevocationView {
    fn from(Revocation { task, version, reason, revoked_by, recorded_at }: Revocation) -> Self {
        Self { task, version, reason, revoked_by, revoked_at: recorded_at }
    }
}

/// `None` if the caller may not see the verdict. It is made to be passed on, so it never has test names or notes.
pub fn attestation(
    caller: &Caller,
    status: TrialStatus,
    installation: InstallationId,
    ledger: Link,
) -> Option<Attestation> {
    let sight = sight(caller, &status.trial).min(Sight::Counts);
    let recorded = status.verdict.filter(|_| sight >= Sight::Verdict)?.0;
    Some(Attestation {
        installation,
        ledger,
        trial: recorded.trial,
        attempt: recorded.attempt,
        claim: recorded.claim,
        deliverable: recorded.deliverable.clone(),
        after_full_feedback: recorded.after_full_feedback,
        revoked: status.revoked,
        change: recorded.change.clone(),
        verdict: verdict(sight, recorded, None),
    })
}

/// `None` for an agent.
pub fn replay(caller: &Caller, status: TrialStatus, replay: Replay) -> Option<ReplayView> {
    let recorded = verdict(Sight::Counts, status.verdict.filter(|_| !caller.is_agent())?.0, None);
    let Replay { id, trial, requested_by, requested_at, running, result } = replay;
    let state = job_state(result.is_some(), running);
    Some(ReplayView { id, trial, state, requested_by, requested_at, recorded, result: result.map(|result| result.0) })
}

/// A gate as a list shows it.
pub fn gate(caller: &Caller, report: &GateReport) -> GateView {
    let gate = &report.gate;
    let tasks = |tasks: &[GateTask]| {
        tasks.iter().map(|one| GateTaskView { task: one.task.clone(), version: one.version }).collect()
    };
    GateView {
        id: gate.id.clone(),
        state: report.state(),
        agent: gate.agent.clone(),
        created_by: gate.created_by.clone(),
        created_at: gate.recorded_at,
        seen: tasks(&gate.seen),
        held_out: tasks(&gate.held_out),
        gap_limit: gate.gap_limit,
        gap_patience: gate.gap_patience,
        stall_patience: gate.stall_patience,
        release_seconds: gate.release_seconds,
        query_budget: gate.query_budget,
        queries_used: report.queries_used,
        generations: None,
        review: (!caller.is_agent()).then(|| GateReview {
            stop_reason: report.stop,
            explanation: report.explanation(),
            seen_points_per_item: points_per_item(&gate.seen),
            held_out_points_per_item: points_per_item(&gate.held_out),
            spent_tasks: report.spent.iter().map(|one| one.task.clone()).collect(),
            notes: report.notes(),
        }),
    }
}

/// A generation as its gate's table shows it. `agents_scores` has the seen scores as an agent may know them.
pub fn generation(caller: &Caller, round: &Round, agents_scores: &HashMap<i32, Score>) -> GenerationView {
    let seen = match caller.is_agent() {
        true => round.seen.and(agents_scores.get(&round.generation.number).copied()),
        false => round.seen,
    };
    let rate = |score: Score| Rate::of(score.passed as u64, score.items as u64);
    GenerationView {
        number: round.generation.number,
        submitted_at: round.generation.recorded_at,
        release_at: round.step.release_at,
        decision: round.bit,
        seen: seen.map(rate),
        trials: None,
        review: (!caller.is_agent()).then(|| GenerationReview {
            held_out: round.held_out.map(rate),
            gap: round.step.scores.map(|(scores, _)| scores.gap()),
            errors: round.errors,
            late: round.late,
        }),
    }
}
