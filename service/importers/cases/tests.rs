use std::io::Read;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::*;
use crate::{domain::task::Manifest, verifier::checked_task};

fn imported(row: &Value, proves: bool) -> Result<Tree, InvalidInput> {
    let languages = ["python", "cpp"].map(|name| Language::built_in(name).unwrap()).into();
    let settings = Settings { languages, seconds: None, image: None, proves };
    task("t", Dataset::of(row), &row.to_string(), &settings)
}

/// `[cases]` and the lines of `cases.jsonl`, of a task that the service would take.
fn made(row: Value) -> (Value, Vec<String>) {
    let folder = imported(&row, false).unwrap();
    let task = checked_task(Manifest::in_folder(&folder).unwrap(), &folder).unwrap();
    let lines = String::from_utf8_lossy(task.hidden.get("cases.jsonl").unwrap().content()).into_owned();
    (task.manifest.cases.unwrap(), lines.lines().map(str::to_owned).collect())
}

fn packed(tests: &Value) -> String {
    let json = tests.to_string();
    let pickled = [b"\x80\x03X", &(json.len() as u32).to_le_bytes()[..], json.as_bytes(), b"q\0."].concat();
    let mut compressed = Vec::new();
    flate2::read::ZlibEncoder::new(&pickled[..], Default::default()).read_to_end(&mut compressed).unwrap();
    STANDARD.encode(compressed)
}

#[test]
fn each_dataset_gives_the_same_program_cases() {
    let tests = [json!({"input": "1\n2", "output": "3"}), json!({"input": "", "output": "0"})];
    let io = json!({"inputs": [["1", 2], ""], "outputs": [3, ["0"]], "fn_name": null});
    for (row, expected_id, matching, seconds) in [
        (json!({"problem_id": 7.0, "input_output": io.to_string()}), "apps/test/7", "tokens", 4.0),
        (json!({"raw_tags": "[]", "name": "n", "input_output": io.to_string()}), "taco/test/5", "tokens", 4.0),
        (io.clone(), "test/5", "tokens", 6.0),
        (json!({"task_id": "own", "input_output": io}), "own", "tokens", 4.0),
        (
            json!({"name": "1_A. Sum", "public_tests": {"input": ["1\n2"], "output": ["3"]}, "input_file": "",
                   "private_tests": {"input": [], "output": []}, "generated_tests": [tests[1]]}),
            "codecontests/1_A. Sum",
            "normalized",
            10.0,
        ),
        (
            json!({"question_id": "abc1_a", "metadata": "{}", "public_test_cases": json!([tests[0]]).to_string(),
                   "private_test_cases": packed(&json!([tests[1]]))}),
            "livecodebench/abc1_a",
            "tokens",
            6.0,
        ),
    ] {
        assert_eq!(id(&row, 5, "test", None), expected_id);
        let (section, lines) = made(row);
        assert_eq!(section, json!({"languages": ["python", "cpp"], "match": matching, "timeout_seconds": seconds}));
        assert_eq!(lines, [r#"{"stdin":"1\n2","stdout":"3"}"#, r#"{"stdin":"","stdout":"0"}"#]);
    }
}

#[test]
fn calls_keep_every_digit_and_are_unwrapped_only_if_all_look_wrapped() {
    let apps = |outputs: &str| {
        made(json!({"input_output": format!(r#"{{"fn_name": "f", "inputs": [[1], [NaN]], "outputs": {outputs}}}"#)}))
    };
    let (section, lines) = apps("[[100000000000000000001], [1, 2]]");
    assert_eq!(section, json!({"function": "f", "prelude": true, "timeout_seconds": 4.0}));
    assert_eq!(lines, [r#"{"args":[1],"result":[100000000000000000001]}"#, r#"{"args":[NaN],"result":[1,2]}"#]);
    let (section, lines) = apps("[[0.5], [2]]");
    assert_eq!(lines[0], r#"{"args":[1],"accept":[{"equals":0.5},{"equals":[0.5]}]}"#);
    assert_eq!((&section["tolerance"], &section["relative_tolerance"]), (&json!(1e-5), &json!(1e-6)));

    let tests = json!([{"input": "[1, 2]\n\"a\"", "output": "[true]", "testtype": "functional"}]);
    let (_, lines) = made(json!({"metadata": r#"{"func_name": "f"}"#, "private_test_cases": tests.to_string()}));
    assert_eq!(lines, [r#"{"args":[[1,2],"a"],"result":[true]}"#]);
}

#[test]
fn a_row_that_cannot_be_graded_faithfully_is_refused_with_its_cause() {
    let one = json!({"input": ["1"], "output": ["1"]});
    for (row, cause) in [
        (json!({"question": "?"}), "none of `input_output`"),
        (json!({"input_output": ""}), "no test cases"),
        (json!({"input_output": "{"}), "`input_output` does not hold JSON"),
        (json!({"inputs": ["1"], "outputs": []}), "1 inputs but 0 outputs"),
        (json!({"inputs": ["1", [[1]]], "outputs": ["1", "1"]}), "case 2: with no `fn_name`"),
        (json!({"inputs": [[{"1": 2}]], "outputs": [1], "fn_name": "f"}), "integer keys"),
        (json!({"inputs": [[1]], "outputs": [1], "fn_name": "os:system"}), "not a Python name"),
        (json!({"inputs": [[1]], "outputs": [1], "fn_name": "f", "starter_code": "def f(a: TreeNode):"}), "linked"),
        (json!({"inputs": ["N = 1"], "outputs": ["1"], "starter_code": "class Solution:"}), "name no function"),
        (json!({"public_tests": one, "input_file": "input.txt"}), "input.txt"),
        (json!({"public_tests": one, "cf_tags": ["interactive"]}), "interactive"),
        (json!({"public_tests": {"input": ["1"], "output": []}}), "must pair each `input`"),
        (json!({"private_test_cases": "eJw="}), "`private_test_cases`"),
    ] {
        let error = imported(&row, false).unwrap_err();
        assert!(error.message().contains(cause), "{row}: {error}");
    }
}

#[test]
fn a_solution_becomes_the_reference_only_when_asked_for() {
    let row = |languages: [u8; 2]| {
        json!({"description": "If there are several, print\n**any**.", "public_tests": {"input": ["1"], "output": ["1"]},
               "solutions": {"language": languages, "solution": ["first", "second"]}})
    };
    let reference = |languages, proves| imported(&row(languages), proves).map(|folder| folder.subtree("reference"));
    assert_eq!(reference([2, 3], false), Ok(Tree::default()));
    assert_eq!(reference([2, 3], true), Ok(Tree::of(&[("solution.py", "second")])));
    assert_eq!(reference([1, 2], true), Ok(Tree::of(&[("solution.cpp", "second")])));
    assert!(reference([1, 4], true).unwrap_err().message().contains("no solution"));
    let labels = Manifest::in_folder(&imported(&row([2, 3]), false).unwrap()).unwrap().labels;
    assert_eq!(labels[SEVERAL_ANSWERS_LABEL], "likely");
}
