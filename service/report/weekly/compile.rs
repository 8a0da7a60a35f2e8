//! Computing a week's report at one moment of the ledger.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{
    model::{CAP, Capped, Listed, ReportStatus, TrendWeek, WeeklyReport},
    trials::WeeksTrials,
    wording,
};
use crate::{
    domain::{
        ledger::{Count, Counts, Week},
        text::clip,
    },
    report::coverage::{Group, Grouping, coverage, link},
    store::{Result, Selection, Store},
};

const TREND_WEEKS: usize = 8;

pub(super) type Span = (DateTime<Utc>, DateTime<Utc>);

/// The report of a week that is not issued, or of one repository's part in any week, as things stand.
pub(crate) async fn provisional(store: &Store, week: Week, zone: Tz, repo: Option<&str>) -> Result<WeeklyReport> {
    let nearby = store.issued_reports(Some(week.next().next()), TREND_WEEKS as i64 + 2).await?;
    let nearby = nearby.iter().map(WeeklyReport::read).collect::<Result<Vec<_>>>()?;
    let all = Selection { repo: repo.map(str::to_owned), ..Selection::all(store.now().await?) };
    let mut report = compile(store, week, zone, &all, &nearby, ReportStatus::Provisional).await?;
    let why = if repo.is_some() {
        "it is of one repository, and only a whole week is issued"
    } else if report.as_of < report.to {
        "the week is not over"
    } else if nearby.iter().any(|other| other.week > week) || report.to <= store.installed_at().await? {
        "the week is from before this installation, and is never issued"
    } else {
        "the week is over but not issued yet"
    };
    report.notices.insert(0, format!("This report is provisional: {why}. Its figures can still change."));
    Ok(report)
}

/// A week keeps to the edges of the issued reports, so that after a change of time zone no deliverable is in two
/// reports or in none.
fn span(week: Week, zone: Tz, issued: &[WeeklyReport]) -> Span {
    let find = |week| issued.iter().find(|report| report.week == week);
    let edge = |next: Week| find(next).map(|report| report.from).or(find(next.previous()).map(|report| report.to));
    let (from, to) = week.bounds(zone);
    (edge(week).unwrap_or(from), edge(week.next()).unwrap_or(to))
}

pub(super) async fn counts(store: &Store, span: Span, all: &Selection) -> Result<Counts> {
    let mut whole = store.count(&all.clone().within(span), None, Tz::UTC).await?;
    Ok(whole.pop().map(|(_, counts)| counts).unwrap_or_default())
}

/// All of a report but its corrections. `all` has no window.
pub(super) async fn compile(
    store: &Store,
    week: Week,
    zone: Tz,
    all: &Selection,
    issued: &[WeeklyReport],
    status: ReportStatus,
) -> Result<WeeklyReport> {
    let (from, to) = span(week, zone, issued);
    let (selection, moment) = (all.clone().within((from, to)), all.moment);
    let by_agent = coverage(store, &selection, Some(&Grouping::Agent), zone).await?;
    let by_kind = coverage(store, &selection, Some(&Grouping::Kind), zone).await?;
    let by_repo = coverage(store, &selection, Some(&Grouping::Repo), zone).await?.groups;
    let trials = if all.repo.is_some() { Vec::new() } else { store.count_trials(from, to, moment).await? };
    let total = &by_agent.tally.counts;

    let mut trend = vec![TrendWeek { week, tally: by_agent.tally.clone() }];
    // A week from before the first that can be written could not be read back.
    let before = |week: &Week| week.previous().to_string().parse().ok();
    for week in std::iter::successors(before(&week), before).take(TREND_WEEKS - 1) {
        trend.insert(0, TrendWeek { week, tally: counts(store, span(week, zone, issued), all).await?.into() });
    }
    let moved = (from, to) != week.bounds(zone);
    let notice = "The time zone has changed, so this week's edge is that of the issued report beside it.";
    Ok(WeeklyReport {
        summary: wording::summary(week, status, all.repo.as_deref(), &by_agent.tally),
        week,
        status,
        notices: moved.then(|| notice.to_owned()).into_iter().collect(),
        time_zone: zone.to_string(),
        from,
        to,
        as_of: moment.at,
        ledger_seq: moment.seq,
        deliverables: link(&selection),
        corrections: Vec::new(),
        trend,
        tampering: Some(listed(store, &selection, Count::Tampering, total).await?),
        failed_tests: Some(listed(store, &selection, Count::FailedTests, total).await?),
        failed_review: Some(listed(store, &selection, Count::FailedReview, total).await?),
        contradicted: listed(store, &selection, Count::Contradicted, total).await?,
        exclusions: listed(store, &selection, Count::Excluded, total).await?,
        tree_differs: listed(store, &selection, Count::TreeDiffers, total).await?,
        revoked: listed(store, &selection, Count::Revoked, total).await?,
        trials: WeeksTrials::of(trials),
        definitions: wording::definitions(),
        coverage: by_agent.tally,
        by_agent: largest(by_agent.groups, &selection, Grouping::Agent),
        by_repo: by_repo.iter().any(|group| group.key.is_some()).then(|| largest(by_repo, &selection, Grouping::Repo)),
        by_kind: largest(by_kind.groups, &selection, Grouping::Kind),
    })
}

fn largest(mut groups: Vec<Group>, selection: &Selection, grouping: Grouping) -> Capped<Group> {
    groups.sort_by_key(|group| Reverse(group.tally.counts.closed));
    let route = link(selection).replacen("/v1/deliverables", "/v1/coverage", 1);
    Capped::of(groups, format!("{route}&group_by={grouping}"))
}

async fn listed(store: &Store, selection: &Selection, count: Count, total: &Counts) -> Result<Capped<Listed>> {
    let total = total.get(count);
    let standings = if total == 0 { Vec::new() } else { store.standings(selection, count, None, CAP as i64).await? };
    let items = standings.into_iter().map(|standing| Listed {
        key: standing.deliverable.key,
        agent: standing.deliverable.agent,
        kind: standing.deliverable.kind,
        outcome: standing.outcome,
        reason: standing.exclusion_reason.map(|reason| clip(&reason, 1000)),
        excluded_by: standing.excluded_by,
    });
    Ok(Capped { total, items: items.collect(), all: format!("{}&count={count}", link(selection)) })
}
