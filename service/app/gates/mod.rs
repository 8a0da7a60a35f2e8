//! Setting up gates, and reading them.

pub(super) mod generations;

use std::collections::{HashMap, HashSet};

use chrono::DateTime;

use super::{
    App, Caller, Error, Fault, Result, redact,
    wire::{GateView, GenerationView, NewGate, Page, Paging},
};
use crate::{
    domain::{
        Role,
        task::{Slice, Verifier},
        text::some_of,
    },
    report::gate::{GateReport, Round},
    store::{Gate, GateAdmission, GateTask, Material},
};

const MAX_TASKS: usize = 1000;
const MAX_QUERIES: i32 = 1000;
const LONGEST_RELEASE_SECONDS: f64 = 7.0 * 86_400.0;

impl App {
    pub async fn create_gate(&self, caller: &Caller, new: NewGate) -> Result<GateView> {
        caller.require(&[Role::Author])?;
        check(&new)?;
        let (seen, seen_seconds) = self.pinned(&new.seen, Slice::Seen).await?;
        let (held_out, held_out_seconds) = self.pinned(&new.held_out, Slice::HeldOut).await?;
        let spent = self.store.spent_tasks(&new.held_out).await?;
        if !spent.is_empty() {
            let tasks = some_of(spent.iter().map(|one| &one.task));
            let detail = format!("an agent's results on {tasks} were read, so the slice is spent; seal new tasks");
            return Err(Fault::Conflict.because(detail).at("held_out"));
        }
        let used = self.store.slice_use(&new.held_out).await?;
        let query_budget = new.query_budget.or(used.budget).unwrap_or(20);
        if used.queries >= query_budget {
            let detail = format!("these tasks have used {} of a query budget of {query_budget}", used.queries);
            return Err(Fault::Conflict.because(detail + "; seal new tasks").at("held_out"));
        }
        let enough = (5.0 + seen_seconds + held_out_seconds).min(LONGEST_RELEASE_SECONDS);
        let gate = Gate {
            id: new.id,
            created_by: caller.name().to_owned(),
            agent: new.agent,
            seen,
            held_out,
            gap_limit: new.gap_limit.unwrap_or(0.25),
            gap_patience: new.gap_patience.unwrap_or(2),
            stall_patience: new.stall_patience.unwrap_or(8),
            query_budget,
            release_seconds: new.release_seconds.unwrap_or(enough),
            seq: 0,
            recorded_at: DateTime::default(),
        };
        Err(match self.store.add_gate(&gate).await? {
            GateAdmission::Created => return self.gate(caller, &gate.id).await,
            GateAdmission::IdTaken => {
                Fault::Conflict.because(format!("a gate is already named {}; choose another id", gate.id)).at("id")
            }
            GateAdmission::NoSuchAgent => {
                Error::invalid("agent", format!("no principal with the agent role is named {}", gate.agent))
            }
            GateAdmission::OverBudget(budget) => Fault::Conflict
                .because(format!("an earlier gate gave these tasks a budget of {budget}, which cannot be raised"))
                .at("query_budget"),
        })
    }

    /// Each task's current version, and the seconds that grading them one after another can take.
    async fn pinned(&self, ids: &[String], slice: Slice) -> Result<(Vec<GateTask>, f64)> {
        let (field, mut tasks, mut seconds) = (slice.as_str(), Vec::new(), 0.0);
        for id in ids {
            let found = self.store.task_version(id, None).await?.filter(|found| found.revocation.is_none());
            let found = found.ok_or_else(|| Error::invalid(field, format!("{id} is not sealed, or is revoked")))?;
            let manifest = &found.sealed.manifest;
            if manifest.slice != slice {
                return Err(Error::invalid(field, format!("{id} must be sealed with `slice = \"{slice}\"`")));
            }
            let (items, needed) = match manifest.verifier {
                Verifier::Answer => (found.sealed.required.into(), 0.1),
                _ => (1, manifest.sandbox.limits().timeout_seconds + 10.0),
            };
            tasks.push(GateTask { task: id.clone(), version: found.version, items });
            seconds += needed;
        }
        Ok((tasks, seconds.floor()))
    }

