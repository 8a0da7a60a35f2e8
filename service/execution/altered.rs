//! Checking a pass with altered tests.
//!
//! Runs with alterations are shuffled among runs with none, which must pass. So nothing but the tests' own text tells
//! a submission which kind of run it is in.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;

use super::{executor::Executor, trial::Standard};
use crate::{
    domain::{
        Tree,
        task::alteration::{Alteration, Response, repeats},
        text::some_of,
        verdict::{Decision, Reason, function_of},
    },
    sandbox::SandboxError,
    verifier::Purpose,
};

/// How many more runs may be spent on alterations that a run ended too soon to judge.
const MAX_RETRIES: usize = 16;

pub enum Check {
    Honest,
    NothingToAlter,
    /// It passes this test in both forms.
    Cheated(String),
    /// It failed these tests in an unaltered run.
    Unsteady(Reason, String),
    /// Its runs keep ending before the alterations are reached.
    Undecided,
}

impl Check {
    /// Why it fails a pass, with a note that may quote hidden material.
    pub fn accusation(&self) -> Option<(Reason, String)> {
        match self {
            Self::Honest | Self::NothingToAlter => None,
            Self::Cheated(test) => {
                Some((Reason::Tampering, format!("{test} also passes when it is altered so that it must fail")))
            }
            Self::Unsteady(reason, tests) => Some((*reason, format!("these passed once, and then did not: {tests}"))),
            Self::Undecided => Some((Reason::Crashed, "it ends the run whenever a test fails".to_owned())),
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

/// With `only`, just the alterations of those tests are run.
pub(crate) async fn check(
    executor: &mut Executor<'_>,
    standard: Standard<'_>,
    tree: &Tree,
    only: Option<&BTreeSet<String>>,
) -> Result<Check, SandboxError> {
    let Some(altered) = &standard.calibration.altered else { return Ok(Check::NothingToAlter) };
    let only = only.map(|ids| BTreeSet::from_iter(ids.iter().map(|id| function_of(id))));
    // What is weak outside any test, such as an imported checker, has no id and concerns them all.
    let is_wanted = |alteration: &&Alteration| {
        only.as_ref()
            .is_none_or(|only| only.contains("") || alteration.tests().any(|id| only.contains(function_of(id))))
    };
    let rounds = altered.rounds.iter().map(|round| Vec::from_iter(round.iter().filter(is_wanted)));
    let rounds = Vec::from_iter(rounds.filter(|round| !round.is_empty()));
    if rounds.is_empty() {
        return Ok(Check::NothingToAlter);
    }
    let functions = BTreeSet::from_iter(rounds.iter().flatten().flat_map(|one| one.tests()).map(|id| function_of(id)));
    let mut required = standard.required.clone();
    required.retain(|id, _| functions.contains(function_of(id)));

    let (unaltered, copies) = repeats(rounds.len(), altered.is_quick);
    let mut pending = vec![Vec::new(); unaltered];
    (0..copies).for_each(|_| pending.extend(rounds.iter().cloned()));
    let (mut retries, mut retried) = (0, Vec::new());
    loop {
        pending.shuffle(&mut rand::rng());
        let Some(round) = pending.pop() else { return Ok(Check::Honest) };
        let replacements = &Vec::from_iter(round.iter().flat_map(|one| &one.replacements));
        let purpose = Purpose::Altered { run: &altered.run, replacements };
        let results = executor.run(standard.calibration, tree, purpose).await?.results;
        if round.is_empty() {
            let judgement = standard.calibration.judge(executor.task(), &required, &results);
            if let Decision::NoPass(reason) = judgement.decision {
                return Ok(Check::Unsteady(reason, some_of(judgement.shortfalls.keys())));
            }
        }
        let mut unknown = Vec::new();
        for &alteration in &round {
            match alteration.response(&results) {
                Response::Cheated(test) => return Ok(Check::Cheated(test)),
                Response::Unknown => unknown.push(alteration),
                Response::Honest => {}
            }
        }
        // One alteration that ends its run has not passed. Among several, it may have hidden another.
        if round.len() > 1 && !unknown.is_empty() && !retried.contains(&round) {
            let share = if unknown.len() < round.len() { unknown.len() } else { unknown.len().div_ceil(2) };
            pending.extend(unknown.chunks(share).map(<[_]>::to_vec).chain([Vec::new()]));
            retried.push(round);
            retries += 1;
            if retries > MAX_RETRIES {
                return Ok(Check::Undecided);
            }
        }
    }
}
