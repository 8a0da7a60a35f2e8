//! Checks of a task that depend on its verifier.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::domain::{
    Globs, InvalidInput, Tree,
    change::repo_of,
    invalid,
    task::{IsolationChoice, Manifest, OutOfScope, Task, Verifier as Kind, proof::Findings},
    text,
    verdict::Isolation,
};

/// Reads a folder, or lists all that is wrong with it.
pub fn checked_task(manifest: Manifest, folder: &Tree) -> Result<Task, Vec<String>> {
    let task = Task::assemble(manifest, folder).map_err(|problem| vec![problem.into()])?;
    let problems = [task.problems(folder), validate(&task).problems].concat();
    if problems.is_empty() { Ok(task) } else { Err(problems) }
}

pub fn validate(task: &Task) -> Findings {
    if task.manifest.repository.is_some() {
        return Findings { problems: repository_problems(task), notes: Vec::new() };
    }
    let (own, verifier) = (&task.manifest, super::of(task.manifest.verifier));
    let runs_code = verifier.isolation() != Isolation::NoCode;
    let specific = [
        ("run", !own.run.is_empty()),
        ("args", !own.args.is_empty()),
        ("require_logged", !own.require_logged.is_empty()),
        ("answer", own.answer.is_some()),
        ("cases", own.cases.is_some()),
        ("command", own.command.is_some()),
        ("unittest", own.unittest.is_some()),
        ("rebuild", own.rebuild.is_some()),
    ];
    let for_code = [
        ("writable", own.writable.is_some()),
        ("protected", !own.protected.is_empty()),
        ("remove", !own.remove.is_empty()),
        ("out_of_scope", own.out_of_scope != OutOfScope::default()),
        ("moved_hunks", own.moved_hunks.is_some()),
        ("noop_passes", own.noop_passes),
        ("completion", own.completion.is_some()),
        ("sandbox", own.sandbox != Default::default()),
    ];
    let isolation_is_idle = match own.isolation {
        IsolationChoice::Auto => false,
        IsolationChoice::Shared => verifier.isolation() != Isolation::Shared,
        IsolationChoice::Separate => verifier.isolation() != Isolation::Separate && !verifier.can_separate(),
    };
    let idle = specific.into_iter().filter(|(key, _)| !verifier.keys().contains(key));
    let idle = idle.chain(for_code.into_iter().filter(|_| !runs_code)).chain([("isolation", isolation_is_idle)]);
    let mut findings = verifier.validate(task);
    for (key, _) in idle.filter(|(_, is_set)| *is_set) {
        findings.problems.push(format!("task.toml: `{key}` means nothing to the {} verifier: remove it", own.verifier));
    }
    findings
}

/// A repository has no reference and no prompt, and its changes may edit any file.
fn repository_problems(task: &Task) -> Vec<String> {
    let own = &task.manifest;
    let heeded = ["id", "verifier", "protected", "run", "args", "labels", "sandbox", "repository"];
    let defaults = Manifest::parse(b"id = ''\nverifier = 'pytest'").map(|manifest| json!(manifest)).unwrap_or_default();
    let given = json!(own);
    let keys = given.as_object().into_iter().flatten().filter(|(key, value)| defaults[key] != **value);
    let idle = keys.map(|(key, _)| key.as_str()).filter(|key| !heeded.contains(key));
    let idle = idle.chain(own.sandbox.dockerfile.as_ref().map(|_| "sandbox.dockerfile"));
    let sources = own.repository.iter().filter_map(|section| Globs::paths(&section.sources).err());
    let rules = [
        (repo_of(own).is_some(), "a repository's `id` is `repo:` and its name"),
        (matches!(own.verifier, Kind::Pytest | Kind::Cargo), "a repository is checked with pytest or cargo"),
    ];
    let broken = rules.into_iter().filter(|(holds, _)| !holds).map(|(_, rule)| rule.to_owned());
    let idle = idle.map(|key| format!("`{key}` means nothing to a repository: remove it"));
    let problems = broken.chain(idle).chain(sources.map(|cause| format!("`repository.sources`: {cause}")));
    problems.map(|problem| format!("task.toml: {problem}")).collect()
}

/// Reads a verifier's section of `task.toml`. One that is absent is empty.
pub(super) fn section<T: DeserializeOwned>(name: &str, value: &Option<Value>) -> Result<T, InvalidInput> {
    serde_path_to_error::deserialize(value.as_ref().unwrap_or(&Value::Object(Default::default()))).map_err(|error| {
        let place = format!("{name}.{}", error.path());
        invalid!("task.toml: `{}`: {}", place.trim_end_matches('.'), text::suggest(&error.inner().to_string()))
    })
}

pub(super) fn needs_reference(task: &Task, mut findings: Findings) -> Findings {
    if task.reference.is_none() && !task.manifest.noop_passes {
        findings.problems.push("a right answer is missing: add reference/ or reference.patch".to_owned());
    }
    findings
}

pub(super) fn needs_tests(task: &Task) -> Findings {
    let problem = "no test can count: put tests in hidden/, or list them under `protected`";
    let problems = Vec::from_iter(task.trusted.is_empty().then(|| problem.to_owned()));
    needs_reference(task, Findings { problems, notes: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problems(keys: &str, files: &[(&str, &str)]) -> String {
        let manifest = Manifest::parse(format!("id = 't'\n{keys}").as_bytes());
        let checked =
            manifest.map_err(|problem| vec![problem.into()]).and_then(|own| checked_task(own, &Tree::of(files)));
        checked.err().unwrap_or_default().join("\n")
    }

    #[test]
    fn every_fault_of_a_folder_is_named_at_once() {
        let problems = problems("verifier = 'pytest'", &[("wrong/a.py", "")]);
        for named in ["hidden/", "reference/", "wrong/a.py"] {
            assert!(problems.contains(named), "{problems}");
        }
    }

    #[test]
    fn a_key_that_the_verifier_would_not_heed_is_refused() {
        let files =
            [("hidden/key.json", r#"{"a": 1}"#), ("hidden/cases.jsonl", r#"{"output": 1}"#), ("reference/a", "")];
        for (keys, expected) in [
            ("verifier = 'answer'\nexclude = ['b']", ""),
            ("verifier = 'answer'\nargs = ['-x']", "`args` means nothing to the answer verifier"),
            ("verifier = 'answer'\nsandbox.pids = 64", "`sandbox` means nothing"),
            ("verifier = 'answer'\nanswer.tolerence = 1", "did you mean `tolerance`"),
            ("verifier = 'answer'\nanswer.tolerance = nan", "`answer.tolerance` must be a finite number"),
            ("verifier = 'cases'\nisolation = 'separate'\ncases.function = 'f'", ""),
            ("verifier = 'cases'\nisolation = 'shared'\ncases.function = 'f'", "`isolation` means nothing"),
            ("verifier = 'cases'", "needs either `command` or `function`"),
            ("verifier = 'command'\nrun = ['a']\ncommand.run = 'true'", "`run` means nothing"),
            ("verifier = 'command'", "missing field `run`"),
            ("verifier = 'cargo'\nisolation = 'separate'", "`isolation` means nothing"),
            ("verifier = 'pytest'\ncommand.run = 'true'", "`command` means nothing"),
        ] {
            let problems = problems(keys, &files);
            assert!(problems.contains(expected) && problems.is_empty() == expected.is_empty(), "{keys}: {problems}");
        }
    }
}