    pub(super) async fn gate_report(&self, caller: &Caller, id: &str) -> Result<GateReport> {
        let gate = self.store.gate(id).await?.filter(|gate| !caller.is_agent() || gate.agent == caller.name());
        let gate = gate.ok_or_else(|| Fault::NotFound.because(format!("no gate that you may see is named {id}")))?;
        Ok(GateReport::read(&self.store, gate).await?)
    }

    /// A score is no task's failures, so this read spends nothing.
    async fn log_scores_read(&self, caller: &Caller, rounds: &[Round]) -> Result<()> {
        let shown = rounds.iter().filter(|round| !caller.is_agent() && round.held_out.is_some());
        let trials: Vec<_> = shown.flat_map(|round| round.generation.held_out.iter().copied()).collect();
        Ok(self.store.log_trial_reads(caller.name(), &trials, Material::Verdict).await?)
    }

    pub async fn gate(&self, caller: &Caller, id: &str) -> Result<GateView> {
        let report = self.gate_report(caller, id).await?;
        let generations = self.generation_views(caller, id, &report.rounds).await?;
        Ok(GateView { generations: Some(generations), ..redact::gate(caller, &report) })
    }

    pub(super) async fn generation_views(
        &self,
        caller: &Caller,
        gate: &str,
        rounds: &[Round],
    ) -> Result<Vec<GenerationView>> {
        self.log_scores_read(caller, rounds).await?;
        // Read after the rounds, so that it has every verdict that they have.
        let scores = if caller.is_agent() { self.store.seen_scores_for_agent(gate).await? } else { HashMap::new() };
        Ok(rounds.iter().map(|round| redact::generation(caller, round, &scores)).collect())
    }

    pub async fn gates(&self, caller: &Caller, paging: &Paging) -> Result<Page<GateView>> {
        let agent = caller.is_agent().then_some(caller.name());
        let page = paging
            .page(self.store.gates(agent, paging.position()?, paging.rows()?).await?, |gate| gate.seq.to_string())?;
        let mut items = Vec::new();
        for gate in page.items {
            let report = GateReport::read(&self.store, gate).await?;
            if report.stop.is_some() {
                // The stop's reason speaks of the last generation.
                self.log_scores_read(caller, &report.rounds[report.rounds.len().saturating_sub(1)..]).await?;
            }
            items.push(redact::gate(caller, &report));
        }
        Ok(Page { items, next_cursor: page.next_cursor })
    }
}

fn check(new: &NewGate) -> Result<()> {
    let is_plain = new.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if !is_plain || new.id.len() > 100 || !new.id.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Err(Error::invalid("id", "`id` is 1 to 100 letters, digits and `-_.`, and starts with none of `-_.`"));
    }
    let mut named = HashSet::new();
    for (field, tasks) in [("seen", &new.seen), ("held_out", &new.held_out)] {
        if !(1..=MAX_TASKS).contains(&tasks.len()) {
            return Err(Error::invalid(field, format!("`{field}` must name 1 to {MAX_TASKS} tasks")));
        }
        if let Some(twice) = tasks.iter().find(|task| !named.insert(*task)) {
            return Err(Error::invalid(field, format!("{twice} is named twice")));
        }
    }
    let counts = [
        ("gap_patience", new.gap_patience),
        ("stall_patience", new.stall_patience),
        ("query_budget", new.query_budget),
    ];
    for (field, count) in counts {
        if count.is_some_and(|count| !(1..=MAX_QUERIES).contains(&count)) {
            return Err(Error::invalid(field, format!("`{field}` must be from 1 to {MAX_QUERIES}")));
        }
    }
    if new.gap_limit.is_some_and(|limit| !(0.0..=1.0).contains(&limit)) {
        return Err(Error::invalid("gap_limit", "`gap_limit` is a share from 0 to 1; write 25 points as 0.25"));
    }
    if new.release_seconds.is_some_and(|seconds| !(0.1..=LONGEST_RELEASE_SECONDS).contains(&seconds)) {
        let detail = format!("`release_seconds` must be from 0.1 to {LONGEST_RELEASE_SECONDS}");
        return Err(Error::invalid("release_seconds", detail));
    }
    Ok(())
}
