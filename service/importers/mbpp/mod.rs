//! MBPP's problems, from `mbpp.jsonl` or `sanitized-mbpp.json`.
//!
//! The benchmark runs a program and its asserts in one namespace. Here the asserts take from a submission only the
//! names that the reference defines, so it cannot replace the built-ins and modules that they rely on.

mod source;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use self::source::Source;
use crate::domain::{
    InvalidInput, Tree, invalid,
    text::{clip, fenced},
};

#[derive(Clone, Debug, Deserialize)]
pub struct Problem {
    pub task_id: Value,
    /// The sanitized edition's name for `text`.
    pub prompt: Option<String>,
    pub text: Option<String>,
    pub code: String,
    pub test_list: Vec<String>,
    pub test_imports: Option<Vec<String>>,
    /// Runs after the program and before the asserts.
    pub test_setup_code: Option<String>,
}

/// `Mbpp/N`, for a `task_id` that is that or the number alone.
pub fn id(task_id: &Value) -> Option<String> {
    let written = task_id.as_str().map_or_else(|| task_id.to_string(), str::to_owned);
    // Data frames save whole numbers with a point.
    let number: u64 = written.trim_start_matches("Mbpp/").trim_end_matches(".0").parse().ok()?;
    Some(format!("Mbpp/{number}"))
}

impl Problem {
    /// The task's folder. A completion is the whole program.
    pub fn task(&self) -> Result<Tree, InvalidInput> {
        let id = id(&self.task_id)
            .ok_or_else(|| invalid!("`task_id` {} is not a whole number", clip(&self.task_id.to_string(), 100)))?;
        let wording = [&self.text, &self.prompt].into_iter().flatten().find(|text| !text.trim().is_empty());
        let wording = wording.ok_or("neither `text` nor `prompt` describes the problem")?;
        let reference = Source::new(&self.code);
        let imports = Source::checked("test_imports", &self.test_imports.as_deref().unwrap_or_default().join("\n"))?;
        let setup = Source::checked("test_setup_code", self.test_setup_code.as_deref().unwrap_or_default())?;
        let asserts = self.test_list.iter().filter(|text| !text.trim().is_empty());
        let asserts = asserts.map(|text| Source::checked("test_list", text)).collect::<Result<Vec<_>, _>>()?;
        if !asserts.iter().any(Source::is_assert) {
            return Err("`test_list` holds no assert".into());
        }

        let whole = Source::joined([&setup].into_iter().chain(&asserts));
        let used = whole.free_names();
        let wanted: BTreeSet<String> = used.intersection(&reference.definitions()).cloned().collect();
        if wanted.is_empty() {
            return Err("`test_list` uses nothing that `code` defines, so it would test no submission".into());
        }
        let borrowed = reference.imports_of(&used);
        let header = Source::joined([&imports].into_iter().chain(borrowed.iter().filter(|one| **one != imports)));
        // Asserts that share state run as one test.
        let stand_alone = setup.text().is_empty() && asserts.iter().all(Source::is_assert);
        let bodies = if stand_alone { &asserts[..] } else { std::slice::from_ref(&whole) };
        let names = Vec::from_iter(wanted.iter().map(String::as_str));
        // Importing inside the test keeps pytest from collecting a function of the submission's named `test_*`.
        let tests = bodies.iter().zip(1..).map(|(body, number)| {
            format!("\n\ndef test_{number}():\n    from solution import {}\n\n{}", names.join(", "), body.indented())
        });
        let hidden = format!("{}\n{}", header.text(), tests.collect::<String>());

        let manifest = format!(
            "id = \"{id}\"\nverifier = \"pytest\"\nisolation = \"separate\"\nrequire = [\"test_solution.py\"]\n\n\
             [completion]\nfile = \"solution.py\"\n\n\
             [sandbox]\ntimeout_seconds = 30\n"
        );
        let ask = format!(
            "{}\n\nWrite the whole program in solution.py. It must define `{}`, and pass tests like this:\n\n{}\n",
            wording.trim(),
            names.join("`, `"),
            fenced("python", Source::joined([&setup].into_iter().chain(examples(&setup, &asserts, &wanted))).text())
        );
        Ok(Tree::of(&[
            ("task.toml", &manifest),
            ("prompt.md", &ask),
            ("workspace/solution.py", ""),
            ("reference/solution.py", &format!("{}\n", reference.text())),
            ("hidden/test_solution.py", hidden.trim_start()),
        ]))
    }
}

