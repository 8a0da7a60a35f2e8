//! Grading a file's worth of submissions.

use std::{path::Path, sync::OnceLock};

use futures_util::{StreamExt, stream};

use crate::{
    app::wire::{NewTrial, TrialView},
    cli::{
        client::Client,
        terminal::{
            exit::{Declined, refusal},
            output::count,
            progress::Progress,
        },
    },
};

const FAULTS_SHOWN: usize = 20;

pub fn refuse_file(file: &Path, mut faults: Vec<String>) -> anyhow::Error {
    let total = count(faults.len(), "fault");
    faults.truncate(FAULTS_SHOWN);
    refusal(format!("nothing was submitted, because {} has {total}:\n  {}", file.display(), faults.join("\n  ")))
}

/// What `keep` takes of each trial, or why there is none, in order.
pub async fn grade_all<T>(
    client: &Client,
    trials: impl ExactSizeIterator<Item = NewTrial>,
    jobs: usize,
    keep: impl Fn(TrialView) -> T,
) -> Vec<anyhow::Result<T>> {
    let (progress, stopped) = (Progress::new("Grading", trials.len()), OnceLock::new());
    let grade = async |(at, trial): (usize, NewTrial)| {
        if let Some(cause) = stopped.get() {
            return (at, Err(anyhow::anyhow!("not sent: {cause}")));
        }
        let graded = client.grade(&trial).await.map(&keep).inspect_err(|error| {
            // With the server or the token gone, each further row would only wait and fail the same way.
            if Declined::problem(error).is_none_or(|problem| matches!(problem.status, 401 | 429 | 503)) {
                stopped.get_or_init(|| error.root_cause().to_string());
            }
        });
        progress.advance();
        progress.step(&trial.task);
        (at, graded)
    };
    let mut graded: Vec<_> = stream::iter(trials.enumerate()).map(grade).buffer_unordered(jobs).collect().await;
    graded.sort_by_key(|(at, _)| *at);
    graded.into_iter().map(|(_, graded)| graded).collect()
}
