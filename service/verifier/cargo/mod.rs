//! The `cargo` verifier.
//!
//! An id is `package::target::test`. An integration test's target is its bare name, as in `span::api::ends::empty`.
//! Any other target has its kind in front: `lib/span`, `bin/tool`, `example/demo`, `bench/speed`, `doc/span`. So an id never
//! depends on which other targets exist. An entry of `run` is such a target, with or without `package::`, or `lib`,
//! or the path of a target's root file.
//!
//! A target with `harness = false` is one test named `main`, judged by its exit status alone. `args` go to
//! `cargo test`, and those after `--` to the test binaries.

mod own_tests;
mod targets;

use serde::Serialize;
pub use targets::workspace_for_setup;

use super::{Image, Plan, Purpose, Reading, Verifier, events, needs_tests};
use crate::domain::{
    Tree, TreePath,
    run::{Job, Runner},
    task::{Task, proof::Findings},
    verdict::Results,
};

pub struct Cargo;

/// `cargo/run.py` is the other end.
#[derive(Serialize)]
struct Params<'a> {
    run: &'a [String],
    args: &'a [String],
    files: Vec<&'a TreePath>,
    trusted: Vec<&'a TreePath>,
    ids: Option<Vec<&'a String>>,
    harnessless: Vec<[String; 3]>,
    include_ignored: bool,
    doctests: bool,
    examples: bool,
    examples_must_build: bool,
    incremental: bool,
}

impl Verifier for Cargo {
    fn keys(&self) -> &'static [&'static str] {
        &["run", "args"]
    }

    fn validate(&self, task: &Task) -> Findings {
        needs_tests(task)
    }

    fn image(&self, task: &Task) -> Option<Image> {
        Some(Image { name: "rust", workspace: workspace_for_setup(&task.workspace) })
    }

    fn job(&self, plan: &Plan) -> Option<Job> {
        let (task, mut tree) = (plan.task, plan.tree(self));
        let is_existing = matches!(plan.purpose, Purpose::Existing);
        if is_existing {
            own_tests::disable_new(&mut tree, task);
        }
        let (files, limits) = (plan.test_files(), task.manifest.sandbox.limits());
        let existing = &plan.calibration.existing;
        let params = Params {
            run: plan.run(),
            args: &task.manifest.args,
            trusted: task.trusted.iter().collect(),
            ids: (is_existing && !existing.is_empty()).then(|| existing.ids().collect()),
            harnessless: targets::harnessless_targets(&tree),
            // An author hides or protects an ignored test in order to have it run.
            include_ignored: !plan.is_as_configured(),
            doctests: files.iter().any(|path| has_doctests(&tree, path)),
            examples_must_build: task.own_suite.is_some(),
            examples: files.iter().any(|path| {
                path.name().ends_with(".rs") && (path.as_str().contains("examples/") || holds(&tree, path, "example"))
            }),
            // The compiler's incremental state is copied to the disk, which is in memory.
            incremental: !plan.saves_memory && limits.memory_mb >= 1024,
            files,
        };
        Some(plan.job(Runner::Cargo, tree.clone(), &params))
    }

    fn read(&self, reading: Reading) -> Results {
        events::read(reading.output, reading.nonce)
    }

    fn is_test_file(&self, path: &TreePath) -> bool {
        let folders = Vec::from_iter(path.as_str().split('/'));
        folders.contains(&"tests") && !folders.contains(&"src")
    }

    fn may_hold_tests(&self, task: &Task, path: &TreePath) -> bool {
        let (tree, is_rust) = (&task.workspace, path.name().ends_with(".rs"));
        has_doctests(tree, path) || (is_rust && (self.is_test_file(path) || holds(tree, path, "test]")))
    }

    fn suite<'a>(&self, id: &'a str) -> Option<&'a str> {
        id.match_indices("::").nth(1).map(|(at, _)| &id[..at])
    }
}

fn holds(tree: &Tree, path: &TreePath, text: &str) -> bool {
    tree.get(path.as_str()).is_some_and(|file| String::from_utf8_lossy(file.content()).contains(text))
}

fn has_doctests(tree: &Tree, path: &TreePath) -> bool {
    let is_source = path.name().ends_with(".rs") && !Cargo.is_test_file(path);
    let is_included = || tree.paths().any(|other| other.name() == "lib.rs" && holds(tree, other, path.name()));
    (is_source || (path.name().ends_with(".md") && is_included())) && holds(tree, path, "```")
}
