//! HumanEval's problems, samples and results, as the human-eval package reads and writes them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::{
    InvalidInput, Tree, invalid,
    text::{clip, fenced},
    verdict::{Outcome, Reason},
};

#[derive(Clone, Debug, Deserialize)]
pub struct Problem {
    pub task_id: String,
    pub prompt: String,
    pub entry_point: String,
    pub canonical_solution: String,
    /// Python source that defines `check(candidate)`.
    pub test: String,
}

impl Problem {
    /// The task's folder. A completion is appended to the prompt, as human-eval does.
    pub fn task(&self) -> Result<Tree, InvalidInput> {
        let Self { task_id, prompt, entry_point, canonical_solution, test } = self;
        require_python_name(task_id, entry_point)?;
        if !test.lines().any(|line| defines(line, "check")) {
            return Err(invalid!("{task_id}: `test` does not define check(candidate)"));
        }
        let manifest = format!(
            "id = {}\nverifier = \"pytest\"\nisolation = \"separate\"\n\n\
             [completion]\nfile = \"solution.py\"\nappend = true\n\n\
             [sandbox]\ntimeout_seconds = 10\n",
            toml::Value::from(task_id.as_str())
        );
        let ask = format!("Complete `{entry_point}` in solution.py.\n\n{}\n", fenced("python", prompt));
        // Some checks draw unseeded random inputs, and a strict verdict must be the same every time.
        let hidden = format!(
            "{}\nfrom solution import {entry_point}\n\n{test}\n\n\n\
             def test_check():\n    import random\n\n    random.seed(0)\n    check({entry_point})\n",
            self.helpers()
        );
        Ok(Tree::of(&[
            ("task.toml", &manifest),
            ("prompt.md", &ask),
            ("workspace/solution.py", prompt),
            ("reference/solution.py", &format!("{prompt}{canonical_solution}")),
            ("hidden/test_solution.py", &hidden),
        ]))
    }

    /// The prompt up to the function to complete, which may not be valid Python yet.
    ///
    /// Some checks call what is defined there. They get their own copy, which a completion cannot redefine.
    fn helpers(&self) -> String {
        let lines: Vec<&str> = self.prompt.split_inclusive('\n').collect();
        let entry = lines.iter().rposition(|line| defines(line, &self.entry_point)).unwrap_or(0);
        let decorators = lines[..entry].iter().rev().take_while(|line| line.starts_with('@')).count();
        lines[..entry - decorators].concat()
    }
}

pub(super) fn require_python_name(task_id: &str, entry_point: &str) -> Result<(), InvalidInput> {
    if !entry_point.chars().all(is_name_part) || entry_point.chars().next().is_none_or(char::is_numeric) {
        return Err(invalid!("{task_id}: `entry_point` {:?} is not a Python name", clip(entry_point, 100)));
    }
    Ok(())
}

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether `line` starts a top-level function or class called `name`.
fn defines(line: &str, name: &str) -> bool {
    let rest = ["def ", "async def ", "class "].iter().find_map(|keyword| line.strip_prefix(keyword));
    rest.and_then(|rest| rest.trim_start().strip_prefix(name)).is_some_and(|rest| !rest.starts_with(is_name_part))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub task_id: String,
    pub completion: String,
    /// The row's other fields, which the results file repeats.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Sample {
    /// This sample's line of a `_results.jsonl` file, newline included. No reason is a pass.
    ///
    /// A trial that ended in an error has `passed: null`, because it was neither passed nor failed.
    pub fn result_line(&self, reason: Option<Reason>) -> String {
        let mut row = self.other.clone();
        row.insert("task_id".into(), self.task_id.as_str().into());
        row.insert("completion".into(), self.completion.as_str().into());
        let (passed, result) = result_of(reason);
        with_result(row, passed, &result)
    }
}

/// What a results file gives as `passed` and as `result`.
pub(crate) fn result_of(reason: Option<Reason>) -> (Option<bool>, String) {
    match reason {
        None => (Some(true), "passed".to_owned()),
        Some(Reason::Timeout) => (Some(false), "timed out".to_owned()),
        Some(reason) if Outcome::of(Some(reason)) == Outcome::Error => (None, format!("error: {reason}")),
        Some(reason) => (Some(false), format!("failed: {reason}")),
    }
}

/// A sample's row as a line of a results file.
pub(crate) fn with_result(mut row: Map<String, Value>, passed: Option<bool>, result: &str) -> String {
    row.insert("result".into(), result.into());
    row.insert("passed".into(), passed.into());
    format!("{}\n", Value::Object(row))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::task::Manifest;

    fn problem() -> Problem {
        Problem {
            task_id: "Set \"A\"/1".into(),
            prompt: "def halve_twice(n):\n    return n / 4\n\n@cache\ndef halve(n):\n".into(),
            entry_point: "halve".into(),
            canonical_solution: "    return n / 2\n".into(),
            test: "def check(candidate):\n    assert candidate(2) == halve_twice(4)".into(),
        }
    }

    #[test]
    fn the_hidden_test_has_its_own_helpers_but_no_solution() {
        let task = problem().task().unwrap();
        let text = |path| std::str::from_utf8(task.get(path).unwrap().content()).unwrap();
        let manifest = Manifest::parse(text("task.toml").as_bytes()).unwrap();
        assert_eq!((manifest.id, manifest.sandbox.timeout_seconds), (problem().task_id, Some(10.0)));
        let hidden = text("hidden/test_solution.py");
        assert!(
            hidden.starts_with("def halve_twice(n):\n    return n / 4\n\n\nfrom solution import halve\n"),
            "{hidden}"
        );
        assert!(!hidden.contains("n / 2") && text("reference/solution.py").ends_with("(n):\n    return n / 2\n"));
    }

    #[test]
    fn a_problem_that_cannot_run_is_refused() {
        assert!(
            Problem { entry_point: "a; b".into(), ..problem() }.task().unwrap_err().message().contains("entry_point")
        );
        assert!(
            Problem { test: "def checks(): pass".into(), ..problem() }.task().unwrap_err().message().contains("check(")
        );
    }

    #[test]
    fn a_result_keeps_the_samples_fields_and_replaces_its_claim() {
        let sample: Sample =
            serde_json::from_value(json!({"task_id": "t", "completion": "\n", "seed": 3, "passed": true})).unwrap();
        for (reason, passed, result) in [
            (None, json!(true), "passed"),
            (Some(Reason::Timeout), json!(false), "timed out"),
            (Some(Reason::TestsFailed), json!(false), "failed: tests_failed"),
            (Some(Reason::Infrastructure), json!(null), "error: infrastructure"),
        ] {
            let row: Value = serde_json::from_str(&sample.result_line(reason)).unwrap();
            assert_eq!(row, json!({"task_id": "t", "completion": "\n", "seed": 3, "passed": passed, "result": result}));
        }
    }
}
