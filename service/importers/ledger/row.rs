//! One row of an older ledger, whose cells are already under their fields' names.

use super::{Entry, Options, Place, columns::Cells};
use crate::{
    domain::{
        InvalidInput, invalid,
        text::{clip, fold_spelling},
        time::{self, DateOrder},
        verdict::{Claim, Class},
    },
    formats::csv::column_name,
};

/// What people and their tools write in a cell that has no value.
const BLANKS: [&str; 8] = ["n/a", "#n/a", "n.a.", "na", "none", "null", "nil", "nan"];
/// A spreadsheet saves a ticked box in its user's language.
const YES: [&str; 12] = ["true", "yes", "y", "t", "1", "1.0", "wahr", "vrai", "verdadero", "vero", "ja", "oui"];
const NO: [&str; 11] = ["false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso", "nein", "non"];
const NOT_EXCLUDED: [&str; 6] = ["not_excluded", "not_applicable", "included", "include", "keep", "ok"];
const NOT_A_REASON: [&str; 6] = ["excluded", "exclude", "tbd", "maybe", "unknown", "pending"];
/// A review's words, which make a verdict loose unless its row says otherwise.
const REVIEWS: [(&str, Claim); 5] = [
    ("approved", Claim::Pass),
    ("approve", Claim::Pass),
    ("rejected", Claim::Fail),
    ("reject", Claim::Fail),
    ("changes_requested", Claim::Fail),
];
const RESULTS: [(&str, Claim); 4] =
    [("pass", Claim::Pass), ("passed", Claim::Pass), ("fail", Claim::Fail), ("failed", Claim::Fail)];

/// The error names every bad cell of the row.
pub(super) fn read(
    place: Place,
    cells: Cells,
    options: &Options,
    order: Option<DateOrder>,
) -> Result<Entry, InvalidInput> {
    let Cells { mut fields, mut others, labels, .. } = cells;
    let mut take = |name: &str| fields.remove(name);
    let missing = |name: &str| invalid!("`{name}` is missing");
    let time = |name: &str, text: Option<String>| {
        let time = text.map(|text| time::parse_cell(&text, options.zone, order)).transpose();
        time.map_err(|cause| invalid!("`{name}`: {cause}"))
    };
    let key = take("key").ok_or_else(|| missing("key"));
    let agent = take("agent").ok_or_else(|| missing("agent"));
    let closed_at = time("closed_at", take("closed_at")).and_then(|at| at.ok_or_else(|| missing("closed_at")));
    let claim = take("claim").map_or(Ok(None), |text| outcome(&text).map_err(|cause| invalid!("`claim`: {cause}")));
    let verdict = verdict(take("class"), take("outcome"), options.class);
    let has_verdict = matches!(verdict, Ok(Some(_)));
    let [judge, judged_at, comment] =
        ["judge", "judged_at", "comment"].map(|name| if has_verdict { take(name) } else { None });
    let verdict = verdict.and_then(|verdict| require_another_judge(verdict, agent.as_deref().ok(), judge.as_deref()));
    let judged_at = time("judged_at", judged_at.filter(|text| !is_blank(text)));
    let excluded = take("excluded").map_or(Ok(None), exclusion);
    let (kind, submission_hash) = (take("kind"), take("submission_hash").filter(|text| !is_blank(text)));

    others.extend(labels);
    // With no verdict to describe, these are still worth keeping.
    others.extend(fields.into_iter().map(|(name, text)| (name.to_owned(), text)));
    match (key, agent, closed_at, claim, verdict, judged_at, excluded) {
        (Ok(key), Ok(agent), Ok(closed_at), Ok(claim), Ok(verdict), Ok(judged_at), Ok(excluded)) => Ok(Entry {
            place,
            key,
            agent,
            kind,
            closed_at,
            claim,
            submission_hash,
            labels: others,
            verdict,
            judge,
            judged_at,
            comment,
            excluded,
        }),
        (key, agent, closed_at, claim, verdict, judged_at, excluded) => {
            let causes =
                [key.err(), agent.err(), closed_at.err(), claim.err(), verdict.err(), judged_at.err(), excluded.err()];
            Err(Vec::from_iter(causes.iter().flatten().map(InvalidInput::message)).join("; ").into())
        }
    }
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| matches!(c, '-' | '–' | '—' | '.' | '/')) || BLANKS.contains(&text.to_lowercase().as_str())
}

