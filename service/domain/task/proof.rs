//! What sealing concludes from the reference's runs.

use std::collections::{BTreeMap, BTreeSet};

use super::{Task, logged_ids::LoggedIds};
use crate::domain::{
    text::{clip, nearest, some_of},
    verdict::{
        Reason, Results, Status, function_of,
        pass_rule::{Baseline, Judgement, Required, counts},
    },
};

const TO_EXCLUDE: &str = "mend the reference or those tests, or leave them out with ";
const MAX_SUGGESTED_EXCLUSIONS: usize = 20;

/// Problems refuse a task; notes only inform its author.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

/// The status of each test that the manifest selects and no agent can edit.
pub fn selected(task: &Task, results: &Results) -> Required {
    let (manifest, tests) = (&task.manifest, &results.tests);
    let all_named =
        |names: &[String]| names.iter().flat_map(|name| manifest.named(tests, name)).cloned().collect::<BTreeSet<_>>();
    let (mut required, excluded) = (all_named(&manifest.require), all_named(&manifest.exclude));
    if !manifest.require_logged.is_empty() {
        let logged = LoggedIds::of(tests.keys());
        let matches = manifest.require_logged.iter().flat_map(|name| unskipped(logged.matches(name), results));
        required.extend(matches.map(str::to_owned));
    }
    let chosen = |id: &String| (!manifest.names_its_tests() || required.contains(id)) && !excluded.contains(id);
    let counted = tests.iter().filter(|(id, result)| chosen(id) && counts(result, &task.trusted));
    counted.map(|(id, result)| (id.clone(), result.status)).collect()
}

/// A log lists a name for the test that passed, and not for a namesake that was skipped.
fn unskipped<'a>(namesakes: &[&'a str], results: &Results) -> Vec<&'a str> {
    let any_passed = namesakes.iter().any(|id| results.status(id).is_pass());
    namesakes.iter().copied().filter(|id| !any_passed || results.status(id) != Status::Skipped).collect()
}

/// Chooses the required tests from a run of the reference.
pub fn required(task: &Task, reference: &Results, findings: &mut Findings) -> Required {
    let manifest = &task.manifest;
    let explicit = manifest.names_its_tests();
    // What did not build may hold none of the named tests, unless nothing ran at all.
    let may_be_harmless = |fault: &Reason| explicit && *fault == Reason::BuildFailed && !reference.tests.is_empty();
    if let Some(fault) = reference.fault.filter(|fault| !may_be_harmless(fault)) {
        findings.problems.push(format!("the reference does not pass ({fault}){}", explanation(reference)));
        return Required::new();
    }
    let selected = selected(task, reference);
    for name in manifest.require.iter().filter(|name| manifest.named(&selected, name).next().is_none()).take(20) {
        let why = match manifest.named(&reference.tests, name).next() {
            Some(_) => "is excluded, or is defined in a file that an agent can edit".to_owned(),
            None => match nearest(name, reference.tests.keys().map(String::as_str)) {
                Some(id) => format!("did not run; the nearest id is {id}{}", explanation(reference)),
                None => format!("did not run{}", explanation(reference)),
            },
        };
        findings.problems.push(format!("`require` names {name}, which {why}"));
    }
    findings.problems.extend(unmet_logged_ids(task, reference, &selected));
    let lowest = if explicit { Status::Xfailed } else { Status::Xpassed };
    let (required, unmet): (Required, Required) = selected.into_iter().partition(|(_, status)| *status >= lowest);
    if !unmet.is_empty() {
        let list = some_of(unmet.iter().map(|(id, status)| match &reference.tests[id].message {
            Some(message) => format!("{id} ({status}: {})", clip(message, 200)),
            None => format!("{id} ({status})"),
        }));
        if explicit || required.is_empty() {
            findings.problems.push(format!("the reference does not pass {list}"));
        } else if unmet.values().any(|status| *status == Status::Failed) {
            let failed = unmet.iter().filter(|(_, status)| **status == Status::Failed).map(|(id, _)| id.as_str());
            let ids = toml::Value::from(Vec::from_iter(failed.take(MAX_SUGGESTED_EXCLUSIONS)));
            findings
                .problems
                .extend([format!("the reference does not pass {list}"), format!("{TO_EXCLUDE}exclude = {ids}")]);
        } else {
            findings.notes.push(format!("these tests do not count, because the reference does not pass them: {list}"));
        }
    } else if required.is_empty() && !explicit {
        findings.problems.push(format!("no test in hidden/ or under `protected` ran{}", explanation(reference)));
    }
    let mut note = |what: &str, ids: Vec<&String>| {
        findings.notes.extend((!ids.is_empty()).then(|| format!("{what}: {}", some_of(ids))));
    };
    let editable = reference.tests.iter().filter(|(_, result)| !counts(result, &task.trusted));
    note("these tests earn no pass, because an agent can edit them", editable.map(|(id, _)| id).collect());
    let unused = manifest.exclude.iter().filter(|name| manifest.named(&reference.tests, name).next().is_none());
    note("`exclude` names tests that did not run", unused.collect());
    let is_visible =
        |file: &String| task.hidden.get(file).is_none_or(|hidden| task.workspace.get(file) == Some(hidden));
    let files = required.keys().flat_map(|id| &reference.tests[id].files).collect::<BTreeSet<_>>();
    if files.iter().all(|file| is_visible(file)) {
        note("every required test is visible to agents, in", files.into_iter().collect());
    }
    required
}

