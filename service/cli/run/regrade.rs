//! `proctor run regrade`.

use std::ops::Range;

use anyhow::Result;
use serde::Serialize;

use super::scores;
use crate::{
    app::wire::{RunTrialView, RunView, TrialView},
    cli::{
        context::Context,
        submit::bulk::{self, Options},
        terminal::{Exit, Fields, count, refusal, table},
    },
    domain::verdict::Outcome,
};

const ERRORS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The run whose submissions are graded again
    #[arg(value_name = "NAME")]
    original: String,
    #[command(flatten)]
    options: Options,
}

#[derive(Serialize)]
struct Regraded {
    original: RunView,
    regraded: RunView,
    changed: Vec<Change>,
    errors: Vec<NotGraded>,
}

#[derive(Serialize)]
struct Change {
    before: RunTrialView,
    after: RunTrialView,
}

#[derive(Serialize)]
struct NotGraded {
    trial: RunTrialView,
    cause: String,
}

pub(crate) async fn run(Args { original, options }: Args, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    let trials = client.run_trials(&original).await?;
    if trials.is_empty() {
        return Err(refusal(format!("the run {original} has no trials")));
    }
    let name = options.start_run(&client, &format!("{original}-regraded")).await?;
    let send =
        async |places: Range<usize>| client.regrade(&name, trials[places].iter().map(|it| it.id).collect()).await;
    let outline = |TrialView { id, task, version, verdict, .. }| {
        let (outcome, reason) = (verdict.as_ref().map(|it| it.outcome), verdict.and_then(|it| it.reason));
        RunTrialView { id, task, version, outcome, reason }
    };
    let graded = bulk::follow(&client, trials.len(), &options, send, async |trial| Ok(outline(trial))).await;
    let (mut changed, mut errors) = (Vec::new(), Vec::new());
    for (before, after) in trials.into_iter().zip(graded) {
        match after {
            Err(error) => errors.push(NotGraded { trial: before, cause: format!("{error:#}") }),
            Ok(after) if after.outcome == Some(Outcome::Error) => {
                errors.push(NotGraded { trial: before, cause: verdict(&after) });
            }
            Ok(after) if before.outcome.zip(after.outcome).is_some_and(|(before, after)| before != after) => {
                changed.push(Change { before, after });
            }
            Ok(_) => {}
        }
    }
    let comparison = client.compare_runs(&original, &name).await?;
    let regraded = Regraded { original: comparison.first, regraded: comparison.second, changed, errors };
    context.out.result(&regraded, || describe(&regraded))?;
    Ok(if regraded.errors.is_empty() { Exit::Success } else { Exit::Error })
}

fn verdict(trial: &RunTrialView) -> String {
    let reason = trial.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!("{}{reason} on version {}", trial.outcome.map_or("", Outcome::as_str), trial.version)
}

fn describe(Regraded { original, regraded, changed, errors }: &Regraded) -> String {
    let mut parts = vec![scores([original, regraded]), format!("{} changed.", count(changed.len(), "verdict"))];
    let row =
        |Change { before, after }: &Change| [after.task.clone(), verdict(before), verdict(after), after.id.to_string()];
    parts.extend(
        (!changed.is_empty()).then(|| table(["TASK", "BEFORE", "AFTER", "NEW TRIAL"], changed.iter().map(row))),
    );
    if !errors.is_empty() {
        let causes = errors.iter().take(ERRORS_SHOWN).map(|error| format!("{}: {}", error.trial.task, error.cause));
        parts.push(
            Fields::default().each("error", causes).under(&format!("{} not graded", count(errors.len(), "trial"))),
        );
    }
    parts.join("\n\n")
}