fn meaning(words: &[(&str, Claim)], text: &str) -> Option<Claim> {
    let text = column_name(text);
    words.iter().find(|(word, _)| *word == text).map(|(_, outcome)| *outcome)
}

pub(super) fn is_verdict_word(text: &str) -> bool {
    meaning(&RESULTS, text).or_else(|| meaning(&REVIEWS, text)).is_some()
}

pub(super) fn outcome(text: &str) -> Result<Option<Claim>, InvalidInput> {
    match column_name(text).as_str() {
        word if is_blank(text) || word == "review_required" => Ok(None),
        // `column_name` drops a leading hyphen, and -1 is a vote against.
        _ if text.starts_with('-') => Err(()),
        word if YES.contains(&word) => Ok(Some(Claim::Pass)),
        word if NO.contains(&word) => Ok(Some(Claim::Fail)),
        _ => meaning(&RESULTS, text).or_else(|| meaning(&REVIEWS, text)).map(Some).ok_or(()),
    }
    .map_err(|()| invalid!("{:?} is not pass, fail, approved or rejected", clip(text, 60)))
}

fn verdict(
    class: Option<String>,
    text: Option<String>,
    default_class: Option<Class>,
) -> Result<Option<(Class, Claim)>, InvalidInput> {
    let text = text.unwrap_or_default();
    let outcome = outcome(&text).map_err(|cause| invalid!("`outcome`: {cause}"))?;
    let class = match class.map(|word| column_name(&word)) {
        Some(word) if matches!(word.as_str(), "none" | "unverified") => None,
        Some(word) if !is_blank(&word) => {
            let word = word.trim_end_matches("_only").trim_end_matches("_reported");
            Some(clip(word, 60).parse::<Class>().map_err(|cause| invalid!("`class`: {cause}"))?)
        }
        _ => outcome.and(default_class.or(meaning(&REVIEWS, &text).map(|_| Class::Loose))),
    };
    match (class, outcome) {
        (Some(_), None) => Err("`class` is given, so `outcome` must be pass or fail".into()),
        (None, Some(_)) => Err("`outcome` is given, so `class` or `--class` must be strict, loose or self".into()),
        (class, outcome) => Ok(class.zip(outcome)),
    }
}

/// Work that its own agent judged is not checked work, whatever class the row claims.
fn require_another_judge(
    verdict: Option<(Class, Claim)>,
    agent: Option<&str>,
    judge: Option<&str>,
) -> Result<Option<(Class, Claim)>, InvalidInput> {
    let folded = |name: &str| fold_spelling(&column_name(name.trim_start_matches('@')));
    let is_own = judge.map(folded).is_some_and(|judge| judge == "self" || agent.map(folded) == Some(judge));
    match verdict {
        Some((class, _)) if is_own && class != Class::SelfReported => {
            Err(invalid!("its `judge` is its own agent, so its `class` is self and not {class}"))
        }
        _ => Ok(verdict),
    }
}

/// An exclusion is permanent, so only a cell that reads as a reason makes one.
fn exclusion(text: String) -> Result<Option<String>, InvalidInput> {
    let word = column_name(text.trim_end_matches(['.', '!']));
    let is_among = |words: &[&str]| words.contains(&word.as_str());
    if is_blank(&text) || is_blank(&word) || is_among(&NO) || is_among(&NOT_EXCLUDED) {
        return Ok(None);
    }
    if is_among(&YES) || is_among(&NOT_A_REASON) || text.chars().filter(|c| c.is_alphabetic()).count() < 2 {
        return Err(invalid!(
            "`excluded` holds the reason for an exclusion, or nothing, and not {:?}",
            clip(&text, 60)
        ));
    }
    Ok(Some(text))
}
