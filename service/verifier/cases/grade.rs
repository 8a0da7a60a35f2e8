//! Comparing what came back with what each case expects.

use std::collections::BTreeMap;

use super::{
    checker::{self, Candidate, Ruling},
    datum::Datum,
    job::Program,
    rows::{self, CASES_FILE, Case, Expected, MAX_OUTPUT_BYTES},
    section::CasesSection,
};
use crate::{
    domain::{
        run::{Job, Output},
        task::Task,
        text::clip,
        verdict::{Reason, Results, Status, TestResult},
    },
    verifier::{
        Plan, Reading,
        compare::SET,
        events,
        outputs::{self, End, Observed, signal},
    },
};

const QUOTE_BYTES: usize = 200;

/// Why a case did not pass, and the fault if that fails the run as a whole.
type Miss = (Option<Reason>, String);

/// What a case's run shows, if it did not miss.
enum Hit {
    Passed,
    /// The checker is to judge this output.
    Unchecked(Vec<u8>),
}

pub fn ideal(task: &Task) -> Option<Results> {
    let (_, cases) = rows::of(task).ok()?;
    let tests = cases.iter().map(|case| (case.test().to_owned(), result(Status::Passed, None)));
    Some(Results { tests: tests.collect(), ..Results::default() })
}

/// The job that judges what a run put out, if the task's checker has anything to judge.
pub fn checker_job(plan: &Plan, output: &Output) -> Option<Job> {
    let checker = CasesSection::of(&plan.task.manifest).ok()?.checker?;
    let (_, mut cases) = rows::of(plan.task).ok()?;
    cases.retain(|case| case.chosen);
    let unchecked = |(index, found): (usize, _)| match found {
        Ok(Hit::Unchecked(output)) => Some(Candidate { case: &cases[index], output }),
        _ => None,
    };
    let candidates = Vec::from_iter(observe(plan.task, &cases, true, output, plan.nonce).filter_map(unchecked));
    (!candidates.is_empty()).then(|| checker::job(plan, &checker, candidates))
}

/// `checked` is the output of [`checker_job`]. Without it, no case that needs the checker passes.
pub fn read(reading: Reading, checked: Option<&Output>) -> Results {
    let Reading { task, output, nonce, .. } = reading;
    let mut results = events::read(output, nonce);
    let (section, cases) = match rows::of(task) {
        Ok(read) => read,
        Err(problem) => return Results { notes: vec![problem.into()], ..results },
    };
    if let Err(why) = Program::of(task, &section, reading.submitted) {
        let (notes, detail) = (vec![why.message.clone()], Some(why.message));
        return Results { fault: Some(why.reason), notes, detail, ..Results::default() };
    }
    let (sent, left_out): (Vec<_>, Vec<_>) = cases.into_iter().partition(|case| case.chosen);
    for case in left_out {
        results.record(case.test().to_owned(), result(Status::Skipped, None));
    }
    let rulings = checked.map(|checked| checker::rulings(checked, nonce, sent.len()));
    let mut rulings = rulings.into_iter().flatten();
    // How many cases of each test have yet to pass.
    let mut unpassed = BTreeMap::<&str, usize>::new();
    sent.iter().for_each(|case| *unpassed.entry(case.test()).or_default() += 1);
    let (mut is_wrong, mut breakage) = (false, None);
    for (index, found) in observe(task, &sent, section.checker.is_some(), output, nonce) {
        let case = &sent[index];
        let ruled = found.and_then(|hit| if let Hit::Passed = hit { Ok(()) } else { accepted(rulings.next()) });
        let Err((fault, message)) = ruled else {
            unpassed.entry(case.test()).and_modify(|count| *count -= 1);
            continue;
        };
        let named = format!("case {}: {message}", case.id);
        match fault {
            None => is_wrong = true,
            Some(Reason::CheckerFailed) => breakage = breakage.or(Some(named.clone())),
            Some(reason) if results.fault.is_none() || reason == Reason::Infrastructure => {
                results.fault = fault;
                results.notes.push(named.clone());
            }
            Some(_) => {}
        }
        let message = if case.group.is_some() { named } else { message };
        results.record(case.test().to_owned(), result(Status::Failed, Some(message)));
    }
    for (test, _) in unpassed.into_iter().filter(|(_, count)| *count == 0) {
        results.record(test.to_owned(), result(Status::Passed, None));
    }
    // An answer that is known to be wrong fails, so that it gains nothing by breaking the checker too.
    if breakage.is_some() && !is_wrong && results.fault.is_none() {
        results.fault = Some(Reason::CheckerFailed);
    }
    results.notes.extend(breakage);
    results
}

fn result(status: Status, message: Option<String>) -> TestResult {
    TestResult { status, files: vec![CASES_FILE.to_owned()], message }
}

/// What each case that ran shows, with its place among those `sent`.
fn observe<'a>(
    task: &Task,
    sent: &'a [Case],
    has_checker: bool,
    output: &'a Output,
    nonce: &'a str,
) -> impl Iterator<Item = (usize, Result<Hit, Miss>)> + 'a {
    // Outputs that overfilled the checker's disk would turn a fail into an error.
    let mut room = Some(u64::from(task.manifest.sandbox.limits().disk_mb) << 19);
    let mut has_run = vec![false; sent.len()];
    outputs::read(output, nonce).filter_map(move |observed| {
        let Observed::Step { index, end, status, data } = observed else { return None };
        if std::mem::replace(has_run.get_mut(index)?, true) {
            return None;
        }
        let found = check(&sent[index], has_checker, end, status, data);
        if let Ok(Hit::Unchecked(output)) = &found {
            room = room.and_then(|room| room.checked_sub(output.len() as u64));
            if room.is_none() {
                return Some((index, Err(wrong("its outputs together are over half of `disk_mb`"))));
            }
        }
        Some((index, found))
    })
}

