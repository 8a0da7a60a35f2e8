//! One row of a data set, and the tests that it lists.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use crate::domain::{
    error::{InvalidInput, invalid},
    text::some_of,
};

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

pub(super) const NOT_PYTEST: &str = "only pytest suites are imported, so write this one as a `command` task";

impl Instance {
    /// The tests that must pass, less those that the user `excluded`, or why the row cannot be graded with pytest.
    pub fn tests(&self, excluded: &[String]) -> Result<BTreeSet<&str>, InvalidInput> {
        if let Some(rule) = self.eval_type.as_deref().filter(|rule| !matches!(*rule, "" | "pass_and_fail")) {
            return Err(invalid!("its `eval_type` is {rule:?}, which lets a test that never ran pass; {NOT_PYTEST}"));
        }
        let kept = |id: &&String| !excluded.contains(id);
        if !self.fail_to_pass.iter().any(|id| kept(&id)) {
            return Err("no test is left in FAIL_TO_PASS, so nothing tells a fix from no fix".into());
        }
        let tests = self.fail_to_pass.iter().chain(&self.pass_to_pass).filter(kept).map(String::as_str);
        let is_pytest = |id: &&str| match file_of(id) {
            Some(file) => file.contains('.') && !file.contains(' '),
            None => id.starts_with("test") && id.chars().all(|letter| letter.is_alphanumeric() || letter == '_'),
        };
        let (tests, others): (BTreeSet<_>, BTreeSet<_>) = tests.partition(is_pytest);
        let named = some_of(others.iter().map(|id| format!("{id:?}")));
        match others.len() {
            0 => Ok(tests),
            few if few < tests.len() => {
                Err(invalid!("it lists {named}, which no pytest test is called; see --exclude"))
            }
            _ => Err(invalid!("its test ids are not pytest's: {named}; {NOT_PYTEST}")),
        }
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
