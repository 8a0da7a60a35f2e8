//! Pull requests as `gh pr list --json` prints them.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::columns::text_of;

pub(super) const NOTE: &str = "The rows are read as pull requests. Where --column does not say otherwise, the key is \
    PR-NUMBER, the agent is the author's login, and an approval or a request for changes is a loose verdict.";
const DECISIONS: [&str; 2] = ["CHANGES_REQUESTED", "APPROVED"];
/// What describes a pull request briefly, and stays as it is once that is closed. Labels of a deliverable are permanent.
const LABELS: [&str; 6] = ["url", "state", "title", "baseRefName", "headRefName", "headRefOid"];

pub(super) fn is_pull_request(row: &Map<String, Value>) -> bool {
    let has = |name: &&str| row.contains_key(*name);
    let is_from_gh = row.get("author").is_some_and(|author| author.get("login").is_some())
        || (has(&"number") && ["closedAt", "mergedAt"].iter().any(has));
    is_from_gh && !["key", "deliverable", "closed_at"].iter().any(has)
}

/// The same row under a ledger's own column names, without the fields that the user has chosen a column for.
pub(super) fn as_ledger_row(row: Map<String, Value>, is_chosen: impl Fn(&str) -> bool) -> Map<String, Value> {
    let row = Value::Object(row);
    let text = |pointer: &str| row.pointer(pointer).and_then(text_of);
    // `gh` gives the year 1 for a time that has not come.
    let time = |pointer: &str| text(pointer).filter(|time| !time.starts_with("0001-"));
    let number = text("/number").and_then(|number| number.trim_end_matches(".0").parse::<u64>().ok());
    let mut fields = vec![
        ("key", number.map(|number| format!("PR-{number}")).or_else(|| text("/url"))),
        ("agent", text("/author/login")),
        ("closed_at", time("/closedAt").or_else(|| time("/mergedAt"))),
    ];
    if let Some((decision, review)) = decision(&row).filter(|_| !is_chosen("outcome")) {
        let of_review = |pointer| review.and_then(|review| text_of(review.pointer(pointer)?));
        fields.extend([
            ("outcome", Some(decision.to_owned())),
            ("judge", of_review("/author/login")),
            ("judged_at", of_review("/submittedAt")),
        ]);
    }
    fields.retain(|(field, _)| !is_chosen(field));
    fields.extend(LABELS.map(|name| (name, text_of(&row[name]))));
    // Whatever was added to the rows under a field's name, as with `jq`, counts too.
    let added = ["kind", "claim", "submission_hash", "class", "outcome", "verdict", "judge", "judged_at", "comment"];
    fields.extend(added.into_iter().chain(["agent", "excluded"]).map(|name| (name, text_of(&row[name]))));
    fields.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text?.into()))).collect()
}

/// GitHub's decision and the review behind it. It gives none where no review is required, so the reviews decide there.
fn decision(row: &Value) -> Option<(&'static str, Option<&Value>)> {
    let reviews = ["reviews", "latestReviews"].iter().find_map(|name| row[name].as_array()).into_iter().flatten();
    let is_anothers = |review: &&Value| review["author"]["login"] != row["author"]["login"];
    let mut reviews: Vec<&Value> =
        reviews.filter(is_anothers).filter(|review| review["state"] != "COMMENTED").collect();
    reviews.sort_by_key(|review| review["submittedAt"].as_str());
    let latest: BTreeMap<_, _> =
        reviews.into_iter().map(|review| (review["author"]["login"].as_str(), review)).collect();
    let behind = |decision: &str| {
        let agreeing = latest.values().copied().filter(|review| review["state"] == decision);
        agreeing.max_by_key(|review| review["submittedAt"].as_str())
    };
    let stated = row["reviewDecision"].as_str().filter(|stated| !stated.is_empty());
    let holds = |decision: &&str| stated.map_or_else(|| behind(decision).is_some(), |stated| stated == *decision);
    DECISIONS.into_iter().find(holds).map(|decision| (decision, behind(decision)))
}