/// The tests that a refusal's problems advise to `exclude`.
pub fn suggested_exclusions(problems: &[String]) -> Option<Vec<String>> {
    let mut keys: BTreeMap<String, _> =
        problems.iter().find_map(|one| toml::from_str(one.strip_prefix(TO_EXCLUDE)?).ok())?;
    keys.remove("exclude")
}

/// Each id in `require_logged` must match, and each match must count unless the author excluded it.
fn unmet_logged_ids(task: &Task, reference: &Results, selected: &Required) -> Vec<String> {
    let (names, tests) = (&task.manifest.require_logged, &reference.tests);
    if names.is_empty() {
        return Vec::new();
    }
    let logged = LoggedIds::of(tests.keys());
    let excluded: BTreeSet<&str> =
        task.manifest.exclude.iter().flat_map(|name| task.manifest.named(tests, name)).map(String::as_str).collect();
    let mut unmatched = names.iter().filter(|name| logged.matches(name).is_empty()).peekable();
    let near = unmatched.peek().and_then(|name| nearest(name, tests.keys().map(String::as_str)));
    let near = near.map(|id| format!("; the id nearest to the first is {id}")).unwrap_or_default();
    let unmatched = some_of(unmatched);
    let matches = names.iter().flat_map(|name| unskipped(logged.matches(name), reference));
    let editable = some_of(matches.filter(|id| !selected.contains_key(*id) && !excluded.contains(*id)));
    let problems = [
        (!unmatched.is_empty())
            .then(|| format!("no test that ran matches {unmatched}{near}{}", explanation(reference))),
        (!editable.is_empty()).then(|| format!("these tests are defined in a file that an agent can edit: {editable}")),
    ];
    problems.into_iter().flatten().map(|problem| format!("`require_logged`: {problem}")).collect()
}

/// What the pass rule needs to know of the reference's run, beyond the `required` tests.
pub fn baseline(task: &Task, required: &Required, reference: &Results) -> Baseline {
    let manifest = &task.manifest;
    let functions = BTreeSet::from_iter(required.keys().map(|id| function_of(id)));
    // A required id that did not run as such stands for all that share it, as namesakes in a JUnit report do.
    let is_split = |function: &str| required.contains_key(function) && !reference.tests.contains_key(function);
    let others = reference
        .tests
        .keys()
        .filter(|id| !required.contains_key(*id) && functions.contains(function_of(id)) && !is_split(function_of(id)));
    let by_function = BTreeMap::from_iter(functions.iter().map(|function| ((*function).to_owned(), ())));
    let whole = BTreeSet::from_iter(manifest.require.iter().flat_map(|name| manifest.named(&by_function, name)));
    let in_part = by_function.keys().filter(|function| manifest.names_its_tests() && !whole.contains(function));
    Baseline {
        uncounted: others.cloned().collect(),
        named_parameters: in_part.cloned().collect(),
        exits_cleanly: reference.exit_status == Some(0),
    }
}

/// The selected tests whose results differ between two runs. The ids of their parameters may differ.
pub fn differences(task: &Task, first: &Results, second: &Results) -> Vec<String> {
    let (first, second) = (selected(task, first), selected(task, second));
    let mut balance = BTreeMap::<_, i64>::new();
    for (tests, weight) in [(&first, 1), (&second, -1)] {
        tests.iter().for_each(|(id, status)| *balance.entry((function_of(id), *status)).or_default() += weight);
    }
    let uneven = BTreeSet::from_iter(balance.iter().filter(|(_, sum)| **sum != 0).map(|((function, _), _)| *function));
    let status = |tests: &Required, id: &String| tests.get(id).copied().unwrap_or(Status::Missing);
    let ids: BTreeSet<&String> = first.keys().chain(second.keys()).collect();
    let differs = |(id, one, other): &(&String, Status, Status)| {
        one != other && (uneven.contains(function_of(id)) || *one.min(other) != Status::Missing)
    };
    let pairs = ids.into_iter().map(|id| (id, status(&first, id), status(&second, id)));
    pairs.filter(differs).map(|(id, one, other)| format!("{id} ({one}, then {other})")).collect()
}

/// What the reference loses by running apart from the tests, if anything.
pub fn lost_by_separation(task: &Task, together: &Results, apart: &Results) -> Option<String> {
    if let Some(fault) = apart.fault.filter(|_| apart.fault != together.fault) {
        return Some(format!("the reference does not pass ({fault}){}", explanation(apart)));
    }
    let differences = differences(task, together, apart);
    let failing = apart.tests.iter().filter(|(id, test)| test.status < together.status(id));
    let example = failing.filter_map(|(_, test)| Some(format!("; for example: {}", test.message.as_ref()?))).next();
    let list = some_of(differences);
    (!list.is_empty()).then(|| format!("the reference's results change: {list}{}", example.unwrap_or_default()))
}

/// How an answer failed, for its author.
pub fn how_it_failed(reason: Reason, judgement: &Judgement) -> String {
    let total = judgement.passed + judgement.shortfalls.len();
    match some_of(judgement.shortfalls.keys()) {
        ids if ids.is_empty() => reason.to_string(),
        ids => format!("{reason}, with {} of {total} passed; not passed: {ids}", judgement.passed),
    }
}

/// The verifier's own words on a run, ready to end a sentence.
pub fn explanation(results: &Results) -> String {
    if results.notes.is_empty() { String::new() } else { format!(": {}", clip(&results.notes.join("\n"), 4000)) }
}
