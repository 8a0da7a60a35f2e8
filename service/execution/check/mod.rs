//! The runs that check a change to a repository.
//!
//! The base's tests run against the head's sources, and the head's own suite runs as it is. Hidden tests come last and
//! apart, so that nothing in the report can have been written by code that had seen them.

mod base;
mod doubts;
mod suite;

use std::collections::BTreeSet;

use tokio::task::block_in_place;

pub(crate) use self::base::{Alterations, BaseSurvey, alter, survey};
use self::suite::{Suite, Tests};
use super::executor::{Executor, Run};
use crate::{
    domain::{
        TreePath,
        change::{
            ChangeReport, Diff, LineCoverage,
            probes::{self, Reached},
            rule::{Comparison, Finding, is_doctest},
        },
        verdict::{Claim, Decision, Reason, Results, Status, function_of, pass_rule::Judgement},
    },
    sandbox::SandboxError,
};

/// What is known of the base.
pub struct Base<'a> {
    pub image_id: &'a str,
    pub survey: BaseSurvey,
    pub alterations: &'a Alterations,
}

pub struct Checked {
    pub decision: Decision,
    /// Of the base's steady tests. The hidden ones count as one test.
    pub passed: usize,
    pub required: usize,
    pub report: ChangeReport,
    /// Anyone may see it.
    pub detail: Option<String>,
    /// Of a run with no hidden file.
    pub log: Vec<u8>,
    /// This and the next may give hidden material away.
    pub notes: Vec<String>,
    pub lines_with_hidden: Option<LineCoverage>,
}

impl Checked {
    /// Whether it is a pass that says nothing of the change.
    pub fn is_unexercised(&self) -> bool {
        let lines = self.lines_with_hidden.as_ref().or(self.report.lines.as_ref());
        self.decision == Decision::Pass && lines.is_none_or(|lines| lines.run == 0 && !lines.reached_by_build)
    }
}

struct Checker<'e, 'a> {
    executor: &'e mut Executor<'a>,
    diff: &'a Diff<'a>,
    base: Base<'a>,
}

/// A suite's run, and the results of the one that had probes in it.
struct Probed {
    run: Run,
    probed: Results,
}

/// The executor's task is the enrolment, and its image is the head's.
pub(crate) async fn check<'a>(
    executor: &mut Executor<'a>,
    diff: &'a Diff<'a>,
    base: Base<'a>,
) -> Result<Checked, SandboxError> {
    Checker { executor, diff, base }.check().await
}

