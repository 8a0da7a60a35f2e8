//! A trial in words.

use super::change;
use crate::{
    app::wire::{AnnotationView, TestView, TrialView, VerdictView},
    cli::terminal::{Fields, limits, time},
    domain::{
        change::Change,
        text::some_of,
        verdict::{Outcome, Provenance, Reason, TrialState},
    },
};

const TESTS_SHOWN: usize = 20;

/// Such as "pass", "fail (timeout)" or "queued".
pub fn outcome(trial: &TrialView) -> String {
    match &trial.verdict {
        Some(VerdictView { outcome, reason: Some(reason), .. }) => format!("{outcome} ({reason})"),
        Some(verdict) if verdict.unexercised => format!("{} (unexercised)", verdict.outcome),
        Some(verdict) => verdict.outcome.to_string(),
        None => trial.state.to_string(),
    }
}

pub fn describe(trial: &TrialView, with_provenance: bool) -> String {
    let mut fields = Fields::default();
    fields.add("trial", trial.id);
    match (&trial.verdict, trial.state) {
        (Some(verdict), _) => add_verdict(&mut fields, verdict),
        (None, TrialState::Accepted) => _ = fields.add("note", "the task is held out, so an agent sees no verdict"),
        (None, _) => _ = fields.add("note", format!("for the verdict, run: proctor trial show {} --wait", trial.id)),
    }
    fields
        .each("note", trial.revoked.then_some("this version is revoked, so reports drop the verdict"))
        .each("note", trial.after_full_feedback.then_some("an earlier attempt had full feedback"))
        .each("claim", trial.claim)
        .each("deliverable", &trial.deliverable)
        .each("warning", &trial.not_counted)
        .each("label", trial.labels.iter().map(|(name, value)| format!("{name}={value}")));
    if with_provenance {
        fields.add("submitted", format!("{} by {}, as {}", time(trial.submitted_at), trial.principal, trial.form));
        fields.each("record", trial.record.iter().map(|(name, value)| format!("{name}={value}")));
        for AnnotationView { author, recorded_at, fields: said, .. } in &trial.annotations {
            let said = said.iter().map(|(name, value)| format!(" {name}={value}")).collect::<Vec<_>>().concat();
            fields.add("annotation", format!("{} by {author}:{said}", time(*recorded_at)));
        }
        fields.each("annotation", trial.more_annotations.then_some("there are more; `proctor trial export` gives all"));
        trial.verdict.iter().for_each(|verdict| add_provenance(&mut fields, &verdict.provenance));
    }
    let subject = match &trial.change {
        Some(Change { repo, agent, base, head, .. }) => {
            let head = head.as_ref().map_or("the working tree".to_owned(), |head| format!("{head:.12}"));
            format!("{repo}, from {base:.12} to {head}, by {agent}")
        }
        None => format!("{}@{}, attempt {}", trial.task, trial.version, trial.attempt),
    };
    fields.under(&format!("{}: {subject}", outcome(trial)))
}

/// All that a run wrote stays inside one code block.
pub fn markdown(trial: &TrialView) -> String {
    let text = describe(trial, false);
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("## Proctor: {}\n\n{fence}text\n{text}\n{fence}\n", outcome(trial).replace('_', " "))
}

fn add_verdict(fields: &mut Fields, verdict: &VerdictView) {
    let mut unmet = verdict.tests.iter().flatten().filter(|test| !test.satisfied);
    let line = |test: &TestView| match &test.message {
        Some(message) => format!("{} ({}): {message}", test.id, test.status),
        None => format!("{} ({})", test.id, test.status),
    };
    let counts = match verdict.counts_withheld {
        true => "the task does not show an agent how many passed".to_owned(),
        false => {
            let score = verdict.score.filter(|score| score.fract() != 0.0).map(|score| format!(", score {score:.3}"));
            format!("{} of {} passed{}", verdict.passed, verdict.required, score.unwrap_or_default())
        }
    };
    fields
        .add("class", format!("{}, isolation {}", verdict.class, verdict.isolation))
        .add("tests", counts)
        .each("detail", &verdict.detail)
        .each(
            "note",
            verdict.unexercised.then_some("no test that was there reaches the change, so this is not strict coverage"),
        );
    verdict.report.iter().for_each(|report| change::add_report(fields, report));
    fields
        .each("not passed", unmet.by_ref().take(TESTS_SHOWN).map(line))
        .each("not passed", Some(unmet.count()).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more")))
        .each("ignored", (!verdict.ignored_paths.is_empty()).then(|| some_of(&verdict.ignored_paths)))
        .each("repair", &verdict.repairs)
        .each("note", verdict.notes.iter().flatten());
}

fn add_provenance(fields: &mut Fields, provenance: &Provenance) {
    let mut versions = vec![format!("proctor {}", provenance.service_version)];
    versions.extend(provenance.runner_version.iter().map(|version| format!("runner {version}")));
    versions.extend(provenance.tools.iter().map(|(name, version)| format!("{name} {version}")));
    fields
        .add("sealed", format!("{} by {}", time(provenance.sealed_at), provenance.sealed_by))
        .add("verifier", &provenance.verifier_hash)
        .add("prompt", &provenance.prompt_hash)
        .add("start state", &provenance.start_state_hash)
        .add("submission", &provenance.submission_hash)
        .each("image", &provenance.image_id)
        .each("limits", provenance.image_id.as_ref().map(|_| limits(provenance.limits)))
        .add("versions", versions.join(", "))
        .each("worker", &provenance.worker)
        .each("container", provenance.container_trial.map(|number| format!("its trial {number}")));
}

/// "fail (tests_failed), 7 of 9 passed".
pub fn score(outcome: Outcome, reason: Option<Reason>, counts: Option<(i32, i32)>) -> String {
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let counts = counts.map(|(passed, required)| format!(", {passed} of {required} passed")).unwrap_or_default();
    format!("{outcome}{reason}{counts}")
}
