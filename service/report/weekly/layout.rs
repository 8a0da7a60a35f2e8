//! A report for people to read. Every figure comes from the report's own JSON, and none from the ledger or a setting.

use chrono::{DateTime, SecondsFormat, Utc};

use super::model::{Capped, Listed, ReportFormat, WeeklyReport};
use crate::{
    domain::{ledger::Count, verdict::Claim},
    report::{
        coverage::{Group, Tally},
        document::{Cell, Document, Rest, Section},
        rate::Rate,
    },
    store::Selection,
};

pub fn markdown(report: &WeeklyReport) -> String {
    document(report).markdown()
}

pub fn csv(report: &WeeklyReport) -> String {
    document(report).csv()
}

/// An escaped fragment with no styles or scripts.
pub fn html_body(report: &WeeklyReport) -> String {
    document(report).html_body()
}

pub fn html(report: &WeeklyReport) -> String {
    document(report).html()
}

/// A report's JSON in a format. As JSON it stays the same bytes.
pub fn render(json: &str, format: ReportFormat) -> serde_json::Result<String> {
    let write = match format {
        ReportFormat::Json => return Ok(json.to_owned()),
        ReportFormat::Markdown => markdown,
        ReportFormat::Html => html,
        ReportFormat::Csv => csv,
    };
    Ok(write(&serde_json::from_str(json)?))
}

fn document(report: &WeeklyReport) -> Document {
    let trend = report.trend.iter().map(|week| tally_row(week.week, &week.tally));
    let group = |group: &Group| tally_row(group.key.as_deref().unwrap_or(Selection::NO_REPO), &group.tally);
    let mut sections = Vec::from(shares(report));
    if !report.corrections.is_empty() {
        sections.insert(1, corrections(report));
    }
    sections.extend([
        table("Trend", &tally_columns("Week"), trend),
        capped("By agent", &tally_columns("Agent"), &report.by_agent, group),
        capped("By kind", &tally_columns("Kind"), &report.by_kind, group),
    ]);
    sections.extend(
        report.by_repo.iter().map(|groups| capped("By repository", &tally_columns("Repository"), groups, group)),
    );
    sections.extend(lists(report));
    sections.extend(trials(report));
    sections.extend(basis(report));
    Document {
        title: format!("Weekly report for {}", report.week),
        summary: report.summary.clone(),
        notices: report.notices.clone(),
        sections,
    }
}

