//! A check's report in words.

use crate::{
    cli::terminal::Fields,
    domain::{
        change::{ChangeReport, ChangedExpectation, ExpectationChange, FailedTest, LineCoverage},
        text::some_of,
    },
};

const TESTS_SHOWN: usize = 20;

pub fn add_report(fields: &mut Fields, report: &ChangeReport) {
    let list = |ids: &[String]| (!ids.is_empty()).then(|| some_of(ids));
    fields
        .each("does not build", &report.build_errors)
        .each("fails", first_of(report.failures.iter().map(failure)))
        .each("expectation", first_of(report.changed_expectations.iter().map(expectation)))
        .each("hidden tests", report.hidden_tests)
        .each("changed lines", report.lines.as_ref().map(lines))
        .each(
            "not run",
            report
                .lines
                .as_ref()
                .and_then(|lines| list(&Vec::from_iter(lines.not_run.iter().map(ToString::to_string)))),
        )
        .each("fail at the base", list(&report.evidence).map(|ids| format!("{ids} (the change's own tests)")))
        .each("red or flaky before", list(&report.unsteady_at_base));
}

fn first_of(lines: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let rest = lines.len().checked_sub(TESTS_SHOWN).filter(|rest| *rest > 0);
    lines.take(TESTS_SHOWN).chain(rest.map(|rest| format!("and {rest} more")))
}

fn with_message(text: String, message: Option<&str>) -> String {
    message.map_or(text.clone(), |message| format!("{text}\n{message}"))
}

fn failure(test: &FailedTest) -> String {
    with_message(test.id.clone(), test.message.as_deref())
}

fn expectation(test: &ChangedExpectation) -> String {
    let how = match test.how {
        ExpectationChange::Fails => "fails in the base's form",
        ExpectationChange::Gone => "is gone or deselected",
        ExpectationChange::Skipped => "is skipped",
        ExpectationChange::LostAssertions => "has lost assertions",
    };
    with_message(format!("{} {how}", test.id), test.message.as_deref())
}

fn lines(lines: &LineCoverage) -> String {
    match lines {
        LineCoverage { reached_by_build: true, .. } => {
            "only dependencies and build files, which the build reaches".to_owned()
        }
        LineCoverage { changed: 0, .. } => "no code outside the tests".to_owned(),
        LineCoverage { changed, run, run_by_own_tests, .. } => {
            format!("{run} of {changed} run by the tests that were there, and {run_by_own_tests} by the change's own")
        }
    }
}
