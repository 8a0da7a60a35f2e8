//! Finding ways to alter tests so that honest code must fail them.
//!
//! All of this only proposes. An alteration is used once the reference has been seen to fail it.

mod assertions;
mod literals;
mod steps;
#[cfg(test)]
mod tests;
mod tokens;
mod values;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use self::{
    steps::Function,
    tokens::{Dialect, Token},
    values::{DataFiles, Origin},
    walk::{Proposal, Source, Walk},
};
use crate::domain::{FileKind, Tree, task::alteration::Replacement};

const MAX_FILE_BYTES: usize = 2 << 20;
const EXPECTED_NAMES: [&str; 5] = ["expected", "golden", "snapshot", "want", "answer"];
const EXPECTED_ENDINGS: [&str; 5] = [".out", ".ans", ".snap", ".stdout", ".stderr"];

/// Test functions, each with the files that define it where those are known.
pub type TestFunctions = BTreeMap<String, Vec<String>>;

/// A way to alter one assertion.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The best first. A later one is tried if the reference passes the earlier ones.
    pub options: Vec<Vec<Replacement>>,
    /// The test functions that reach the assertion. `None` if that cannot be told, so that it needs a run of its own.
    pub tests: Option<BTreeSet<String>>,
    /// Whether the best option changes an expected value, which catches more than a negation does.
    pub changes_value: bool,
}

/// `files` are the trusted files.
pub fn candidates(files: &Tree, tests: &TestFunctions) -> Vec<Candidate> {
    let (mut data, mut tokenized) = (DataFiles::new(), Vec::<(Origin, Vec<Token>)>::new());
    for (path, file) in files.iter().filter(|(_, file)| file.kind != FileKind::Link) {
        let Some(text) = str::from_utf8(file.content()).ok().filter(|text| text.len() <= MAX_FILE_BYTES) else {
            continue;
        };
        match Dialect::of(path.as_str(), text) {
            Some(dialect) => tokenized.push((Origin { path, dialect }, tokens::tokenize(text, dialect))),
            None => drop(data.insert(path, text)),
        }
    }
    let parsed =
        Vec::from_iter(tokenized.iter().map(|(origin, tokens)| (*origin, steps::steps(tokens, origin.dialect))));
    let sources = Vec::from_iter(parsed.iter().map(|(origin, steps)| Source::new(*origin, steps)));

    let functions = Vec::from_iter(
        sources
            .iter()
            .flat_map(|source| steps::functions(source.steps).into_iter().map(move |function| (source, function))),
    );
    let helpers = Vec::from_iter(functions.iter().copied().filter(|(_, function)| !is_named_as_test(function)));
    let walk = || Walk::new(&data, &helpers);

    let mut found = Found::default();
    for (source, function) in &functions {
        let named = tests_of(function, source.origin, tests);
        if !named.is_empty() {
            found.add(walk().test(source, function), Some(named));
        }
    }
    // The results name no function, as when an exit status is all there is.
    if found.candidates.is_empty() && tests.values().all(Vec::is_empty) {
        sources.iter().for_each(|source| found.add(walk().script(source), None));
        let entries = functions.iter().filter(|(_, function)| is_named_as_test(function) || function.name == "main");
        entries.for_each(|(source, function)| found.add(walk().test(source, function), None));
    }
    found.add_expected_files(&data);
    found.candidates
}

#[derive(Default)]
struct Found {
    candidates: Vec<Candidate>,
    /// Each candidate's place, by where its best option starts.
    places: BTreeMap<(String, usize), usize>,
}

impl Found {
    /// Tests that share a constant or a helper share its alteration.
    fn add(&mut self, proposals: Vec<Proposal>, tests: Option<BTreeSet<String>>) {
        for Proposal { options, changes_value } in proposals {
            let place = (options[0][0].file.to_string(), options[0][0].bytes.start);
            match self.places.get(&place).map(|at| &mut self.candidates[*at]) {
                Some(known) => known.tests.iter_mut().for_each(|own| own.extend(tests.iter().flatten().cloned())),
                None => {
                    self.places.insert(place, self.candidates.len());
                    self.candidates.push(Candidate { options, tests: tests.clone(), changes_value });
                }
            }
        }
    }

    /// Files that are named as expected output, and that no assertion was traced to.
    fn add_expected_files(&mut self, data: &DataFiles) {
        let traced = BTreeSet::from_iter(self.places.keys().map(|(file, _)| file.clone()));
        for (path, content) in data.iter().filter(|(path, _)| !traced.contains(path.as_str())) {
            let name = path.as_str().to_lowercase();
            let is_input = name.ends_with(".in") || name.contains("input");
            let is_expected = EXPECTED_NAMES.iter().any(|word| name.contains(word))
                || EXPECTED_ENDINGS.iter().any(|ending| name.ends_with(ending));
            if let Some((bytes, text)) = literals::last_value(&name, content).filter(|_| is_expected && !is_input) {
                let options = vec![vec![Replacement { file: (*path).clone(), bytes, text }]];
                self.add(vec![Proposal { options, changes_value: true }], None);
            }
        }
    }
}

fn is_named_as_test(function: &Function) -> bool {
    let is_marked = function.marks.iter().any(|mark| mark.last().is_some_and(|word| word.is("test")));
    function.is_callback || is_marked || function.name.to_lowercase().starts_with("test")
}

fn tests_of(function: &Function, origin: Origin, tests: &TestFunctions) -> BTreeSet<String> {
    let is_its = |(id, files): &(&String, &Vec<String>)| {
        let before = id.strip_suffix("()").unwrap_or(id).strip_suffix(function.name);
        before.is_some_and(|before| before.ends_with([':', ' ', '.', '/']) && !function.name.is_empty())
            && (files.is_empty() || files.iter().any(|file| file == origin.path.as_str()))
    };
    tests.iter().filter(is_its).map(|(id, _)| id.clone()).collect()
}
