//! Where a gate stands: each generation's scores and bit, and why it stopped.

use chrono::{DateTime, TimeDelta, Utc};

use crate::{
    domain::{
        experiment::gate::{Bit, GateState, Score, Scores, Step, StopReason, StopRule},
        text::some_of,
    },
    store::{self, Gate, GateTask, Generation, GenerationStatus, SliceTally, Spending, Store},
};

pub struct Round {
    pub generation: Generation,
    pub step: Step,
    pub seen: Option<Score>,
    pub held_out: Option<Score>,
    pub errors: i64,
    pub late: bool,
    /// `None` until its release.
    pub bit: Option<Bit>,
}

pub struct GateReport {
    pub gate: Gate,
    pub now: DateTime<Utc>,
    pub rounds: Vec<Round>,
    pub queries_used: i32,
    pub spent: Vec<Spending>,
    pub revoked: Vec<String>,
    pub stop: Option<StopReason>,
}

fn items(tasks: &[GateTask]) -> i64 {
    tasks.iter().map(|one| one.items).sum()
}

pub fn points_per_item(tasks: &[GateTask]) -> f64 {
    100.0 / items(tasks) as f64
}

fn score(tally: SliceTally, tasks: &[GateTask]) -> Option<Score> {
    (tally.graded_at.is_some() && tally.errors == 0).then(|| Score { passed: tally.passed, items: items(tasks) })
}

impl Round {
    fn unreleased(gate: &Gate, status: GenerationStatus) -> Self {
        let GenerationStatus { generation, seen_tally, held_out_tally } = status;
        let (seen, held_out) = (score(seen_tally, &gate.seen), score(held_out_tally, &gate.held_out));
        let release_at = generation.recorded_at + TimeDelta::microseconds((gate.release_seconds * 1e6) as i64);
        let graded_at = seen_tally.graded_at.zip(held_out_tally.graded_at).map(|(one, other)| one.max(other));
        let scores = seen.zip(held_out).map(|(seen, held_out)| Scores { seen, held_out }).zip(graded_at);
        let (errors, late) = (seen_tally.errors + held_out_tally.errors, graded_at.is_none_or(|at| at > release_at));
        Self { generation, step: Step { release_at, scores }, seen, held_out, errors, late, bit: None }
    }
}

impl GateReport {
    pub async fn read(store: &Store, gate: Gate) -> store::Result<Self> {
        // The clock is read first: every verdict from before it is then in what follows, so no bit can change later.
        let (now, held_out) = (store.now().await?.at, gate.held_out_ids());
        let queries = store.slice_use(&held_out).await?.queries;
        let statuses = store.generations(&gate.id).await?;
        let (spent, revoked) = (store.spent_tasks(&held_out).await?, store.revoked_in(&gate).await?);

        let mut rounds: Vec<Round> = statuses.into_iter().map(|status| Round::unreleased(&gate, status)).collect();
        let steps: Vec<Step> = rounds.iter().map(|round| round.step).collect();
        let Gate { gap_limit, gap_patience, stall_patience, query_budget, .. } = gate;
        let (rule, mut stop) = (StopRule { gap_limit, gap_patience, stall_patience }, None);
        for (place, round) in rounds.iter_mut().enumerate() {
            if round.step.release_at >= now {
                round.late = false;
                continue;
            }
            let was_last = round.generation.query >= query_budget;
            stop = rule.at_release(&steps[..=place]).or(was_last.then_some(StopReason::BudgetUsed));
            round.bit = Some(if stop.is_some() { Bit::Stop } else { Bit::Go });
        }
        let queries_used = rounds.last().map_or(queries, |round| queries.max(round.generation.query));
        let closings = [
            (!spent.is_empty(), StopReason::SliceSpent),
            (!revoked.is_empty(), StopReason::TaskRevoked),
            (queries_used >= query_budget, StopReason::BudgetUsed),
        ];
        if rounds.last().is_none_or(|round| round.bit.is_some()) {
            stop = stop.or(closings.into_iter().find_map(|(holds, reason)| holds.then_some(reason)));
        }
        Ok(Self { gate, now, rounds, queries_used, spent, revoked, stop })
    }

    pub fn state(&self) -> GateState {
        match self.rounds.last() {
            _ if self.stop.is_some() => GateState::Stopped,
            Some(Round { bit: None, .. }) => GateState::Waiting,
            _ => GateState::Open,
        }
    }

    pub fn explanation(&self) -> Option<String> {
        let Gate { gap_limit, gap_patience, stall_patience, query_budget, .. } = self.gate;
        let in_a_row =
            |count| if count == 1 { "one generation".into() } else { format!("{count} generations in a row") };
        Some(match self.stop? {
            StopReason::GapWidened => format!(
                "The gap widened: seen led held-out by more than {:.1} points for {}.",
                100.0 * gap_limit,
                in_a_row(gap_patience)
            ),
            StopReason::Stalled => format!("The held-out score did not improve for {}.", in_a_row(stall_patience)),
            StopReason::BudgetUsed => format!("The held-out slice has used its query budget of {query_budget}."),
            StopReason::SliceSpent => "The held-out slice is spent: someone read its failures.".to_owned(),
            StopReason::TaskRevoked => "One of its tasks was revoked.".to_owned(),
        })
    }

    pub fn notes(&self) -> Vec<String> {
        let spent = |Spending { task, principal, at }: &Spending| {
            format!(
                "{task} is spent: {principal} read an agent's results on it on {}.",
                at.format("%Y-%m-%d %H:%M UTC")
            )
        };
        let mut notes: Vec<String> = self.spent.iter().map(spent).collect();
        if !self.revoked.is_empty() {
            notes.push(format!("The scores include versions that are now revoked: {}.", some_of(&self.revoked)));
        }
        let coarsest = points_per_item(&self.gate.seen).max(points_per_item(&self.gate.held_out));
        if coarsest > 100.0 * self.gate.gap_limit {
            notes.push(format!("One item is worth {coarsest:.1} points, so it alone can put the gap above the limit."));
        }
        let elsewhere = self.queries_used - self.rounds.len() as i32;
        if elsewhere > 0 {
            notes.push(format!("Other gates made {elsewhere} of the queries on these held-out tasks."));
        }
        notes
    }
}
