//! An answer key's values where an agent can read them.

use serde_json::Value;

use super::solution::public_texts;
use crate::domain::{
    task::{
        Task,
        audit::{AuditFinding, Weakness},
    },
    text::some_of,
};

/// Words that may stand between an item and its value.
const FILLERS: &[&str] = &["is", "are", "was", "equals", "answer"];

/// An answer often has to be somewhere in the workspace, so a value counts only straight after its item's name: once
/// in the prompt, or for most items in one file.
pub fn key_leaks(task: &Task, answer: &Value) -> Vec<AuditFinding> {
    let items = answer.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let stated: Vec<(&String, String)> = items
        .map(|(item, value)| {
            (item, words(&format!("{item} {}", value.as_str().map_or(value.to_string(), str::to_owned))))
        })
        .filter(|(item, statement)| *statement != words(item))
        .collect();
    let findings = public_texts(task).filter_map(|(place, path, text)| {
        let text = words(&text);
        let shown: Vec<_> =
            stated.iter().filter(|(_, statement)| text.contains(statement)).map(|(item, _)| item).collect();
        let is_leak = if path.is_none() { !shown.is_empty() } else { 2 * shown.len() > stated.len() };
        is_leak.then(|| {
            AuditFinding::new(Weakness::Leak, place, format!("it gives the key's value for {}", some_of(shown)))
        })
    });
    findings.collect()
}

/// Lower-case words and numbers, with one space around each.
fn words(text: &str) -> String {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '.').map(|word| word.trim_matches('.'));
    let kept = words.filter(|word| !word.is_empty() && !FILLERS.contains(word));
    std::iter::once(" ").chain(kept.flat_map(|word| [word, " "])).collect()
}
