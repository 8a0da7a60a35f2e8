//! Finding the tests that a workspace already has, and that its reference passes every time.

use std::collections::BTreeSet;

use super::executor::Executor;
use crate::{
    domain::{
        Tree, TreePath,
        task::{
            Calibration, ExistingTests,
            proof::{self, Findings},
        },
        text::some_of,
        verdict::{
            Reason, Results, Status, TestResult,
            pass_rule::{self, Required},
        },
    },
    sandbox::{Progress, SandboxError},
    verifier::Purpose,
};

pub(crate) async fn find(
    executor: &mut Executor<'_>,
    calibration: &Calibration,
    reference: &Tree,
    findings: &mut Findings,
    progress: Progress<'_>,
) -> Result<ExistingTests, SandboxError> {
    let (task, verifier) = (executor.task(), executor.verifier());
    let (manifest, workspace) = (&task.manifest, &task.without_hidden(task.workspace.clone()));
    let may_hold_tests = |path: &TreePath| !task.trusted.contains(path) && verifier.may_hold_tests(task, path);
    if manifest.names_its_tests() || !manifest.run.is_empty() || !workspace.paths().any(may_hold_tests) {
        return Ok(ExistingTests::default());
    }
    progress("running the workspace's own tests");
    let first = executor.run(calibration, reference, Purpose::Existing).await?;
    let excluded =
        BTreeSet::from_iter(manifest.exclude.iter().flat_map(|name| manifest.named(&first.results.tests, name)));
    let own = first
        .results
        .tests
        .iter()
        .filter(|(id, test)| !excluded.contains(id) && !pass_rule::counts(test, &task.trusted));
    let (passing, others): (Vec<_>, Vec<_>) = own.partition(|(_, test)| test.status == Status::Passed);
    let is_slow = first.elapsed.as_secs_f64() > manifest.sandbox.limits().timeout_seconds / 2.0;
    let fault =
        first.results.fault.filter(|fault| *fault != Reason::BuildFailed).or(is_slow.then_some(Reason::Timeout));
    if let Some(fault) = fault {
        let why = format!("the reference does not finish them in half the time limit ({fault})");
        findings.notes.push(format!("the workspace's own tests do not count, because {why}"));
        return Ok(ExistingTests::default());
    }
    let failing = some_of(others.iter().filter(|(_, test)| test.status == Status::Failed).map(|(id, _)| id));
    if !failing.is_empty() {
        findings
            .notes
            .push(format!("these tests of the workspace do not count, because the reference fails them: {failing}"));
    }
    if passing.is_empty() {
        return Ok(ExistingTests::default());
    }

    let mut steady = Required::from_iter(passing.iter().map(|(id, _)| ((*id).clone(), Status::Passed)));
    let second = executor.run(calibration, reference, Purpose::Existing).await?.results;
    drop_unmet(&mut steady, &first.results, &second, executor);
    let is_sealed = |test: &TestResult| {
        test.files.iter().all(|file| TreePath::new(file).is_ok_and(|path| verifier.is_test_file(&path)))
    };
    if manifest.noop_passes || !passing.iter().all(|(_, test)| is_sealed(test)) {
        let untouched = executor.run(calibration, &task.workspace, Purpose::Existing).await?.results;
        // The reference may have added it. A workspace that does not build cannot tell.
        let is_new = |id: &String| untouched.fault.is_none() && !untouched.tests.contains_key(id);
        steady.retain(|id, _| is_sealed(&first.results.tests[id]) || !is_new(id));
        if manifest.noop_passes {
            drop_unmet(&mut steady, &first.results, &untouched, executor);
        }
    }
    if !steady.is_empty() {
        let count = steady.len();
        findings.notes.push(format!("an answer also fails if it breaks one of the workspace's own tests ({count})"));
    }
    let baseline = proof::baseline(task, &steady, &first.results);
    let (sealed, inline) = steady.into_iter().partition(|(id, _)| is_sealed(&first.results.tests[id]));
    Ok(ExistingTests { sealed, inline, baseline: pass_rule::Baseline { exits_cleanly: false, ..baseline } })
}

fn drop_unmet(tests: &mut Required, first: &Results, later: &Results, executor: &Executor) {
    let baseline = proof::baseline(executor.task(), tests, first);
    let unmet = pass_rule::judge(tests, &baseline, later, |_| true).shortfalls;
    tests.retain(|id, _| !unmet.contains_key(id));
}