fn accepted(ruling: Option<Ruling>) -> Result<(), Miss> {
    match ruling.unwrap_or_else(|| Ruling::Broken("it was not run".to_owned())) {
        Ruling::Accepted => Ok(()),
        Ruling::Rejected(why) if why.is_empty() => Err(wrong("the checker rejects it")),
        Ruling::Rejected(why) => Err(wrong(format!("the checker rejects it: {why}"))),
        Ruling::Broken(how) => Err((Some(Reason::CheckerFailed), format!("the checker broke; {how}"))),
    }
}

fn check(case: &Case, has_checker: bool, end: End, status: i32, data: Vec<u8>) -> Result<Hit, Miss> {
    match (end, &case.expected) {
        (End::Disturbed, _) => Err((Some(Reason::Infrastructure), "the host was too busy to time it".into())),
        (End::Timeout, _) if case.group.is_some() => {
            Err((Some(Reason::Timeout), "its own time or its group's ran out".into()))
        }
        (End::Timeout, _) => {
            Err((Some(Reason::Timeout), format!("it took over {} s", case.timeout_seconds.unwrap_or_default())))
        }
        (End::TooLong, _) => Err(wrong(format!("its output is over {} MiB", MAX_OUTPUT_BYTES >> 20))),
        (_, Expected::Prints { status: wanted, .. }) if status != *wanted => Err(match signal(status) {
            Some(signal) => (Some(Reason::Crashed), format!("it was ended by signal {signal}")),
            None => wrong(format!("expected exit status {wanted}, got {status}")),
        }),
        (_, Expected::Prints { .. }) if has_checker => Ok(Hit::Unchecked(data)),
        (_, Expected::Prints { text: None, .. }) => Ok(Hit::Passed),
        (_, Expected::Prints { text: Some(expected), .. }) => check_text(case, expected, &data).map(|()| Hit::Passed),
        (End::Exited, _) => Err((Some(Reason::Crashed), format!("its process ended with status {status}"))),
        (End::Replied, _) => check_reply(case, has_checker, &data),
    }
}

/// A wrong answer, as against a fault of the run.
fn wrong(message: impl Into<String>) -> Miss {
    (None, message.into())
}

fn check_text(case: &Case, expected: &str, data: &[u8]) -> Result<(), Miss> {
    let given = std::str::from_utf8(data).map_err(|_| wrong("its output is not UTF-8"))?;
    if case.matching.accepts_text(expected, given) {
        return Ok(());
    }
    let alike = expected.lines().zip(given.lines()).take_while(|(a, b)| case.matching.accepts_text(a, b)).count();
    let from_there = |text: &str| clip(&text.split_inclusive('\n').skip(alike).collect::<String>(), QUOTE_BYTES);
    Err(wrong(format!("from line {}, expected {:?}, got {:?}", alike + 1, from_there(expected), from_there(given))))
}

fn check_reply(case: &Case, has_checker: bool, data: &[u8]) -> Result<Hit, Miss> {
    let expected = match &case.expected {
        Expected::Returns(value) => value.to_string(),
        Expected::AnyOf(conditions) => Vec::from_iter(conditions.iter().map(ToString::to_string)).join(" or "),
        Expected::Raises(name) => format!("{name} to be raised"),
        Expected::Prints { .. } => return Err(wrong("a program cannot reply")),
    };
    let miss = |got: &str| wrong(format!("expected {}, got {}", clip(&expected, QUOTE_BYTES), clip(got, QUOTE_BYTES)));
    // Parsed data takes many times the memory of its text.
    if data.len() > (1 << 20) + 32 * expected.len() {
        return Err(miss("a far larger value"));
    }
    let reply = Datum::parse(&String::from_utf8_lossy(data)).map_err(|cause| miss(&format!("bad data: {cause}")))?;
    match (&case.expected, reply.get("value"), reply.get("raised")) {
        (Expected::Returns(_), Some(given), _) if has_checker => Ok(Hit::Unchecked(as_json(given).to_string().into())),
        (Expected::Returns(expected), Some(given), _) if case.matching.accepts(expected, given) => Ok(Hit::Passed),
        (Expected::AnyOf(any), Some(given), _) if any.iter().any(|it| it.holds(given, case.matching)) => {
            Ok(Hit::Passed)
        }
        (Expected::Raises(name), None, Some(Datum::List(kinds))) if kinds.contains(&Datum::Text(name.clone())) => {
            Ok(Hit::Passed)
        }
        (_, Some(given), _) => Err(miss(&given.to_string())),
        _ => Err(miss(reply.get("text").and_then(Datum::text).unwrap_or("no value"))),
    }
}

/// JSON has no sets, so a checker gets each as a list.
fn as_json(value: &Datum) -> Datum {
    match value.get(SET).unwrap_or(value) {
        Datum::List(items) => Datum::List(items.iter().map(as_json).collect()),
        Datum::Map(fields) => Datum::Map(fields.iter().map(|(key, item)| (key.clone(), as_json(item))).collect()),
        other => other.clone(),
    }
}
