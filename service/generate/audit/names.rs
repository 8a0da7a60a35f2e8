//! Names that tell an agent where the fault is, when the prompt leaves that to be found.

use std::collections::BTreeSet;

use super::{
    assertions::function_name,
    solution::{Change, changes, is_source},
};
use crate::{
    domain::{
        Tree,
        task::{
            Feedback, Task,
            audit::{AuditFinding, Weakness},
        },
        text::some_of,
        verdict::Results,
    },
    generate::paths::{file_stem, module_name},
};

const MARKERS: &[&str] = &["BUG", "FIXME", "XXX", "MUTANT", "INJECTED"];

/// `failing` are the required tests that the untouched workspace fails, and `results` those of the reference.
pub fn give_aways(task: &Task, reference: &Tree, failing: &[&str], results: &Results) -> Vec<AuditFinding> {
    let modules: BTreeSet<&str> =
        task.workspace.paths().filter(|path| is_source(task, path)).filter_map(module_name).collect();
    let files = |id: &str| results.tests.get(id).map_or(&[][..], |test| test.files.as_slice());
    let is_seen = |id: &&str| {
        task.manifest.feedback >= Feedback::Tests
            || task.prompt.contains(id.split('[').next().unwrap_or(id))
            || files(id).iter().any(|file| task.workspace.contains(file) || task.prompt.contains(file))
    };
    let seen: Vec<&str> = failing.iter().copied().filter(is_seen).collect();
    let prose = seen.iter().take(1000).fold(task.prompt.clone(), |prompt, id| prompt.replace(id, ""));
    let told: BTreeSet<&str> = prose.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut found = Vec::new();
    for change in changes(task, reference).filter(|change| !change.before.is_empty() && is_source(task, change.path)) {
        let (module, functions) = (module_name(change.path), change.touched().functions);
        let is_told = functions.iter().map(String::as_str).chain(module).any(|name| told.contains(name));
        if is_told || (module.is_none() && prose.contains(change.path.as_str())) {
            continue;
        }
        let mut report = |message: String| {
            found.push(AuditFinding::new(Weakness::GiveAway, format!("workspace/{}", change.path), message));
        };
        if let Some(line) = marker(&change) {
            report(format!("a comment that the reference removes marks the place: {line}"));
        }
        // With one module there is no place to find.
        if modules.len() < 2 {
            continue;
        }
        // `test_ranges` is about `_ranges.py` only if there is no `ranges.py`.
        let module = module.map(|name| match name.trim_matches('_') {
            bare if bare != name && modules.contains(bare) => name,
            bare => bare,
        });
        let functions: Vec<&str> =
            functions.iter().map(|name| name.trim_matches('_')).filter(|name| name.len() > 3).collect();
        let names_function = |text: &str| functions.iter().any(|name| holds_words(text, name));
        let telling = seen.iter().filter(|id| {
            names_function(function_name(id)) || files(id).iter().any(|file| Some(subject(file)) == module)
        });
        let telling = some_of(telling);
        if !telling.is_empty() {
            report(format!("failing tests that an agent sees are named after the code to mend: {telling}"));
        }
        let id = &task.manifest.id;
        if names_function(id) || module.is_some_and(|module| holds_words(id, module)) {
            report(format!("the task's id, {id}, names the code to mend"));
        }
    }
    found
}

/// What a test file is named after.
fn subject(file: &str) -> &str {
    let stem = file_stem(file);
    stem.strip_prefix("test_").or(stem.strip_suffix("_test")).or(stem.strip_suffix("_tests")).unwrap_or(stem)
}

fn holds_words(text: &str, name: &str) -> bool {
    let spaced = |text: &str| format!(" {} ", text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
    spaced(text).contains(&spaced(name))
}

fn marker<'a>(change: &Change<'a>) -> Option<&'a str> {
    let is_marked = |line: &&str| {
        let comment = line.split_once('#').or(line.split_once("//")).map_or("", |(_, comment)| comment);
        MARKERS.iter().any(|marker| holds_words(comment, marker))
    };
    change.before.lines().map(str::trim).filter(is_marked).find(|line| !change.after.contains(line))
}