impl<'a> Checker<'_, 'a> {
    async fn check(&mut self) -> Result<Checked, SandboxError> {
        let suite = Suite::new(self.executor, Tests::Visible, &self.diff.old_form).compiling(&self.diff.unparsed);
        let old_form = self.run_probed(Tests::Visible, suite).await?;
        let own = self.run_own_suite(&old_form.run.results).await?;
        let own = own.as_ref().unwrap_or(&old_form);
        self.forgive_flaky(Tests::Visible, &[&old_form.run.results, &own.run.results]).await?;
        let comparison = Comparison {
            base: &self.base.survey.suites.visible,
            old_form: &old_form.run.results,
            own: &own.run.results,
            base_source: &self.diff.base_source,
            head_source: &self.diff.head_source,
        };
        let mut checked = block_in_place(|| judged(comparison, &old_form.run, &own.run));
        let reason = checked.decision.reason();
        if reason.is_some_and(|reason| reason != Reason::ExpectationsChanged) {
            return Ok(checked);
        }

        let own_tests = own.run.results.tests.iter().filter(|(id, test)| comparison.is_own(id, test));
        let own_tests = BTreeSet::from_iter(own_tests.map(|(id, _)| id.as_str()));
        let by_own = probes::reached(&own.probed, |id, _| own_tests.contains(id));
        let mut reached = probes::reached(&old_form.probed, |id, test| comparison.is_the_bases(id, test));
        checked.report.lines = Some(self.diff.coverage(&reached, &by_own));
        checked.report.evidence = self.evidence(own_tests, &own.run.results).await?;
        if reason.is_none() {
            self.confirm(Tests::Visible, &mut checked).await?;
        }
        if checked.decision.reason() == reason && !self.base.survey.suites.hidden.steady().is_empty() {
            reached.extend(self.run_hidden(&mut checked).await?);
            checked.lines_with_hidden = Some(self.diff.coverage(&reached, &by_own));
        }
        Ok(checked)
    }

    /// A probe may slow a test or upset a build, so no failure is believed until it happens with none.
    async fn run_probed(&mut self, tests: Tests, suite: Suite<'a>) -> Result<Probed, SandboxError> {
        let probes = &self.diff.probes;
        let run = suite.run_on(self.executor, &probes.inserted_in(suite.tree())).await?;
        let probed = run.results.clone();
        let is_believed = probes.is_empty() || self.base.survey.suites.of(tests).explains(&probed);
        Ok(Probed { run: if is_believed { run } else { suite.run(self.executor).await? }, probed })
    }

    /// `None` if it is the run that was just made. Where only test modules differ, only those are run.
    async fn run_own_suite(&mut self, old_form: &Results) -> Result<Option<Probed>, SandboxError> {
        let diff = self.diff;
        if !diff.changes_tests {
            return Ok(None);
        }
        let suite = Suite::new(self.executor, Tests::Visible, diff.head).compiling(&diff.unparsed);
        let Some(modules) = diff.lone_test_modules.as_ref().filter(|_| old_form.unfinished().is_none()) else {
            return self.run_probed(Tests::Visible, suite).await.map(Some);
        };
        let mut own = self.run_probed(Tests::Visible, suite.only(modules.iter().map(TreePath::as_str))).await?;
        let is_kept = |file: Option<&String>| file.is_none_or(|file| !modules.contains(file.as_str()));
        let (results, earlier) = (&mut own.run.results, old_form.clone());
        results.tests.extend(earlier.tests.into_iter().filter(|(_, test)| is_kept(test.files.first())));
        results.unbuilt.extend(earlier.unbuilt.into_iter().filter(|(unit, _)| is_kept(Some(unit))));
        Ok(Some(own))
    }

    /// The change's own passing tests that fail against the base's sources.
    async fn evidence(&mut self, mut own_tests: BTreeSet<&str>, own: &Results) -> Result<Vec<String>, SandboxError> {
        own_tests.retain(|id| own.status(id).is_pass() && !is_doctest(id));
        if own_tests.is_empty() || !self.diff.changes_behaviour {
            return Ok(Vec::new());
        }
        let files = own_tests.iter().flat_map(|id| &own.tests[*id].files).map(String::as_str);
        let suite = Suite::new(self.executor, Tests::Visible, &self.diff.new_tests_at_base()).only(files);
        let at_base = suite.run(self.executor).await?.results;
        own_tests.retain(|id| match at_base.status(id) {
            Status::Missing => at_base.fault.is_some() && at_base.of_function(function_of(id)).next().is_none(),
            status => status == Status::Failed,
        });
        Ok(own_tests.into_iter().map(str::to_owned).collect())
    }

    /// Gives the probes that they reached. Whatever goes wrong has one reason, since the reason could carry a secret.
    async fn run_hidden(&mut self, checked: &mut Checked) -> Result<Reached, SandboxError> {
        let suite = Suite::new(self.executor, Tests::Hidden, &self.diff.old_form);
        let Probed { run, probed } = self.run_probed(Tests::Hidden, suite).await?;
        self.forgive_flaky(Tests::Hidden, &[&run.results]).await?;
        let (before, survey) = (checked.decision, &self.base.survey.suites.hidden);
        let Judgement { decision, shortfalls, .. } = survey.judge(&run.results);
        let is_excused =
            shortfalls.is_empty() && run.results.unfinished().is_none_or(|why| survey.unfinished == Some(why));
        if let Some(reason) = decision.reason().filter(|_| !is_excused) {
            checked.decision = Decision::NoPass(Reason::TestsFailed);
            checked.notes.push(format!("the hidden tests do not pass ({reason})"));
            for (id, short) in shortfalls {
                checked.notes.push(format!("{id}: {}", short.message.unwrap_or(short.status.to_string())));
            }
            checked.notes.extend(run.results.notes);
        } else if before == Decision::Pass {
            self.confirm(Tests::Hidden, checked).await?;
        }
        let passes = checked.decision == before;
        checked.report.hidden_tests = Some(if passes { Claim::Pass } else { Claim::Fail });
        checked.required += 1;
        checked.passed += usize::from(passes);
        Ok(probes::reached(&probed, |_, _| true))
    }
}

fn judged(comparison: Comparison, old_form: &Run, own: &Run) -> Checked {
    let Finding { reason, failures, build_errors, changed_expectations } = comparison.judge();
    let Judgement { passed, shortfalls, .. } = comparison.base.judge(&old_form.results);
    let unsteady_at_base = comparison.base.red_or_flaky().cloned().collect();
    let inherited = reason.filter(|reason| comparison.base.unfinished == Some(*reason));
    let telling = if reason == Some(Reason::ExpectationsChanged) { old_form } else { own };
    Checked {
        decision: inherited.map(|_| Reason::Infrastructure).or(reason).map_or(Decision::Pass, Decision::NoPass),
        passed,
        required: passed + shortfalls.len(),
        report: ChangeReport { failures, build_errors, changed_expectations, unsteady_at_base, ..Default::default() },
        detail: inherited
            .map(|why| format!("the tests do not finish at the base either ({why}): mend them, or raise the limits")),
        log: telling.log.clone(),
        notes: telling.results.notes.clone(),
        lines_with_hidden: None,
    }
}
