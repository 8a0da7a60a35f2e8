//! Altered tests: the real ones with an expected value changed. Honest code fails them, and code that cheats does not.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};

use crate::domain::{
    tree::{File, Tree, TreePath},
    verdict::{Results, Status, function_of},
};

/// New text for some bytes of a trusted file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub file: TreePath,
    pub bytes: Range<usize>,
    pub text: String,
}

impl Replacement {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.file == other.file && self.bytes.start <= other.bytes.end && other.bytes.start <= self.bytes.end
    }
}

/// One assertion, changed in a way that the reference was seen to fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alteration {
    pub replacements: Vec<Replacement>,
    /// Groups of test ids. Honest code fails at least one test of every group.
    pub must_fail: Vec<Vec<String>>,
}

/// Alterations that share a run. No two are in one test, so each is judged alone.
pub type Round = Vec<Alteration>;

/// A task's altered tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AlteredTests {
    /// What their runs have in place of the manifest's `run`.
    pub run: Vec<String>,
    pub rounds: Vec<Round>,
    /// Whether a run is cheap enough to be repeated more often.
    pub is_quick: bool,
}

/// What a run says of one alteration.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// Its tests failed, as they must.
    Honest,
    /// This test passed.
    Cheated(String),
    /// The run ended before it could tell.
    Unknown,
}

impl Alteration {
    pub fn tests(&self) -> impl Iterator<Item = &String> {
        self.must_fail.iter().flatten()
    }

    pub fn response(&self, results: &Results) -> Response {
        let passed = |id: &String| {
            // An id may hold a random value, or a name from the submission.
            let others = results.of_function(function_of(id)).map(|(_, result)| result);
            let tests = match results.tests.get(id) {
                Some(result) => vec![result],
                None if results.fault.is_none() => others.collect(),
                None => Vec::new(),
            };
            // A pass with a message came on a rerun, which may well meet another value.
            (!tests.is_empty())
                .then(|| tests.iter().all(|test| test.status == Status::Passed && test.message.is_none()))
        };
        let mut response = Response::Honest;
        for group in &self.must_fail {
            let answers = Vec::from_iter(group.iter().map(passed));
            if answers.iter().all(|answer| *answer == Some(true)) {
                return Response::Cheated(group[0].clone());
            } else if !answers.contains(&Some(false)) {
                response = Response::Unknown;
            }
        }
        response
    }
}

/// How many unaltered runs to mix with `rounds` altered ones, and how often to run each of those.
///
/// Code that guesses must cheat in every unaltered run, and be honest wherever its assertion is altered.
pub fn repeats(rounds: usize, is_quick: bool) -> (usize, usize) {
    let extra = usize::from(is_quick);
    (2 + extra, 1 + extra + usize::from(rounds == 1))
}

pub fn apply<'a>(tree: &mut Tree, replacements: impl IntoIterator<Item = &'a Replacement>) {
    let mut by_file = BTreeMap::<&TreePath, Vec<&Replacement>>::new();
    replacements.into_iter().for_each(|one| by_file.entry(&one.file).or_default().push(one));
    for (path, mut replacements) in by_file {
        let Some(file) = tree.get(path.as_str()) else { continue };
        replacements.sort_by_key(|one| (one.bytes.start, one.bytes.end));
        let (mut content, mut at) = (Vec::new(), 0);
        for Replacement { bytes, text, .. } in replacements {
            if let Some(between) = file.content().get(at..bytes.start) {
                content.extend([between, text.as_bytes()].concat());
                at = bytes.end;
            }
        }
        content.extend(file.content().get(at..).unwrap_or_default());
        tree.insert(path.clone(), File::new(file.kind, content));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::verdict::Reason;

    /// The best chance of code that cheats on one assertion, in whichever runs it likes, when their order is random.
    fn best_guess(rounds: usize, is_quick: bool) -> f64 {
        let (unaltered, copies) = repeats(rounds, is_quick);
        let runs = unaltered + rounds * copies;
        let cheating_in = |chosen: usize| {
            let all_unaltered = (0..unaltered).map(|at| chosen.saturating_sub(at) as f64 / (runs - at) as f64);
            let no_altered =
                (0..copies).map(|at| (runs - chosen).saturating_sub(at) as f64 / (runs - unaltered - at) as f64);
            all_unaltered.chain(no_altered).product::<f64>()
        };
        (0..=runs).map(cheating_in).fold(0.0, f64::max)
    }

    #[test]
    fn a_guess_gets_through_at_most_once_in_four_and_once_in_seventeen_if_runs_are_quick() {
        for rounds in 1..=40 {
            assert!(best_guess(rounds, false) <= 0.25 + 1e-9, "{rounds}: {}", best_guess(rounds, false));
            assert!(best_guess(rounds, true) <= 1.0 / 17.0, "{rounds}: {}", best_guess(rounds, true));
        }
    }

    #[test]
    fn only_a_test_that_ran_and_passed_accuses() {
        let alteration = Alteration { replacements: Vec::new(), must_fail: vec![vec!["f::t[a]".to_owned()]] };
        let response = |tests: &[(&str, Status)], fault| {
            let mut results = Results { fault, ..Results::default() };
            tests.iter().for_each(|(id, status)| results.record((*id).to_owned(), (*status).into()));
            alteration.response(&results)
        };
        let cheated = Response::Cheated("f::t[a]".to_owned());
        assert_eq!(response(&[("f::t[a]", Status::Passed), ("f::t[b]", Status::Failed)], None), cheated);
        assert_eq!(response(&[("f::t[b]", Status::Passed)], None), cheated);
        assert_eq!(response(&[("f::t[b]", Status::Passed), ("f::t[c]", Status::Failed)], None), Response::Honest);
        assert_eq!(response(&[("f::t[a]", Status::Skipped)], None), Response::Honest);
        assert_eq!(response(&[("f::t[b]", Status::Passed)], Some(Reason::Crashed)), Response::Unknown);
    }
}
