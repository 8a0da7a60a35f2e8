//! Whether a test's name gives a bug's place away.

use std::collections::BTreeSet;

use super::{candidates::Candidate, project::Project};
use crate::{
    domain::{TreePath, verdict::function_of},
    generate::paths::{file_stem, module_name},
};

const MAX_CLUES: usize = 10;

/// Whether a test file or cargo target is named after the module.
///
/// `test_ranges.py` is named after `_ranges.py` only if there is no `ranges.py` beside it.
pub fn is_named_after(project: &Project, test: &str, module: &TreePath) -> bool {
    let name = module_name(module).unwrap_or(file_stem(module.as_str()));
    // A cargo target starts with its package, which all tests share.
    let test = test.split_once("::").map_or(test, |(_, target)| target);
    let public = module.as_str().replace(&format!("{name}."), &format!("{}.", name.trim_start_matches('_')));
    if public != module.as_str() && project.sources.contains_key(public.as_str()) {
        return test.contains(&format!("test_{name}")) || test.split('/').any(|part| part.starts_with(name));
    }
    mentions(test, name)
}

/// Failing tests that a prompt may name: in full, or else by their last part, or else not at all.
pub fn clues<'a>(failing: impl Iterator<Item = &'a String>, candidate: &Candidate) -> Vec<String> {
    let scopes = candidate.mutant.function.iter().flat_map(|name| name.split(['.', ':']));
    let module = module_name(&candidate.path).unwrap_or(file_stem(candidate.path.as_str()));
    let places: Vec<&str> = scopes.chain([module]).collect();
    let clue = |id: &'a str| {
        let forms = [id, id.rsplit("::").next().unwrap_or(id)];
        forms.into_iter().find(|form| !places.iter().any(|place| mentions(form, place)))
    };
    let clues: BTreeSet<&str> = failing.filter_map(|id| clue(function_of(id))).collect();
    clues.into_iter().take(MAX_CLUES).map(str::to_owned).collect()
}

/// Whether the words of `name` come together in `text`, in any case and number.
fn mentions(text: &str, name: &str) -> bool {
    let (text, name) = (words(text), words(name).concat());
    let spells = |from: usize| (from + 1..=text.len()).any(|to| text[from..to].concat() == name);
    (0..text.len()).any(spells)
}

fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in text.chars() {
        spaced.extend((after_lower && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        after_lower = letter.is_lowercase();
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word.strip_suffix('s').unwrap_or(word).to_owned()).collect()
}
