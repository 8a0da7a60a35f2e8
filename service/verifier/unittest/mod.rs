//! The `unittest` verifier: unittest itself, or a project's own test script.
//!
//! An id is unittest's, `module.Class.method`. Where the task lists tests as a log spells them, it ends with the first
//! line of the test's docstring in brackets, since that is all that a log has of such a test.

use serde::{Deserialize, Serialize};

use super::{Plan, Reading, Verifier, events, needs_tests, pytest::Pytest, rebuild, section};
use crate::domain::{
    InvalidInput, TreePath, invalid,
    run::{Job, Runner},
    task::{Task, proof::Findings},
    verdict::Results,
};

pub struct Unittest;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UnittestSection {
    script: Option<String>,
}

/// `portable/unittest_main.py` is the other end.
#[derive(Serialize)]
struct Params<'a> {
    script: Option<TreePath>,
    args: &'a [String],
    run: Vec<&'a str>,
    with_descriptions: bool,
    rebuild: Option<rebuild::Order<'a>>,
}

impl Verifier for Unittest {
    fn keys(&self) -> &'static [&'static str] {
        &["run", "args", "require_logged", "unittest", "rebuild"]
    }

    fn validate(&self, task: &Task) -> Findings {
        let mut findings = needs_tests(task);
        let problem = match script(task) {
            Err(problem) => Some(problem.into()),
            Ok(Some(script)) if !task.trusted.contains(&script) => {
                Some(match task.workspace.contains(script.as_str()) {
                    true => format!("`unittest.script` is {script}, which must be in hidden/ or under `protected`"),
                    false => format!("`unittest.script` is {script}, which is not in workspace/ or hidden/"),
                })
            }
            Ok(_) => None,
        };
        findings.problems.extend(problem.into_iter().chain(rebuild::problem(task)));
        findings
    }

    fn job(&self, plan: &Plan) -> Option<Job> {
        let (manifest, script) = (&plan.task.manifest, script(plan.task).ok()?);
        let run = match plan.run() {
            [] if script.is_none() => test_modules(plan.test_files()),
            given => given.iter().map(String::as_str).collect(),
        };
        let with_descriptions = !manifest.require_logged.is_empty();
        let params = Params { script, args: &manifest.args, run, with_descriptions, rebuild: rebuild::order(plan) };
        Some(plan.job(Runner::Unittest, plan.tree(self), &params))
    }

    fn read(&self, reading: Reading) -> Results {
        events::read(reading.output, reading.nonce)
    }

    fn is_test_file(&self, path: &TreePath) -> bool {
        Pytest.is_test_file(path) || is_named_as_test(path)
    }

    fn may_hold_tests(&self, _task: &Task, path: &TreePath) -> bool {
        is_named_as_test(path)
    }
}

fn script(task: &Task) -> Result<Option<TreePath>, InvalidInput> {
    let UnittestSection { script } = section("unittest", &task.manifest.unittest)?;
    let path = script.map(|script| TreePath::new(&script)).transpose();
    path.map_err(|cause| invalid!("task.toml: `unittest.script`: {cause}"))
}

fn is_named_as_test(path: &TreePath) -> bool {
    path.name().strip_suffix(".py").is_some_and(|stem| stem.starts_with("test") || stem.ends_with("_test"))
}

/// Those that are named as tests, or else all Python files.
fn test_modules(mut files: Vec<&TreePath>) -> Vec<&str> {
    let any_is_named = files.iter().any(|path| is_named_as_test(path));
    files.retain(|path| if any_is_named { is_named_as_test(path) } else { path.name().ends_with(".py") });
    files.into_iter().map(TreePath::as_str).collect()
}
