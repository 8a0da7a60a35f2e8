//! Comparing what came back with what each case expects.

use std::{collections::HashSet, iter::zip};

use super::{
    datum::Datum,
    rows::{self, CASES_FILE, Case, Expected, MAX_OUTPUT_BYTES},
};
use crate::{
    domain::{
        text::clip,
        verdict::{
            Reason,
            results::{Results, Status, TestResult},
        },
    },
    verifier::{
        Reading, events,
        outputs::{self, End, Observed, signal},
    },
};

const QUOTE_BYTES: usize = 200;

/// Why a case did not pass, and the fault if that fails the run as a whole.
type Miss = (Option<Reason>, String);

pub fn read(reading: Reading) -> Results {
    let mut results = events::read(reading.output, reading.nonce);
    let cases = match rows::of(reading.task) {
        Ok((_, cases)) => cases,
        Err(problem) => return Results { notes: vec![problem.into()], ..results },
    };
    let result = |status, message| TestResult { status, files: vec![CASES_FILE.to_owned()], message };
    let (sent, left_out): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.chosen);
    for case in left_out {
        results.record(case.test().to_owned(), result(Status::Skipped, None));
    }
    let mut has_passed = vec![false; sent.len()];
    for observed in outputs::read(reading.output, reading.nonce) {
        let Observed::Step { index, end, status, data } = observed else { continue };
        let Some(case) = sent.get(index) else { continue };
        let Err((fault, message)) = check(case, end, status, &data) else {
            has_passed[index] = true;
            continue;
        };
        let named = format!("case {}: {message}", case.id);
        if fault.is_some() && (results.fault.is_none() || fault == Some(Reason::Infrastructure)) {
            results.fault = fault;
            results.notes.push(named.clone());
        }
        let message = if case.group.is_some() { named } else { message };
        results.record(case.test().to_owned(), result(Status::Failed, Some(message)));
    }
    // A group with a case that never ran has not passed.
    let unfinished = HashSet::<&str>::from_iter(zip(&sent, has_passed).filter(|(_, it)| !it).map(|(it, _)| it.test()));
    for case in sent.iter().filter(|case| !unfinished.contains(case.test())) {
        results.record(case.test().to_owned(), result(Status::Passed, None));
    }
    results
}

fn check(case: &Case, end: End, status: i32, data: &[u8]) -> Result<(), Miss> {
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
        (_, Expected::Prints { text: None, .. }) => Ok(()),
        (_, Expected::Prints { text: Some(expected), .. }) => check_text(case, expected, data),
        (End::Exited, _) => Err((Some(Reason::Crashed), format!("its process ended with status {status}"))),
        (End::Replied, _) => check_reply(case, data),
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

fn check_reply(case: &Case, data: &[u8]) -> Result<(), Miss> {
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
        (Expected::Returns(expected), Some(given), _) if case.matching.accepts(expected, given) => Ok(()),
        (Expected::AnyOf(any), Some(given), _) if any.iter().any(|it| it.holds(given, case.matching)) => Ok(()),
        (Expected::Raises(name), None, Some(Datum::List(kinds))) if kinds.contains(&Datum::Text(name.clone())) => {
            Ok(())
        }
        (_, Some(given), _) => Err(miss(&given.to_string())),
        _ => Err(miss(reply.get("text").and_then(Datum::text).unwrap_or("no value"))),
    }
}
