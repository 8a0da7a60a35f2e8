//! `proctor check --history`: the coverage that a repository's last commits would have had.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::sender::Sender;
use crate::{
    app::wire::TrialView,
    cli::{
        context::Context,
        terminal::{Exit, Fields, Progress, count, refusal, table},
        trial::view,
    },
    domain::{
        text::clip,
        verdict::{Class, Outcome, Reason},
        words,
    },
    formats::git::Commit,
    report::rate::Rate,
};

/// Stands for whoever wrote the commits.
const AGENT: &str = "history";

words! {
    Standing {
        StrictPass = "strict_pass",
        StrictFail = "strict_fail",
        NeedsReview = "needs_review",
        Unexercised = "unexercised",
        /// It changes no file here, or could not be graded.
        Unchecked = "unchecked",
    }
}

#[derive(Serialize)]
struct Checked {
    commit: String,
    subject: String,
    standing: Standing,
    trial: TrialView,
}

#[derive(Serialize)]
struct History {
    strict: Rate,
    counts: BTreeMap<Standing, usize>,
    /// The oldest first.
    commits: Vec<Checked>,
}

impl Standing {
    fn of(trial: &TrialView) -> Self {
        let Some(verdict) = trial.verdict.as_ref().filter(|verdict| verdict.class == Class::Strict) else {
            return Self::Unchecked;
        };
        match (verdict.outcome, verdict.reason) {
            (Outcome::Pass, _) if verdict.unexercised => Self::Unexercised,
            (Outcome::Pass, _) => Self::StrictPass,
            (Outcome::Error, _) | (_, Some(Reason::EmptySubmission | Reason::InvalidSubmission)) => Self::Unchecked,
            (_, Some(Reason::ExpectationsChanged)) => Self::NeedsReview,
            _ => Self::StrictFail,
        }
    }
}

/// Failures in the past are findings and not faults, so only an error changes the exit code.
pub(crate) async fn run(
    sender: &Sender,
    head: &Commit,
    most: usize,
    agent: Option<String>,
    context: &Context,
) -> Result<Exit> {
    if sender.is_agent {
        return Err(refusal("--history names bases, which needs the ci or author role"));
    }
    let listed = sender.git.first_parents(&head.id, most).map_err(refusal)?.into_iter().rev();
    let changes = Vec::from_iter(listed.filter_map(|commit| Some((commit.first_parent.clone()?, commit))));
    if changes.is_empty() {
        return Err(refusal("the head has no parent here; a shallow clone needs `git fetch --unshallow`"));
    }
    let (progress, mut commits) = (Progress::new("Checking", changes.len()), Vec::new());
    for (base, Commit { id, subject, .. }) in changes {
        progress.step(&format!("{id:.7} {subject}"));
        let trial = sender.send(&base, Some(&id), agent.clone().or(Some(AGENT.to_owned())), None).await?;
        let trial = sender.client.settled(trial, |_| ()).await?;
        commits.push(Checked { commit: id, subject, standing: Standing::of(&trial), trial });
        progress.advance();
    }
    drop(progress);
    let with = |standing: &Standing| (*standing, commits.iter().filter(|one| one.standing == *standing).count());
    let counts = BTreeMap::from_iter(Standing::ALL.iter().map(with));
    let strict = Rate::of((counts[&Standing::StrictPass] + counts[&Standing::StrictFail]) as u64, commits.len() as u64);
    let history = History { strict, counts, commits };
    context.out.result(&history, || history.describe())?;
    let has_error = history
        .commits
        .iter()
        .filter_map(|one| one.trial.verdict.as_ref())
        .any(|verdict| verdict.outcome == Outcome::Error);
    Ok(if has_error { Exit::Error } else { Exit::Success })
}

impl History {
    fn describe(&self) -> String {
        let rows = self.commits.iter().map(|one| {
            let lines = one.trial.verdict.as_ref().and_then(|verdict| verdict.report.as_ref()?.lines.as_ref());
            let lines =
                lines.filter(|lines| lines.changed > 0).map(|lines| format!("{} of {}", lines.run, lines.changed));
            [format!("{:.7}", one.commit), view::outcome(&one.trial), lines.unwrap_or_default(), clip(&one.subject, 60)]
        });
        let of = |standing| self.counts[&standing];
        let mut fields = Fields::default();
        fields
            .add(
                "strict",
                format!("{}: {} passed, {} failed", self.strict, of(Standing::StrictPass), of(Standing::StrictFail)),
            )
            .add("for a reviewer", of(Standing::NeedsReview))
            .add("unexercised", of(Standing::Unexercised))
            .each("not checked", Some(of(Standing::Unchecked)).filter(|count| *count > 0));
        let heading = format!("The coverage that {} would have had:", count(self.commits.len(), "commit"));
        format!("{}\n\n{}", table(["COMMIT", "VERDICT", "LINES RUN", "SUBJECT"], rows), fields.under(&heading))
    }
}
