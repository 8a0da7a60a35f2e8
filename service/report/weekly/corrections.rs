//! What facts recorded after a report was issued do to its figures.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    compile::counts,
    model::{Change, Correction, WeeklyReport},
    trials::WeeksTrials,
};
use crate::{
    domain::ledger::{Count, Counts},
    store::{Moment, Result, Selection, Store},
};

/// A figure that is absent is zero.
type Figures = BTreeMap<String, u64>;

/// Only those that `report` states: a figure that is newer than a report corrects nothing in it.
fn figures(report: &WeeklyReport, counts: &Counts, trials: &WeeksTrials) -> Figures {
    let totals = [("scored", trials.scored), ("passed", trials.passed), ("dropped", trials.dropped)];
    let stated = report.trials.first_attempts.is_some();
    let newer = [
        ("first_attempts.scored", trials.first_attempts.map(|rate| rate.denominator)),
        ("first_attempts.passed", trials.first_attempts.map(|rate| rate.numerator)),
        ("tampering", trials.tampering),
    ];
    let newer = newer.into_iter().filter_map(|(name, number)| Some((name, number.filter(|_| stated)?)));
    let totals = totals.into_iter().chain(newer);
    (Count::ALL.iter().filter(|count| report.states(**count)).map(|count| (count.to_string(), counts.get(*count))))
        .chain(totals.map(|(name, number)| (format!("trials.{name}"), number)))
        .chain(trials.errors.iter().map(|(reason, number)| (format!("trials.errors.{reason}"), *number)))
        .collect()
}

/// How the report's own window now differs from its figures, as amended by the `stated` changes in order.
pub(crate) async fn changes_since(
    store: &Store,
    report: &WeeklyReport,
    stated: &[Change],
    moment: Moment,
) -> Result<Vec<Change>> {
    let mut was = figures(report, &report.coverage.counts, &report.trials);
    was.extend(stated.iter().map(|change| (change.figure.clone(), change.now)));
    let trials = WeeksTrials::of(store.count_trials(report.from, report.to, moment).await?);
    let now = figures(report, &counts(store, (report.from, report.to), &Selection::all(moment)).await?, &trials);
    let changes = BTreeSet::from_iter(was.keys().chain(now.keys())).into_iter().filter_map(|figure| {
        let [was, now] = [&was, &now].map(|figures| figures.get(figure).copied().unwrap_or(0));
        (was != now).then(|| Change { figure: figure.clone(), was, now })
    });
    Ok(changes.collect())
}

/// The corrections that no report has stated yet. `issued` holds every report, oldest first.
pub(super) async fn unstated(store: &Store, issued: &[WeeklyReport], moment: Moment) -> Result<Vec<Correction>> {
    let mut corrections = Vec::new();
    // A catch-up issues all of its weeks at one moment, and only the first has anything to correct.
    if issued.last().is_some_and(|last| last.ledger_seq == moment.seq) {
        return Ok(corrections);
    }
    for report in issued {
        let stated = issued.iter().flat_map(|later| &later.corrections).filter(|stated| stated.week == report.week);
        let stated: Vec<Change> = stated.flat_map(|stated| stated.changes.clone()).collect();
        let changes = changes_since(store, report, &stated, moment).await?;
        if !changes.is_empty() {
            corrections.push(Correction { week: report.week, changes });
        }
    }
    Ok(corrections)
}