fn table(title: &'static str, columns: &[&'static str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Section {
    Section {
        title,
        columns: columns.iter().map(|name| (*name).to_owned()).collect(),
        rows: rows.into_iter().collect(),
        rest: None,
    }
}

fn capped<T>(
    title: &'static str,
    columns: &[&'static str],
    list: &Capped<T>,
    row: impl Fn(&T) -> Vec<Cell>,
) -> Section {
    let rest = (list.total > list.items.len() as u64).then(|| Rest { total: list.total, link: list.all.clone() });
    Section { rest, ..table(title, columns, list.items.iter().map(row)) }
}

fn shares(report: &WeeklyReport) -> [Section; 3] {
    let Tally { counts, rates } = &report.coverage;
    let classes = [
        ("Strict", rates.strict),
        ("Loose", rates.loose),
        ("Self only", rates.self_only),
        ("Unverified", rates.unverified),
        ("Checked (strict or loose)", rates.checked),
    ];
    let class = |(name, rate): (&str, Rate)| vec![Cell::text(name), Cell::Number(rate.numerator), Cell::Rate(rate)];
    let outcomes = [
        ("Strict, no code ran", Count::StrictNoCodePass, Count::StrictNoCodeFail),
        ("Strict, separate from the judge", Count::StrictSeparatePass, Count::StrictSeparateFail),
        ("Strict, sharing the test process", Count::StrictSharedPass, Count::StrictSharedFail),
        ("Strict, imported", Count::StrictImportedPass, Count::StrictImportedFail),
        ("Loose", Count::LoosePass, Count::LooseFail),
    ];
    let outcomes = outcomes.map(|(name, pass, fail)| {
        let (pass, fail) = (counts.get(pass), counts.get(fail));
        vec![Cell::text(name), Cell::Number(pass), Cell::Number(fail), Cell::Rate(Rate::of(pass, pass + fail))]
    });
    let behind = [
        ("Closed", counts.closed),
        ("Excluded", counts.excluded),
        ("Eligible", counts.eligible),
        ("Registered by their own agent", counts.self_registered),
        ("Strict pass: fix proven", counts.fix_proven),
        ("Strict pass: nothing broke", counts.nothing_broke),
        ("Strict, on a tree that differs from the submitted", counts.tree_differs),
        ("Strict, after full feedback", counts.after_full_feedback),
        ("Loose, by a person", counts.loose_by_person),
        ("Loose, by a model", counts.loose_by_model),
        ("Loose, imported", counts.loose_imported),
        ("Imported, of any class", counts.imported),
        ("Claim contradicted", counts.contradicted),
        ("Lost a verdict to a revocation", counts.revoked),
    ];
    let newer = [
        ("Strict pass: at the first attempt", Count::FirstAttemptPass),
        ("Strict pass: at a later attempt", Count::LaterAttemptPass),
        ("Had a trial that was caught tampering", Count::Tampering),
        ("Checked and passed", Count::Passed),
        ("Failed by tests, whatever else passed", Count::FailedTests),
        ("Failed by a reviewer, whatever else passed", Count::FailedReview),
        ("Changed what the tests expect", Count::ExpectationsChanged),
        ("Passed, but unexercised", Count::Unexercised),
    ];
    let newer = newer.into_iter().filter(|(_, count)| report.states(*count));
    let behind = behind.into_iter().chain(newer.map(|(name, count)| (name, counts.get(count))));
    [
        table("Coverage", &["Class", "Deliverables", "Share of eligible (95% interval)"], classes.map(class)),
        table("Outcomes", &["Verdict", "Pass", "Fail", "Pass rate (95% interval)"], outcomes),
        table("Behind the figures", &["Deliverables", "Count"], behind.map(counted)),
    ]
}

fn counted((name, number): (&str, u64)) -> Vec<Cell> {
    vec![Cell::text(name), Cell::Number(number)]
}

fn tally_columns(first: &'static str) -> [&'static str; 8] {
    [first, "Closed", "Excluded", "Strict", "Loose", "Self only", "Unverified", "Checked (95% interval)"]
}

fn tally_row(name: impl ToString, Tally { counts, rates }: &Tally) -> Vec<Cell> {
    let numbers = [counts.closed, counts.excluded, counts.strict, counts.loose, counts.self_only, counts.unverified];
    [Cell::text(name)].into_iter().chain(numbers.map(Cell::Number)).chain([Cell::Rate(rates.checked)]).collect()
}

fn corrections(report: &WeeklyReport) -> Section {
    let rows = report.corrections.iter().flat_map(|correction| {
        correction.changes.iter().map(|change| {
            vec![
                Cell::text(correction.week),
                Cell::text(&change.figure),
                Cell::Number(change.was),
                Cell::Number(change.now),
            ]
        })
    });
    table("Corrections to earlier reports", &["Week", "Figure", "Was", "Now"], rows)
}

fn lists(report: &WeeklyReport) -> Vec<Section> {
    let row = |item: &Listed, more: &[Option<&str>]| {
        let more = more.iter().map(|text| text.unwrap_or("none"));
        [&*item.key, &item.agent, &item.kind].into_iter().chain(more).map(Cell::text).collect()
    };
    let outcome = |item: &Listed| row(item, &[item.outcome.map(Claim::as_str)]);
    let reason = |item: &Listed| row(item, &[item.excluded_by.as_deref(), item.reason.as_deref()]);
    let named = |more: &[&'static str]| [&["Deliverable", "Agent", "Kind"], more].concat();
    let newer = [
        ("Caught tampering", &report.tampering),
        ("Failed by tests", &report.failed_tests),
        ("Failed by a reviewer", &report.failed_review),
    ];
    let newer = newer
        .into_iter()
        .filter_map(|(title, list)| Some(capped(title, &named(&["Best verdict"]), list.as_ref()?, outcome)));
    let others = [
        capped("Claims that the grader contradicted", &named(&["The grader said"]), &report.contradicted, outcome),
        capped("Exclusions", &named(&["Excluded by", "Reason"]), &report.exclusions, reason),
        capped("Graded trees that differ from the submitted", &named(&["Outcome"]), &report.tree_differs, outcome),
        capped("Deliverables that lost a verdict to a revocation", &named(&[]), &report.revoked, |item| row(item, &[])),
    ];
    newer.chain(others).collect()
}

fn trials(WeeklyReport { trials, .. }: &WeeklyReport) -> [Section; 3] {
    let per_pass = trials.attempts_per_pass.map_or("undefined".to_owned(), |ratio| match trials.pass_rate.interval {
        Some([low, high]) => {
            format!("{}/{} = {ratio:.2} ({:.2} to {:.2})", trials.scored, trials.passed, 1.0 / high, 1.0 / low)
        }
        None => format!("{ratio:.2}"),
    });
    let totals = [
        counted(("Strict and scored", trials.scored)),
        counted(("Passed", trials.passed)),
        vec![Cell::text("Pass rate (95% interval)"), Cell::Rate(trials.pass_rate)],
        vec![Cell::text("Attempts per pass (95% interval)"), Cell::Text(per_pass)],
        counted(("Dropped by revocation", trials.dropped)),
    ];
    let rate = |name: &str, rate: Rate| vec![Cell::text(name), Cell::Rate(rate)];
    let newer = [
        trials.first_attempts.map(|passes| rate("Pass rate of first attempts (95% interval)", passes)),
        trials.later_attempts.map(|passes| rate("Pass rate of later attempts (95% interval)", passes)),
        trials.tampering.map(|number| counted(("Caught tampering", number))),
    ];
    let totals = totals.into_iter().chain(newer.into_iter().flatten());
    let errors = trials.errors.iter().map(|(reason, number)| counted((reason, *number)));
    [
        table("Trials submitted", &["Trials", "Value"], totals),
        table("Errors", &["Reason", "Trials"], errors),
        capped("Revoked versions", &["Version", "Verdicts dropped", "Reason"], &trials.revoked_versions, |one| {
            vec![
                Cell::Text(format!("{}@{}", one.task, one.version)),
                Cell::Number(one.dropped),
                Cell::text(&one.reason),
            ]
        }),
    ]
}

fn basis(report: &WeeklyReport) -> [Section; 2] {
    let time = |at: DateTime<Utc>| at.to_rfc3339_opts(SecondsFormat::Secs, true);
    let about = [
        ("Status", report.status.to_string()),
        ("Time zone", report.time_zone.clone()),
        ("From", time(report.from)),
        ("Until", time(report.to)),
        ("As of", time(report.as_of)),
        ("Last ledger entry", report.ledger_seq.to_string()),
    ];
    let definitions = report.definitions.iter().map(|(term, meaning)| vec![Cell::text(term), Cell::text(meaning)]);
    [
        table(
            "About this report",
            &["Item", "Value"],
            about.map(|(name, value)| vec![Cell::text(name), Cell::Text(value)]),
        ),
        table("Definitions", &["Term", "Meaning"], definitions),
    ]
}
