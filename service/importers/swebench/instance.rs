//! One row of a data set, and the tests that it lists.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use super::{command::Runner, online};
use crate::domain::{InvalidInput, invalid, text::some_of};

/// The hints are never read.
#[derive(Clone, Debug, Deserialize)]
pub struct Instance {
    pub instance_id: String,
    pub repo: String,
    pub base_commit: String,
    pub problem_statement: String,
    pub patch: String,
    pub test_patch: String,
    #[serde(rename = "FAIL_TO_PASS", deserialize_with = "test_list")]
    pub fail_to_pass: Vec<String>,
    #[serde(rename = "PASS_TO_PASS", deserialize_with = "test_list")]
    pub pass_to_pass: Vec<String>,
    pub image: Option<String>,
    pub eval_script: Option<String>,
    pub log_parser: Option<String>,
    pub eval_type: Option<String>,
}

/// A list, or a string that holds one in JSON.
fn test_list<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<String>, D::Error> {
    let list = match Value::deserialize(field)? {
        Value::String(text) => serde_json::from_str(&text),
        list => serde_json::from_value(list),
    };
    list.map_err(|_| D::Error::custom("it must be a list of test ids, or a string that holds one in JSON"))
}

/// The file of a pytest id. A bare name has none.
pub(super) fn file_of(id: &str) -> Option<&str> {
    id.split_once("::").map(|(file, _)| file)
}

pub(super) const NOT_PYTHON: &str = "only Python suites are imported, so write this one as a `command` task";

/// The harness takes pytest's progress, such as `[100%]`, for a test where a line has wrapped.
fn is_progress(id: &str) -> bool {
    id.strip_prefix('[').and_then(|id| id.strip_suffix("%]")).is_some_and(|number| number.parse::<u8>().is_ok())
}

fn is_pytest_id(id: &str) -> bool {
    match file_of(id) {
        Some(file) => file.contains('.') && !file.contains(' '),
        None => id.starts_with("test") && id.chars().all(|letter| letter.is_alphanumeric() || letter == '_'),
    }
}

impl Instance {
    /// All that can be known to stop a row before its files are read, and so before any image is pulled.
    pub fn check(&self, excluded: &[String]) -> Result<(), InvalidInput> {
        if let Some(rule) = self.eval_type.as_deref().filter(|rule| !matches!(*rule, "" | "pass_and_fail")) {
            return Err(invalid!("its `eval_type` is {rule:?}, which lets a test that never ran pass"));
        }
        let (command, tests) = (self.test_command()?, self.tests(excluded));
        if !self.fail_to_pass.iter().any(|id| tests.contains(id.as_str())) {
            return Err("no test is left in FAIL_TO_PASS, so nothing tells a fix from no fix".into());
        }
        let needs = tests.iter().filter_map(|id| Some(format!("{id} needs {}", online::need(&self.repo, id)?)));
        let needs = some_of(needs);
        if !needs.is_empty() {
            return Err(invalid!("its tests need the internet, which a trial lacks: {needs}; see --exclude"));
        }
        let others = Vec::from_iter(tests.iter().filter(|id| command.runner == Runner::Pytest && !is_pytest_id(id)));
        let named = some_of(others.iter().map(|id| format!("{id:?}")));
        match others.len() {
            0 => {}
            few if 2 * few < tests.len() => {
                return Err(invalid!("it lists {named}, which no pytest test is called; see --exclude"));
            }
            _ => return Err(invalid!("its test ids are neither pytest's nor unittest's: {named}; {NOT_PYTHON}")),
        }
        let commit = &self.base_commit;
        if !(7..=64).contains(&commit.len()) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err("`base_commit` must be a commit's hash".into());
        }
        let shared = &headed_paths(&self.patch) & &headed_paths(&self.test_patch);
        shared.first().map_or(Ok(()), |path| Err(among_the_tests(path)))
    }

    /// The tests that must pass, less those that the user `excluded`.
    pub(super) fn tests(&self, excluded: &[String]) -> BTreeSet<&str> {
        let listed = self.fail_to_pass.iter().chain(&self.pass_to_pass);
        listed.filter(|id| !excluded.contains(id) && !is_progress(id)).map(String::as_str).collect()
    }

    /// Whether it lists tests as `test_name (module.Class)`, and none as pytest does.
    pub(super) fn lists_unittest_ids(&self) -> bool {
        let is_unittest =
            |id: &&str| id.split_once(" (").is_some_and(|(name, rest)| is_pytest_id(name) && rest.ends_with(')'));
        let tests = self.tests(&[]);
        tests.iter().any(is_unittest) && !tests.iter().any(|id| file_of(id).is_some() && is_pytest_id(id))
    }

    /// The row's own image, or else the name that the harness gives its image in a registry's `namespace`.
    pub fn own_image(&self, namespace: Option<&str>) -> Option<String> {
        let id = self.instance_id.to_lowercase().replace("__", "_1776_");
        let named = self.image.clone().filter(|image| !image.is_empty());
        named.or_else(|| Some(format!("{}/sweb.eval.x86_64.{id}:latest", namespace?)))
    }

    /// The conda environment that the harness would activate in `image`.
    pub(super) fn conda_environment(&self, image: &str) -> Option<&str> {
        match self.eval_script.as_deref().filter(|script| !script.is_empty()) {
            Some(script) => script.split_once("conda activate ")?.1.split([' ', ';', '\r', '\n']).next(),
            None => image.contains("sweb.eval.").then_some("testbed"),
        }
    }
}

/// The paths that a git patch's headers name, where they need no quoting.
fn headed_paths(patch: &str) -> BTreeSet<&str> {
    patch.lines().filter_map(|line| Some(line.strip_prefix("diff --git a/")?.rsplit_once(" b/")?.1)).collect()
}

pub(super) fn among_the_tests(path: &str) -> InvalidInput {
    invalid!("`patch` changes {path}, which is among the tests, and no submission may change those")
}
