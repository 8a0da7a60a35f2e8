//! Grading a file's worth of submissions as one run, in batches.

use std::{
    ops::Range,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use chrono::Utc;

use crate::{
    app::wire::{BatchItem, MAX_IN_REGRADE, NewTrial, RUN_LABEL, TrialView},
    cli::{
        client::Client,
        terminal::{Declined, Progress, count, refusal},
    },
    domain::{TrialId, verdict::TrialState},
};

const FAULTS_SHOWN: usize = 20;
/// Far below the limit on a request's body. A larger trial goes alone.
const BATCH_BYTES: usize = 512 << 10;
const BUSY_PAUSE: Duration = Duration::from_secs(2);
const BUSY_PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Options {
    /// The new run's name [default: from the file or the original run]
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// How many trials to have queued at once
    #[arg(long, short, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..=512))]
    jobs: u16,
}

impl Options {
    /// Gives the run's name. If the usual one is taken, the time is added to it.
    pub async fn start_run(&self, client: &Client, usual: &str) -> Result<String> {
        if let Some(name) = &self.run {
            return Ok(client.create_run(name.clone()).await?.name);
        }
        let usual = String::from_iter(usual.chars().filter(|letter| !letter.is_control()).take(150));
        let usual = Some(usual.trim()).filter(|name| !matches!(*name, "" | "-" | "." | "..")).unwrap_or("samples");
        let created = match client.create_run(usual.to_owned()).await {
            Err(error) if Declined::problem(&error).is_some_and(|problem| problem.status == 409) => {
                client.create_run(format!("{usual}-{}", Utc::now().format("%Y%m%d-%H%M%S%.3f"))).await
            }
            created => created,
        };
        Ok(created?.name)
    }
}

pub fn refuse_file(file: &Path, mut faults: Vec<String>) -> anyhow::Error {
    let total = count(faults.len(), "fault");
    faults.truncate(FAULTS_SHOWN);
    refusal(format!("nothing was submitted, because {} has {total}:\n  {}", file.display(), faults.join("\n  ")))
}

/// What `keep` takes of each trial, or why there is none, in order.
pub(crate) async fn grade_all<T>(
    client: &Client,
    run: &str,
    mut trials: Vec<NewTrial>,
    options: &Options,
    keep: impl AsyncFn(TrialView) -> Result<T>,
) -> Vec<Result<T>> {
    for trial in &mut trials {
        trial.labels.get_or_insert_default().insert(RUN_LABEL.to_owned(), run.to_owned());
        trial.idempotency_key = Some(uuid::Uuid::new_v4().to_string());
    }
    let send = async |places: Range<usize>| {
        let mut bytes = 0;
        let fits = |(at, trial): &(usize, &NewTrial)| {
            bytes += serde_json::to_vec(trial).map_or(0, |json| json.len());
            *at == 0 || bytes <= BATCH_BYTES
        };
        let batch = trials[places].iter().enumerate().take_while(fits).map(|(_, trial)| trial.clone()).collect();
        client.submit_batch(batch).await.or_else(|error| match Declined::problem(&error) {
            Some(problem) if problem.status == 413 => {
                Ok(vec![BatchItem { status: problem.status, trial: None, problem: Some(problem.clone()) }])
            }
            _ => Err(error),
        })
    };
    follow(client, trials.len(), options, send, keep).await
}

/// Keeps the queue filled until each of `total` items has its result. `send` queues one or more from the start of a
/// range, and must make no second trial for an item that it is given again.
pub(crate) async fn follow<T>(
    client: &Client,
    total: usize,
    options: &Options,
    send: impl AsyncFn(Range<usize>) -> Result<Vec<BatchItem>>,
    keep: impl AsyncFn(TrialView) -> Result<T>,
) -> Vec<Result<T>> {
    let (progress, jobs) = (Progress::new("Grading", total), usize::from(options.jobs));
    let mut results = Vec::from_iter((0..total).map(|_| None));
    let (mut next, mut queued) = (0, Vec::<(usize, TrialId)>::new());
    let work = async {
        let (mut send_at, mut last_change) = (Instant::now(), Instant::now());
        while next < total || !queued.is_empty() {
            let mut items = Vec::new();
            if next < total && (queued.is_empty() || (queued.len() <= jobs / 2 && Instant::now() >= send_at)) {
                tokio::time::sleep_until(send_at.into()).await;
                for item in send(next..total.min(next + MAX_IN_REGRADE.min(jobs - queued.len()))).await? {
                    if let Some(problem) = item.problem.as_ref().filter(|problem| matches!(problem.status, 429 | 503)) {
                        if queued.is_empty() && last_change.elapsed() > BUSY_PATIENCE {
                            bail!("{}", problem.detail);
                        }
                        send_at = Instant::now() + BUSY_PAUSE;
                        break;
                    }
                    items.push((next, item));
                    next += 1;
                }
            } else {
                let polled = client.poll_trials(queued.iter().map(|(_, id)| *id).collect()).await?;
                items.extend(queued.drain(..).map(|(at, _)| at).zip(polled));
            }
            for (at, BatchItem { trial, problem, .. }) in items {
                results[at] = Some(match trial {
                    Some(trial) if matches!(trial.state, TrialState::Queued | TrialState::Running) => {
                        queued.push((at, trial.id));
                        continue;
                    }
                    Some(trial) => {
                        progress.step(&trial.task);
                        keep(trial).await
                    }
                    None => Err(problem.map_or_else(|| anyhow!("the server gave no trial"), |it| Declined(it).into())),
                });
                progress.advance();
                last_change = Instant::now();
            }
        }
        Ok(())
    };
    // With the server or the token gone, each further row would only wait and fail the same way.
    let cause = work.await.err().map(|error: anyhow::Error| error.root_cause().to_string()).unwrap_or_default();
    for (at, id) in queued {
        results[at] = Some(Err(anyhow!("trial {id} is submitted, but its verdict is not known: {cause}")));
    }
    results.into_iter().map(|result| result.unwrap_or_else(|| Err(anyhow!("not sent: {cause}")))).collect()
}
