//! What a change did to the tests that its agent can read.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    original_file,
    report::{ChangedExpectation, ExpectationChange, FailedTest},
    survey::Survey,
    test_source::TestSource,
};
use crate::domain::verdict::{Reason, Results, Status, TestResult, function_of};

/// The runs of a check, and the text of the tests on each side.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub base: &'a Survey,
    /// The base's tests against the head's sources.
    pub old_form: &'a Results,
    /// The head's own suite.
    pub own: &'a Results,
    pub base_source: &'a TestSource,
    pub head_source: &'a TestSource,
}

#[derive(Debug, Default)]
pub struct Finding {
    pub reason: Option<Reason>,
    pub failures: Vec<FailedTest>,
    pub build_errors: Vec<String>,
    pub changed_expectations: Vec<ChangedExpectation>,
}

/// Rust's doctests have their file and item in their name, and Python's have a dotted path.
pub fn is_doctest(id: &str) -> bool {
    function_of(id).split_once("::").is_some_and(|(_, name)| name.starts_with("doc/") || name.contains('.'))
}

fn short_name(id: &str) -> &str {
    function_of(id).rsplit("::").next().unwrap_or_default()
}

impl Comparison<'_> {
    pub fn judge(&self) -> Finding {
        let own = self.own;
        let is_new_fault = |unit: &String| !self.base.unbuilt.contains(unit) || own.tests.is_empty();
        let errors = own.unbuilt.iter().filter(|(unit, _)| is_new_fault(unit));
        let build_errors = Vec::from_iter(BTreeSet::from_iter(errors.map(|(_, text)| text.clone())));
        let failed = own.tests.iter().filter(|(id, test)| test.status == Status::Failed && self.blames(id, test));
        let failures =
            Vec::from_iter(failed.map(|(id, test)| FailedTest { id: id.clone(), message: test.message.clone() }));
        let reason = (!build_errors.is_empty())
            .then_some(Reason::BuildFailed)
            .or((!failures.is_empty()).then_some(Reason::TestsFailed))
            .or(own.unfinished());
        let changed_expectations = if reason.is_none() { self.changed_expectations() } else { Vec::new() };
        let reason = reason.or((!changed_expectations.is_empty()).then_some(Reason::ExpectationsChanged));
        Finding { reason, failures, build_errors, changed_expectations }
    }

    /// Whether the change adds or edits this test, which a run at the head reported.
    pub fn is_own(&self, id: &str, test: &TestResult) -> bool {
        match self.base.tests.get(id) {
            None => true,
            Some(_) if is_doctest(id) => {
                test.files.iter().any(|file| !self.base_source.has_same_examples(self.head_source, file))
            }
            Some(old) => self.text_at_base(id, old) != self.head_source.definition(id, test).map(|new| &*new.text),
        }
    }

    /// Whether a test of the old form's run is wholly the base's. One that stands among the sources may not be.
    pub fn is_the_bases(&self, id: &str, test: &TestResult) -> bool {
        test.files.iter().all(|file| self.base_source.is_test_file(file)) || !self.is_own(id, test)
    }

    fn text_at_base(&self, id: &str, test: &TestResult) -> Option<&str> {
        self.base_source.definition(id, test).map(|old| &*old.text)
    }

    /// Whether a failure at the head is the change's doing.
    fn blames(&self, id: &str, test: &TestResult) -> bool {
        if let Some(old) = self.base.tests.get(id) {
            return old.status.is_pass() || (self.is_own(id, test) && !is_doctest(id));
        }
        let text = self.head_source.definition(id, test).map(|new| &*new.text);
        // It only has another id, or its file could not be run at the base.
        let was_red = self.base.red_or_flaky().any(|old| {
            let is_same = short_name(old) == short_name(id) && self.text_at_base(old, &self.base.tests[old]) == text;
            is_same && !self.own.tests.contains_key(old)
        });
        let had_results = self.base.tests.values().any(|old| {
            old.files.first().map(|file| original_file(file)) == test.files.first().map(|file| original_file(file))
        });
        let was_unbuilt = !had_results && !self.base.unbuilt.is_empty() && self.text_at_base(id, test) == text;
        !(was_red || (was_unbuilt && text.is_some()))
    }

    fn changed_expectations(&self) -> Vec<ChangedExpectation> {
        let (in_old_form, at_head) = (self.base.judge(self.old_form).shortfalls, self.base.judge(self.own).shortfalls);
        let old_form_fault = self.old_form.unbuilt.iter().find(|(unit, _)| !self.base.unbuilt.contains(*unit));
        let old_form_fault =
            old_form_fault.map(|(_, text)| text.clone()).or(self.old_form.unfinished().map(|why| why.to_string()));
        let (mut successors, mut changed) = (self.successors(), Vec::new());
        let doctests = |tests: &BTreeMap<String, TestResult>| {
            tests.iter().filter(|(id, test)| is_doctest(id) && test.status.is_pass()).count()
        };
        let has_fewer_doctests = doctests(&self.own.tests) < doctests(&self.base.tests);
        let mut edited = BTreeMap::new();
        for (id, test) in self.base.tests.iter().filter(|(_, test)| test.status.is_pass()) {
            let (old_form, head) = (in_old_form.get(id), at_head.get(id));
            let (how, message) = match (old_form.map(|short| short.status), head.map(|short| short.status)) {
                // They run as the head has them, and are told apart only by their order.
                _ if is_doctest(id) => {
                    match test.files.iter().find_map(|file| self.base_source.lost_example(self.head_source, file)) {
                        _ if has_fewer_doctests && head.is_some() => (ExpectationChange::Gone, None),
                        Some(lost) if edited.insert(lost, true).is_none() => {
                            (ExpectationChange::LostAssertions, Some(lost.to_owned()))
                        }
                        _ => continue,
                    }
                }
                (Some(Status::Failed | Status::Xfailed), _) => {
                    (ExpectationChange::Fails, old_form.and_then(|short| short.message.clone()))
                }
                (Some(Status::Missing), _) if old_form_fault.is_some() => {
                    (ExpectationChange::Fails, old_form_fault.clone())
                }
                (Some(Status::Skipped), _) | (_, Some(Status::Skipped | Status::Xfailed)) => {
                    (ExpectationChange::Skipped, None)
                }
                (_, Some(_)) => match self.take_successor(id, test, old_form.is_none(), &mut successors) {
                    true => continue,
                    false => (ExpectationChange::Gone, None),
                },
                _ if *edited.entry(function_of(id)).or_insert_with(|| self.has_lost_assertions(id, test)) => {
                    (ExpectationChange::LostAssertions, None)
                }
                _ => continue,
            };
            changed.push(ChangedExpectation {
                id: id.clone(),
                how,
                file: test.files.last().map(|file| original_file(file)),
                message,
            });
        }
        changed
    }

    /// The passing tests of functions that the base does not have.
    fn successors(&self) -> Vec<(&String, &TestResult)> {
        let known = BTreeSet::from_iter(self.base.tests.keys().map(|id| function_of(id)));
        self.own.tests.iter().filter(|(id, test)| test.status.is_pass() && !known.contains(function_of(id))).collect()
    }

    /// Uses up a new test that is this one renamed or moved. Unless the old form has passed, the text must be the same.
    fn take_successor(
        &self,
        id: &str,
        test: &TestResult,
        has_passed: bool,
        new: &mut Vec<(&String, &TestResult)>,
    ) -> bool {
        let old = self.base_source.definition(id, test);
        let assertions = old.map(|old| self.base_source.assertions(old));
        let succeeds = |(new_id, new_test): (&String, &TestResult)| {
            let is_namesake = short_name(new_id) == short_name(id);
            match (old.zip(assertions.as_ref()), self.head_source.definition(new_id, new_test)) {
                (Some((old, _)), Some(new)) if !has_passed => old.text == new.text,
                (Some((_, old)), Some(new)) if is_namesake => old.are_kept_by(&self.head_source.assertions(new)),
                (Some((_, old)), Some(new)) => old.have_moved_to(&self.head_source.assertions(new)),
                _ => is_namesake && has_passed,
            }
        };
        let place = |wants_namesake: bool| {
            new.iter().position(|one| (short_name(one.0) == short_name(id)) == wants_namesake && succeeds(*one))
        };
        place(true).or_else(|| place(false)).map(|at| new.remove(at)).is_some()
    }

    fn has_lost_assertions(&self, id: &str, test: &TestResult) -> bool {
        let Some(old) = self.base_source.definition(id, test) else { return false };
        let at_head =
            self.own.of_function(function_of(id)).find_map(|(id, test)| self.head_source.definition(id, test));
        at_head.is_none_or(|new| !self.base_source.assertions(old).are_kept_by(&self.head_source.assertions(new)))
    }
}
