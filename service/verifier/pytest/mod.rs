//! The `pytest` verifier.
//!
//! An id is pytest's node id, with the root directory pinned to the top of the tree. NUL, a lone surrogate and
//! U+FFFD are each spelled as U+FFFD and four hex digits, so that ids stay distinct and can be stored.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Plan, Purpose, Reading, Verifier, events, needs_tests, rebuild};
use crate::domain::{
    Tree, TreePath, is_test_file,
    run::{Job, JudgeTree, Runner},
    task::{IsolationChoice, Task, proof::Findings, runner_settings, scope::Access},
    verdict::Results,
};

/// Where pytest's own repository has kept its code.
const PYTEST_PACKAGE: [&str; 2] = ["src/_pytest/__init__.py", "_pytest/__init__.py"];

pub struct Pytest;

/// `pytest/session.py` is the other end.
#[derive(Serialize)]
struct Params<'a> {
    run: &'a [String],
    args: &'a [String],
    files: Vec<&'a TreePath>,
    as_configured: bool,
    must_compile: &'a [TreePath],
    is_pytest_itself: bool,
    rebuild: Option<rebuild::Order<'a>>,
}

/// `pytest/separate.py` is the other end.
#[derive(Serialize)]
struct SeparateParams<'a> {
    #[serde(flatten)]
    session: Params<'a>,
    subject_workdir: &'a str,
    own_names: &'a BTreeSet<String>,
}

impl Verifier for Pytest {
    fn keys(&self) -> &'static [&'static str] {
        &["run", "args", "require_logged", "rebuild"]
    }

    fn validate(&self, task: &Task) -> Findings {
        let mut findings = needs_tests(task);
        findings.problems.extend(rebuild::problem(task));
        // A separate run would confirm a pass with what was built before the submission's changes.
        if task.manifest.rebuild.is_some() && task.manifest.isolation != IsolationChoice::Shared {
            findings.problems.push("task.toml: `rebuild` needs `isolation = \"shared\"`".to_owned());
        }
        findings
    }

    fn job(&self, plan: &Plan) -> Option<Job> {
        let (task, as_configured) = (plan.task, plan.is_as_configured());
        let must_compile = task.own_suite.as_ref().map_or(&[][..], |suite| &suite.must_compile);
        let session = Params {
            run: plan.run(),
            args: &task.manifest.args,
            files: plan.test_files(),
            as_configured,
            must_compile,
            is_pytest_itself: PYTEST_PACKAGE.iter().any(|path| task.workspace.contains(path)),
            rebuild: rebuild::order(plan),
        };
        let Purpose::Separate { seconds } = plan.purpose else {
            return Some(plan.job(Runner::Pytest, plan.tree(self), &session));
        };
        let (subject_workdir, own_names) = (task.manifest.sandbox.workdir(), &plan.calibration.own_names);
        let subject = task.without_hidden(plan.submitted.clone());
        let job = plan.job(Runner::Separate, subject, &SeparateParams { session, subject_workdir, own_names });
        Some(Job { judge: Some(judge_tree(task, plan.tree(self))), timeout_seconds: seconds, ..job })
    }

    fn read(&self, reading: Reading) -> Results {
        events::read(reading.output, reading.nonce)
    }

    fn can_separate(&self) -> bool {
        true
    }

    fn is_test_file(&self, path: &TreePath) -> bool {
        let is_in_tests = path.folders().any(|folder| matches!(folder.rsplit('/').next(), Some("tests" | "test")));
        is_in_tests || is_test_file(path) || path.name() == "tests.py"
    }

    fn may_hold_tests(&self, task: &Task, path: &TreePath) -> bool {
        let is_settings = runner_settings::may_hold_some(path) || path.name().contains("pytest.");
        let text = task
            .workspace
            .get(path.as_str())
            .filter(|_| is_settings)
            .map(|file| String::from_utf8_lossy(file.content()));
        text.is_some_and(|text| text.contains("--doctest") || text.contains("python_files"))
            || (self.is_test_file(path) && path.name().ends_with(".py"))
    }

    fn suite<'a>(&self, id: &'a str) -> Option<&'a str> {
        id.split("::").next()
    }
}

/// The judge has no file that an agent could have written. It sees their names, and can never run them.
fn judge_tree(task: &Task, graded: Tree) -> JudgeTree {
    let (mut files, mut placeholders) = (Tree::default(), Vec::new());
    for (path, file) in graded.iter() {
        let is_sealed = match task.scope.access(path) {
            _ if task.trusted.contains(path) => true,
            Access::Protected => true,
            // The project's code belongs with the submission even where it cannot be edited.
            Access::OutOfScope => ![".py", ".so"].iter().any(|ending| path.name().ends_with(ending)),
            Access::Writable => false,
        };
        let original = task.workspace.get(path.as_str());
        if is_sealed {
            files.insert(path.clone(), file.clone());
        } else if runner_settings::may_hold_some(path) {
            original.into_iter().for_each(|original| files.insert(path.clone(), original.clone()));
        } else if original.is_some() || path.as_str() != "__init__.py" {
            // A stray file of that name would make the judge's folder a package.
            placeholders.push(path.clone());
        }
    }
    JudgeTree { files, placeholders }
}
