//! Which candidates make the pool. It depends on their outcomes alone, never on which was tried first.

use std::collections::{BTreeMap, HashSet, VecDeque};

use super::{
    Stratum,
    candidates::Candidate,
    vetting::{Outcome, Outcomes},
};

/// A stratum gives up one turn for this many mutants that were dropped, so that a barren one holds nothing up.
const MISSES_PER_TURN: usize = 8;

#[derive(Default)]
struct Queue<'a> {
    waiting: VecDeque<(usize, &'a Candidate)>,
    kept: usize,
    missed: usize,
}

/// The candidates that one-by-one trying goes through until `count` are kept, supposing that the untried are kept.
pub fn walk<'a>(
    candidates: &'a [Candidate],
    outcomes: &Outcomes,
    stratify: Option<Stratum>,
    count: usize,
) -> Vec<&'a Candidate> {
    let mut queues = BTreeMap::<_, Queue>::new();
    for (rank, candidate) in candidates.iter().enumerate() {
        queues.entry(stratify.map(|Stratum::Module| &candidate.path)).or_default().waiting.push_back((rank, candidate));
    }
    let (mut walked, mut lines) = (Vec::new(), HashSet::new());
    while lines.len() < count {
        let open = queues.values_mut().filter(|queue| !queue.waiting.is_empty());
        let turn = |queue: &&mut Queue| (queue.kept + queue.missed / MISSES_PER_TURN, queue.waiting[0].0);
        let Some(queue) = open.min_by_key(turn) else { break };
        let Some((_, candidate)) = queue.waiting.pop_front() else { break };
        // Two bugs in one line are nearly one task.
        let line = (&candidate.path, candidate.mutant.line);
        if lines.contains(&line) {
            continue;
        }
        walked.push(candidate);
        if let Some(Outcome::Dropped(_)) = outcomes.get(&candidate.fingerprint) {
            queue.missed += 1;
        } else {
            queue.kept += 1;
            lines.insert(line);
        }
    }
    walked
}
