//! Submitting a generation to a gate, and waiting for its bit.

use std::{collections::BTreeMap, time::Duration};

use chrono::Utc;
use tokio::time::{Instant, sleep_until};

use crate::{
    app::{
        App, Caller, Error, Fault, Result, Share,
        error::check_name,
        trials::submit::{check_form, check_labels, take_submission},
        wire::{GateSubmission, GenerationView, NewGeneration, NewTrial, Wait},
    },
    domain::{Role, TrialId, experiment::gate::GateState, text::some_of, verdict::Class},
    report::gate::GateReport,
    store::{Demand, Expected, Gate, GateTrial, Generation, Trial},
};

impl App {
    pub async fn submit_generation(
        &self,
        caller: &Caller,
        id: &str,
        new: NewGeneration,
        key: Option<&str>,
        wait: Wait,
    ) -> Result<GenerationView> {
        caller.require(&[Role::Agent])?;
        wait.deadline()?;
        key.map(|key| check_name("Idempotency-Key", key)).transpose()?;
        let hash = self.store.installation.keyed(serde_json::to_vec(&new).map_err(Error::internal)?).to_string();
        let report = self.gate_report(caller, id).await?;
        let number = match earlier(&report, key, &hash)? {
            Some(number) => number,
            None if report.state() != GateState::Open => return Err(closed(&report)),
            None => {
                let (gate, number) = (&report.gate, report.rounds.len() as i32 + 1);
                let parts = self.gate_trials(gate, number, new).await?;
                let mut seen: Vec<TrialId> = parts.iter().map(|part| part.trial.id).collect();
                let held_out = seen.split_off(gate.seen.len());
                let generation = Generation {
                    gate: gate.id.clone(),
                    number,
                    query: 0,
                    seen,
                    held_out,
                    idempotency_key: key.map(str::to_owned),
                    request_hash: hash.clone(),
                    recorded_at: Utc::now(),
                };
                if self.bulk_store().add_generation(gate, generation, parts).await? {
                    number
                } else {
                    // The request that came first may have been this one's twin.
                    let report = self.gate_report(caller, id).await?;
                    earlier(&report, key, &hash)?.ok_or_else(|| closed(&report))?
                }
            }
        };
        self.generation(caller, id, number, wait).await
    }

    /// In the gate's order, which puts no seen trial behind a held-out one. The budget stands in for `max_attempts`.
    async fn gate_trials(&self, gate: &Gate, number: i32, new: NewGeneration) -> Result<Vec<GateTrial>> {
        let mut labels = new.labels.unwrap_or_default();
        check_labels(&labels)?;
        labels.extend([("gate".to_owned(), gate.id.clone()), ("generation".to_owned(), number.to_string())]);
        let (mut given, mut parts) = (by_task(gate, new.submissions)?, Vec::new());
        for pinned in gate.tasks() {
            let Some((place, GateSubmission { task, files, patch, archive, completion, answer })) =
                given.remove(&pinned.task)
            else {
                let missing = gate.tasks().skip(parts.len()).map(|one| &one.task);
                let missing = some_of(missing.filter(|task| !given.contains_key(*task)));
                return Err(Error::invalid(
                    "submissions",
                    format!("a generation also needs a submission for {missing}"),
                ));
            };
            let field = format!("submissions[{place}]");
            self.check_file_count(files.as_ref()).map_err(|error| error.at(&field))?;
            let mut request = NewTrial { files, patch, archive, completion, answer, ..NewTrial::default() };
            let (form, submission) = take_submission(&mut request).map_err(|_| {
                let forms = "`files`, `patch`, `archive`, `completion` and `answer`";
                Error::invalid(&field, format!("give {task} exactly one of {forms}"))
            })?;
            let version = self.store.task_version(&task, Some(pinned.version)).await?.expected()?;
            check_form(&version.sealed.manifest, form).map_err(|error| error.at(&field))?;
            let hash = self.store.installation.submission_hash(form, &submission).to_string();
            let trial =
                Trial { labels: labels.clone(), ..Trial::new(&gate.agent, &version, Class::Strict, form, hash) };
            parts.push(GateTrial { trial, demand: Demand::of(&version.sealed.manifest), submission });
        }
        Ok(parts)
    }

    /// Waits for the clock and for the seen verdicts, and never for anything that is held out.
    pub async fn generation(&self, caller: &Caller, id: &str, number: i32, wait: Wait) -> Result<GenerationView> {
        let deadline = wait.deadline()?;
        let report = self.gate_report(caller, id).await?;
        let place = report.rounds.iter().position(|round| round.generation.number == number);
        let place =
            place.ok_or_else(|| Fault::NotFound.because(format!("the gate {id} has no generation {number}")))?;
        let round = &report.rounds[place];
        Share::current().body_is_stored();
        if let Ok(left) = (round.step.release_at - report.now).to_std() {
            let released = Instant::now() + left + Duration::from_millis(5);
            self.wait_until(deadline, sleep_until(released)).await;
        }
        let mut trials = Vec::new();
        for trial in &round.generation.seen {
            let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64();
            trials.push(self.trial(caller, *trial, Wait { wait: Some(left) }).await?);
        }
        let rounds = GateReport::read(&self.store, report.gate).await?.rounds;
        let view = self.generation_views(caller, id, &rounds[place..=place]).await?.swap_remove(0);
        Ok(GenerationView { trials: Some(trials), ..view })
    }
}

/// The generation that an earlier request with this key made.
fn earlier(report: &GateReport, key: Option<&str>, hash: &str) -> Result<Option<i32>> {
    let mut generations = report.rounds.iter().map(|round| &round.generation);
    match generations.find(|generation| key.is_some() && generation.idempotency_key.as_deref() == key) {
        Some(generation) if generation.request_hash != hash => {
            Err(Fault::Conflict.because("this key was used with another body; use a new one").at("Idempotency-Key"))
        }
        found => Ok(found.map(|generation| generation.number)),
    }
}

/// It never gives a stop's reason, which would be a second bit.
fn closed(report: &GateReport) -> Error {
    Fault::Conflict.because(match report.state() {
        GateState::Stopped => "this gate has stopped and takes no more generations; its author can see why".to_owned(),
        _ => format!("generation {} came first; wait for its bit before you send another", report.rounds.len()),
    })
}

fn by_task(gate: &Gate, submissions: Vec<GateSubmission>) -> Result<BTreeMap<String, (usize, GateSubmission)>> {
    let mut given = BTreeMap::new();
    for (place, submission) in submissions.into_iter().enumerate() {
        let (field, task) = (format!("submissions[{place}].task"), submission.task.clone());
        if !gate.tasks().any(|pinned| pinned.task == task) {
            return Err(Error::invalid(&field, format!("{task} is not one of this gate's tasks")));
        }
        if given.insert(task.clone(), (place, submission)).is_some() {
            return Err(Error::invalid(&field, format!("{task} has two submissions")));
        }
    }
    Ok(given)
}
