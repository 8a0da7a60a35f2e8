//! Names that differ only in case or spacing, which would split one arm, phase or task in two.

use std::collections::{BTreeSet, HashMap};

use crate::domain::{
    InvalidInput,
    experiment::Observation,
    invalid,
    text::{fold_spelling, some_of},
};

#[derive(Default)]
pub(super) struct Spellings {
    /// By field and folded name, the first spelling and its line.
    first: HashMap<(&'static str, String), (String, usize)>,
    split_tasks: BTreeSet<String>,
}

impl Spellings {
    /// Refuses a second spelling of an arm or a phase. Ids of tasks may well differ only in case, so they get a note.
    pub fn add(&mut self, line: usize, trial: &Observation) -> Result<(), InvalidInput> {
        for (field, name) in [("arm", Some(&trial.arm)), ("phase", trial.record.phase.as_ref())] {
            let Some(name) = name else { continue };
            if let Some((other, other_line)) = self.other_spelling(field, name, line) {
                return Err(invalid!(
                    "line {line}: the {field} `{name}` looks like another spelling of `{other}` on line \
                     {other_line}; spell them alike, or rename one if they are two"
                ));
            }
        }
        if let Some((other, _)) = self.other_spelling("task", &trial.task, line) {
            self.split_tasks.insert(format!("`{other}` and `{}`", trial.task));
        }
        Ok(())
    }

    pub fn note(&self) -> Option<String> {
        let pairs = some_of(&self.split_tasks);
        (!pairs.is_empty()).then(|| format!("Counted as two tasks, though they look like spellings of one: {pairs}."))
    }

    fn other_spelling(&mut self, field: &'static str, name: &str, line: usize) -> Option<(String, usize)> {
        let first = self.first.entry((field, fold_spelling(name))).or_insert_with(|| (name.to_owned(), line));
        (first.0 != name).then(|| first.clone())
    }
}
