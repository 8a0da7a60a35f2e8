//! HumanEval+ and MBPP+, from their rows to a comparison of runs.

use serde_json::{Value, json};

use crate::{
    cli::{Desk, column, mentions},
    harness::{Server, run_examples},
};

/// It needs tuples, exact large integers, `Infinity`, and a tolerance.
const ROW: &str = r#"{"task_id": "Mbpp/116", "prompt": "'Halve.'\n", "entry_point": "half", "atol": 0,
    "canonical_solution": "def half(pair):\n  assert type(pair) is tuple\n  return (pair[0] - pair[1]) / 2",
    "base_input": [[[3, 2]]], "plus_input": [[[100000000000000000003, 100000000000000000000]], [[Infinity, 0]]]}"#;

#[tokio::test]
async fn the_manuals_evalplus_section_runs() {
    run_examples(&Server::start().await, "docs/importers.md#evalplus").await;
}

#[tokio::test]
async fn each_suite_gets_its_own_verdict() {
    let desk = Desk::with_server().await;
    let broken = ROW.replace("116", "1");
    desk.write("plus.jsonl", format!("{ROW}\n{broken}\n{}", json!({"task_id": "Mbpp/3"})));
    for importer in ["humaneval", "mbpp"] {
        let said = desk.text("author", &format!("import {importer} plus.jsonl"), 2).await;
        mentions(&said, &["proctor import evalplus plus.jsonl"]);
    }
    let said = desk.text("author", "import evalplus plus.jsonl", 2).await;
    mentions(
        &said,
        &["sealed Mbpp/116@1: 2 required tests", "input 1 of `base_input`, AssertionError", "no `plus_input`"],
    );
    mentions(&desk.text("author", "import evalplus plus.jsonl --only Mbpp/116", 0).await, &["Kept 1 task"]);

    let programs = [
        "from __future__ import annotations\nhalf = lambda p: (p[0] - p[1]) / 2 + 1e-7",
        "half = lambda p: p[0] / 2 - p[1] / 2",
        "def half(p):\n  while p == (3, 2): pass\n  return (p[0] - p[1]) / 2",
        "import os\nhalf = lambda p: (p[0] - p[1]) / 2 if p[1] else os._exit(0)",
        "",
    ];
    let rows = programs.map(|program| format!("{}\n", json!({"task_id": "Mbpp/116", "completion": program})));
    desk.write("model.jsonl", rows.concat());
    let said = desk.text("agent", "submit --samples model.jsonl --k 1 --results out.jsonl", 0).await;
    mentions(&said, &["base pass@1: 0.6000", "plus pass@1: 0.2000"]);
    let results = desk.read("out.jsonl").lines().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(column(&results, "/base_status"), json!(["pass", "pass", "fail", "pass", "fail"]));
    assert_eq!(column(&results, "/plus_status"), json!(["pass", "fail", "pass", "fail", "fail"]));
    assert_eq!(column(&results, "/passed"), json!([true, false, false, false, false]));

    desk.write("folder/Mbpp_116/0.py", programs[0]);
    desk.text("agent", "submit --samples folder --run model", 2).await;
    let tally = desk.json("agent", "submit --samples folder", 0).await;
    assert_eq!(json!([tally["run"], tally["pass_at_k"]["1"]]), json!(["folder", 1.0]));
    mentions(&desk.text("agent", "run regrade folder", 0).await, &["0 verdicts changed"]);
}