/// The first assert, and each later one that is the first to use a `wanted` name.
fn examples<'a>(setup: &Source, asserts: &'a [Source], wanted: &BTreeSet<String>) -> Vec<&'a Source> {
    let (mut unseen, mut shown) = (wanted - &setup.free_names(), Vec::<&Source>::new());
    for one in asserts {
        let rest = &unseen - &one.free_names();
        if rest != unseen || !shown.iter().any(|earlier| earlier.is_assert()) {
            shown.push(one);
        }
        unseen = rest;
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn made(changes: Value) -> Result<Tree, InvalidInput> {
        let mut row = json!({
            "task_id": 7, "text": "Halve it.", "code": "import os, math as m\r\nimport re\r\nk = 2\r\ndef half(n):\r\n\treturn n / k",
            "test_list": ["assert m.isclose(half(n=1), 0.5) ", "assert [half(k) for k in set([4])] == [2]"],
        });
        row.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        serde_json::from_value::<Problem>(row).unwrap().task()
    }

    fn text(task: &Tree, path: &str) -> String {
        String::from_utf8(task.get(path).unwrap().content().to_vec()).unwrap()
    }

    #[test]
    fn tests_take_only_the_references_definitions_from_a_submission() {
        let task = made(json!({})).unwrap();
        assert_eq!(
            text(&task, "hidden/test_solution.py"),
            "import os, math as m\n\n\n\
             def test_1():\n    from solution import half\n\n    assert m.isclose(half(n=1), 0.5)\n\n\n\
             def test_2():\n    from solution import half\n\n    assert [half(k) for k in set([4])] == [2]\n"
        );
        let prompt = text(&task, "prompt.md");
        assert!(prompt.contains("half(n=1)") && !prompt.contains("[4]") && !prompt.contains("n / k"), "{prompt}");
        assert_eq!(id(&json!(70.0)).as_deref(), Some("Mbpp/70"));
        assert_eq!(made(json!({"text": null, "prompt": "Halve it.", "task_id": "Mbpp/7"})), Ok(task));
    }

    #[test]
    fn setup_runs_once_and_its_strings_keep_their_text() {
        let task = made(json!({"test_setup_code": "k = len('''a\r\nb''')", "test_list": ["assert half(k) == 1.5"]}));
        assert_eq!(
            text(&task.unwrap(), "hidden/test_solution.py"),
            "def test_1():\n    from solution import half\n\n    k = len('''a\nb''')\n    assert half(k) == 1.5\n"
        );
    }

    #[test]
    fn the_prompt_shows_a_use_of_every_name_that_is_needed() {
        let task = made(json!({"test_list": ["assert half(2) == 1", "assert half(8) == 4", "assert half(k) == 1"]}));
        let prompt = text(&task.unwrap(), "prompt.md");
        assert!(prompt.contains("`half`, `k`") && prompt.contains("half(k)") && !prompt.contains('8'), "{prompt}");
    }

    #[test]
    fn a_problem_that_tests_nothing_is_refused() {
        for (changes, cause) in [
            (json!({"task_id": 1.5}), "`task_id`"),
            (json!({"text": " "}), "`text`"),
            (json!({"test_list": ["half(2) == 1"]}), "no assert"),
            (json!({"test_list": ["assert half(2 == 1"]}), "not valid Python"),
            (json!({"test_list": ["assert re.half(2)"]}), "uses nothing"),
        ] {
            assert!(made(changes).unwrap_err().message().contains(cause), "{cause}");
        }
    }
}
