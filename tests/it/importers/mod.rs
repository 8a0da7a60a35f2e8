//! What every importer shares, and HumanEval's page.

mod cases;
mod evalplus;
pub mod exercism;
pub mod harbor;
pub mod mbpp;
pub mod swebench;

use std::io::Read;

use proctor::{
    domain::{Tree, TreeLimit},
    formats::folder,
};
use serde_json::{Value, json};

use crate::{
    cli::{Desk, column, mentions},
    harness::{Server, run_examples},
};

pub fn written(desk: &Desk, dir: &str) -> Tree {
    folder::read(&desk.dir.path().join(dir), TreeLimit { bytes: 1 << 20, files: 100 }).unwrap()
}

/// A row that both HumanEval's and MBPP's importers read.
fn row(number: u32) -> Value {
    json!({
        "task_id": format!("Mbpp/{number}"), "prompt": "def f(n):\n", "entry_point": "f",
        "canonical_solution": "    return 'é'\n", "test": "def check(f):\n    assert f(3) == 'é'\n",
        "code": "def f(n):\r\n\treturn 'é'", "test_list": ["assert f(3) == 'é'"],
    })
}

#[tokio::test]
async fn the_humaneval_page_runs() {
    run_examples(&Server::start().await, "docs/importers.md#humaneval").await;
}

#[tokio::test]
async fn written_folders_resume_keep_edits_and_name_what_is_refused() {
    let desk = Desk::alone();
    desk.write("rows.jsonl", format!("{}\n{}\n{}\n{}\n", row(1), json!({"task_id": "Mbpp/2"}), row(10), row(11)));
    let import = "import humaneval rows.jsonl --out tasks";
    let some = desk.json("", &format!("{import} --only Mbpp/1 --only */?0"), 0).await;
    assert_eq!(column(&some, "/folder"), json!(["tasks/Mbpp-1", "tasks/Mbpp-10"]));
    mentions(&desk.text("", &format!("{import} --only Mbpp/3"), 2).await, &["Mbpp/3 matches no task"]);
    assert!(!written(&desk, "tasks").contains("Mbpp-11/task.toml"));

    desk.write("tasks/Mbpp-10/prompt.md", "mine");
    let report = desk.text("", import, 2).await;
    mentions(&report, &["refused Mbpp/2 (line 2)", "`prompt`", "refused Mbpp/10", "other content", "Wrote 2 of 4"]);
    assert_eq!(desk.read("tasks/Mbpp-10/prompt.md"), "mine");
    assert_eq!(written(&desk, "tasks/Mbpp-11/hidden"), written(&desk, "tasks/Mbpp-1/hidden"));
}

#[tokio::test]
async fn rows_read_the_same_however_the_file_was_saved() {
    let desk = Desk::alone();
    let untidy = format!("\u{feff}\r\n{}\r\n\r\n{}\r\n\r\n", row(1), row(2));
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(untidy.as_bytes(), Default::default()).read_to_end(&mut packed).unwrap();
    let array = format!("\u{feff}{:#}", json!([row(1), row(2)])).replace('\n', "\r\n\r\n");
    let files = [format!("{}\n{}\n", row(1), row(2)).into_bytes(), untidy.into(), packed, array.into()];
    for format in ["humaneval", "mbpp"] {
        for (at, content) in files.iter().enumerate() {
            desk.write("rows", content);
            mentions(&desk.text("", &format!("import {format} rows --out {format}{at}"), 0).await, &["Wrote 2 of 2"]);
            assert_eq!(written(&desk, &format!("{format}{at}")), written(&desk, &format!("{format}0")));
        }
    }
}
