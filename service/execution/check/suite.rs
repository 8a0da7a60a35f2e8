//! One tree's tests, ready to run.

use std::collections::BTreeSet;

use crate::{
    domain::{
        Tree, TreePath,
        change::{original_file, probes::HITS, survey::Survey},
        task::{Calibration, OwnSuite, Task},
        verdict::pass_rule::{self, Required},
    },
    execution::executor::{Executor, Run},
    sandbox::SandboxError,
    verifier::Purpose,
};

/// The two sets of tests that a repository has.
#[derive(Clone, Copy, PartialEq)]
pub enum Tests {
    Visible,
    Hidden,
}

pub struct Suite<'a> {
    task: Task,
    image_id: &'a str,
}

impl<'a> Suite<'a> {
    /// The executor's task is the enrolment. No hidden file is in a visible suite's tree.
    pub fn new(executor: &Executor<'a>, tests: Tests, tree: &Tree) -> Self {
        let mut task = executor.task().with_workspace(tree.clone());
        task.manifest.sandbox.env.insert(HITS.0.to_owned(), HITS.1.to_owned());
        if tests == Tests::Visible {
            (task.hidden, task.own_suite) = (Tree::default(), Some(OwnSuite::default()));
            task.trusted = tree.paths().cloned().collect();
        }
        Self { task, image_id: executor.image_id() }
    }

    /// Runs only the tests that these files define.
    pub fn only<'f>(mut self, files: impl IntoIterator<Item = &'f str>) -> Self {
        let files = BTreeSet::from_iter(files);
        self.task
            .trusted
            .retain(|path| files.contains(path.as_str()) || files.contains(&*original_file(path.as_str())));
        self
    }

    /// Leaves out tests that stand among the sources, since a change can edit those.
    pub fn alterable(self, test_files: &Tree) -> Self {
        if self.task.own_suite.is_some() { self.only(test_files.paths().map(TreePath::as_str)) } else { self }
    }

    pub fn compiling(mut self, sources: &[TreePath]) -> Self {
        self.task.own_suite.iter_mut().for_each(|suite| suite.must_compile = sources.to_vec());
        self
    }

    pub fn on_image(self, image_id: &'a str) -> Self {
        Self { image_id, ..self }
    }

    pub fn tree(&self) -> &Tree {
        &self.task.workspace
    }

    /// The survey's steady tests that this suite runs.
    pub fn required(&self, survey: &Survey) -> Required {
        let mut required = survey.steady();
        required.retain(|id, _| pass_rule::counts(&survey.tests[id], &self.task.trusted));
        required
    }

    /// An executor for this suite, to be given to `Executor::take_back`.
    pub fn executor<'s>(&'s self, lender: &mut Executor<'a>) -> Executor<'s> {
        lender.lend(&self.task, self.image_id)
    }

    pub async fn run(&self, lender: &mut Executor<'a>) -> Result<Run, SandboxError> {
        self.run_on(lender, self.tree()).await
    }

    pub async fn run_on(&self, lender: &mut Executor<'a>, tree: &Tree) -> Result<Run, SandboxError> {
        let mut executor = self.executor(lender);
        let run = executor.run(&Calibration::default(), tree, Purpose::Plain).await;
        lender.take_back(executor);
        run
    }
}
