//! A report's sentences. They are stored in it, so an issued report keeps the words that it was issued with.

use std::collections::BTreeMap;

use super::model::ReportStatus;
use crate::{
    domain::ledger::{Counts, Week},
    report::{
        coverage::{self, Tally},
        rate::percent,
    },
};

/// Holds every caveat that the figure needs, because it is quoted without the rest.
pub(super) fn summary(week: Week, status: ReportStatus, repo: Option<&str>, tally: &Tally) -> String {
    let Counts { closed, excluded, eligible, checked, passed, strict, loose, .. } = tally.counts;
    let opening = format!("In {week}{}", if status == ReportStatus::Provisional { " (provisional)" } else { "" });
    let opening = opening + &repo.map(|repo| format!(", in {repo}")).unwrap_or_default();
    let Some((rate, [low, high])) = tally.rates.checked.rate.zip(tally.rates.checked.interval) else {
        let why = if closed == 0 { "no deliverable was closed" } else { "every closed deliverable was excluded" };
        return format!("{opening}, {why}, so the share that somebody else checked is undefined.");
    };
    let counts = &tally.counts;
    let imported = counts.strict_imported_pass + counts.strict_imported_fail + counts.loose_imported;
    let caveats = [
        (counts.failed_tests, "failed tests"),
        (counts.failed_review, "failed a review"),
        (counts.unexercised, "passed only tests that never reached the change"),
        (counts.tampering, "had a trial that was caught tampering"),
        (imported, "of the checks came from an imported log"),
        (excluded, if excluded == 1 { "more was excluded" } else { "more were excluded" }),
    ];
    let caveats = caveats.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("; {number} {what}"));
    format!(
        "{opening}, somebody else checked {checked} of the {eligible} deliverable{} that agents closed \
         ({}, 95% interval {} to {}): {strict} by tests and {loose} by review; {passed} passed{}.",
        if eligible == 1 { "" } else { "s" },
        percent(rate),
        percent(low),
        percent(high),
        caveats.collect::<String>(),
    )
}

pub(super) fn definitions() -> BTreeMap<String, String> {
    let own = [
        ("week", "An ISO week in the report's time zone, from Monday 00:00 up to but not including the next."),
        ("trend", "Each week as the ledger stood for this report, so an earlier week includes its corrections."),
        (
            "attempts_per_pass",
            "Strict trials submitted in the week that passed or failed, over those that passed. Checks, errors and \
             revoked versions are left out. It is undefined when nothing passed.",
        ),
        (
            "first_attempts",
            "Scored trials that were their agent's first at their task, in any version. Earlier trials that ended in \
             an error do not count. Every other scored trial is a later attempt.",
        ),
        ("errors", "Trials submitted in the week that could not be scored, through no fault of the submission."),
        ("correction", "A figure of an issued report that a later fact has changed. That report stays as it was."),
    ];
    coverage::definitions().into_iter().chain(own.map(|(term, meaning)| (term.into(), meaning.into()))).collect()
}
