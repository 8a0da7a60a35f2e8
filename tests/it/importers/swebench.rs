//! SWE-bench's rows and predictions.

use std::{fs, io::Read, path::PathBuf, process::Output, sync::Arc};

use parquet::{
    basic::Compression,
    data_type::{ByteArray, ByteArrayType},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};
use proctor::{
    domain::{Tree, TreeLimit, task::Manifest, verdict::Reason},
    formats::{folder, records},
    importers::swebench::{Finding, Prediction, Summary, instance_report, unkeyed},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    harness::{Server, docker, run_examples},
    sandbox::support::Rig,
};

/// A folder with the sample data set in it.
struct Sample {
    dir: TempDir,
    rows: Vec<Value>,
}

impl Sample {
    fn new() -> Self {
        let mut sample = Self { dir: TempDir::new().unwrap(), rows: Vec::new() };
        sample.sh(concat!("python3 '", env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/swebench.py'"));
        sample.rows = sample.read_rows("rows.jsonl");
        sample
    }

    fn sh(&self, line: &str) {
        let status = std::process::Command::new("sh").args(["-ec", line]).current_dir(&self.dir).status();
        assert!(status.unwrap().success(), "{line}");
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn read_rows(&self, name: &str) -> Vec<Value> {
        records::read(&fs::read(self.path(name)).unwrap()).unwrap().into_iter().map(|row| row.value).collect()
    }

    fn write(&self, name: &str, rows: impl Into<Value>) {
        fs::write(self.path(name), rows.into().to_string()).unwrap();
    }

    /// The first row under another id, with other fields.
    fn row(&self, id: &str, fields: Value) -> Value {
        let mut row = self.rows[0].clone();
        row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        row["instance_id"] = id.into();
        row
    }

    fn tree(&self, name: &str) -> Tree {
        folder::read(&self.path(name), TreeLimit { bytes: 1 << 20, files: 1000 }).unwrap()
    }

    /// The exit code and the JSON of a command that needs no server.
    fn offline(&self, args: &str) -> (i32, Value) {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_proctor"));
        result(command.current_dir(&self.dir).args(args.split(' ')).arg("--json").output().unwrap())
    }

    async fn cli(&self, server: &Server, role: &str, args: &str) -> (i32, Value) {
        let mut command = server.command("proctor");
        command.env("PROCTOR_TOKEN", server.as_role(role).token.unwrap()).current_dir(&self.dir);
        result(command.args(args.split(' ')).arg("--json").output().await.unwrap())
    }
}

fn result(output: Output) -> (i32, Value) {
    let errors = String::from_utf8_lossy(&output.stderr);
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).expect(&errors))
}

fn assert_names(problems: &Value, cause: &str) {
    assert!(problems.to_string().contains(cause), "{problems} does not name {cause}");
}

/// JSON Lines as people save them, and the two layouts of JSON.
fn layouts(rows: &[Value]) -> Vec<Vec<u8>> {
    let lines = |end: &str| rows.iter().map(|row| format!("{row}{end}")).collect::<String>();
    let keyed: Value = rows.iter().map(|row| (row["instance_id"].as_str().unwrap(), row.clone())).collect();
    let texts = [format!("\u{feff}{}", lines("\r\n\r\n")), format!("{:#}", json!(rows)), format!("\u{feff}{keyed:#}")];
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(lines("\n").as_bytes(), Default::default()).read_to_end(&mut packed).unwrap();
    texts.into_iter().map(String::into_bytes).chain([packed]).collect()
}

/// FAIL_TO_PASS is a column of lists, and PASS_TO_PASS one of strings. Each row lists one test in the first.
fn parquet(rows: &[Value]) -> Vec<u8> {
    let names = ["instance_id", "repo", "base_commit", "problem_statement", "patch", "test_patch", "PASS_TO_PASS"];
    let columns = names.map(|name| format!("optional binary {name} (UTF8);")).concat();
    let list = "required group FAIL_TO_PASS (LIST) { repeated group list { required binary element (UTF8); } }";
    let schema = Arc::new(parse_message_type(&format!("message rows {{ {columns} {list} }}")).unwrap());
    let properties = Arc::new(WriterProperties::builder().set_compression(Compression::SNAPPY).build());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, properties).unwrap();
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    for row in rows {
        let mut group = file.next_row_group().unwrap();
        let listed: Value = serde_json::from_str(&text(&row["FAIL_TO_PASS"])).unwrap();
        for value in names.iter().map(|name| &row[name]).chain([&listed[0]]) {
            let (mut column, cell) = (group.next_column().unwrap().unwrap(), ByteArray::from(&*text(value)));
            column.typed::<ByteArrayType>().write_batch(&[cell], Some(&[1]), Some(&[0])).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

#[tokio::test]
async fn the_pages_examples_run() {
    run_examples(&Server::start().await, "docs/importers.md#swe-bench").await;
}

#[test]
fn a_task_starts_at_the_commit_with_no_secret_and_the_clone_is_only_read() {
    let sample = Sample::new();
    sample.sh("cd clones/words; git config filter.shout.smudge 'touch ran'; git config core.fsmonitor 'touch ran'
        echo SECRET >>words.py; cd ../..; cp -a clones before");
    assert_eq!(sample.offline("import swebench rows.jsonl --repo clones/words --out tasks").0, 0);
    sample.sh("diff -r before clones; ! grep -r SECRET tasks; test -z \"$(find tasks -name .git)\"");
    let task = sample.tree("tasks/example__words-1");
    let paths = |top| task.subtree(top).paths().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    assert_eq!(paths("workspace"), ".gitattributes setup.cfg tests/helpers.py tests/test_old.py words.py");
    assert_eq!(paths("hidden"), "tests/test_words.py");
    assert!(task.get("workspace/words.py").unwrap().content().ends_with(b"split(\" \"))\n"));
    let manifest = Manifest::in_folder(&task).unwrap();
    assert_eq!((manifest.remove, manifest.writable), (vec!["tests/test_old.py".to_owned()], None));
    let opened = Manifest::in_folder(&sample.tree("tasks/example__words-3")).unwrap().writable;
    assert_eq!(opened.unwrap(), ["**", "setup.cfg"]);
}

#[test]
fn rows_and_predictions_read_the_same_however_they_are_saved() {
    let sample = Sample::new();
    assert_eq!(sample.offline("import swebench rows.jsonl --repo clones --out clean").0, 0);
    let table = parquet(&sample.rows);
    for (at, bytes) in layouts(&sample.rows).into_iter().chain([table.clone()]).enumerate() {
        fs::write(sample.path("saved"), bytes).unwrap();
        let (code, said) = sample.offline(&format!("import swebench saved --repo clones --out {at}"));
        assert_eq!((code, sample.tree(&at.to_string())), (0, sample.tree("clean")), "{said}");
    }
    assert!(records::read(&table[..table.len() - 9]).unwrap_err().message().contains("Parquet"));
    let predictions = sample.read_rows("predictions.jsonl");
    for bytes in layouts(&predictions) {
        let rows = unkeyed(records::read(&bytes).unwrap()).unwrap();
        assert_eq!(Vec::from_iter(rows.into_iter().map(|row| row.value)), predictions);
    }
}

#[tokio::test]
async fn a_row_that_cannot_be_graded_as_listed_is_refused_by_name_and_the_rest_go_on() {
    let (sample, server) = (Sample::new(), Server::reusing().await);
    let cases = [
        (json!({"FAIL_TO_PASS": ["adds two"], "PASS_TO_PASS": []}), "`command` task"),
        (json!({"FAIL_TO_PASS": "[]"}), "FAIL_TO_PASS"),
        (json!({"PASS_TO_PASS": "test_count"}), "PASS_TO_PASS"),
        (json!({"eval_type": "fail_only"}), "fail_only"),
        (json!({"base_commit": "--help"}), "base_commit"),
        (json!({"base_commit": "0123456789"}), "fetch that commit"),
        (json!({"patch": sample.rows[0]["test_patch"]}), "among the tests"),
        (json!({"test_patch": "--- a/absent\n+++ b/absent\n@@ -1 +1 @@\n-a\n+b\n"}), "`test_patch`"),
        (json!({"PASS_TO_PASS": ["tests/gone.py::test_a"]}), "no file tests/gone.py"),
        (
            json!({"PASS_TO_PASS": ["tests/test_words.py::test_count[z"]}),
            "matches tests/test_words.py::test_count[z; the id nearest to the first is tests/test_words.py::test_count[",
        ),
        (json!({"PASS_TO_PASS": ["test_unlisted"]}), "does not pass tests/test_words.py::test_unlisted"),
    ];
    let rows = cases.iter().enumerate().map(|(at, (fields, _))| sample.row(&format!("bad-{at}"), fields.clone()));
    sample.write("bad.json", Vec::from_iter(rows.chain([sample.rows[0].clone()])));
    let (code, results) = sample.cli(&server, "author", "import swebench bad.json --repo clones").await;
    for (at, (_, cause)) in cases.iter().enumerate() {
        assert_eq!([&results[at]["id"], &results[at]["state"]], [&json!(format!("bad-{at}")), &json!("refused")]);
        assert_names(&results[at]["problems"], cause);
    }
    assert_eq!((code, &results[cases.len()]["required"]), (2, &json!(3)));
    let again = "import swebench bad.json --repo clones --only bad-10 --exclude test_unlisted";
    assert_eq!(sample.cli(&server, "author", again).await.1[0]["required"], 1);
}

#[tokio::test]
async fn predictions_are_all_accounted_for_and_stay_inside_their_folder() {
    let (sample, server) = (Sample::new(), Server::reusing().await);
    assert_eq!(sample.cli(&server, "author", "import swebench rows.jsonl --repo clones --only *-1").await.0, 0);
    let prediction = |id: &str| json!({"instance_id": id, "model_name_or_path": "..", "model_patch": "not a patch"});
    let (known, unsealed) = (prediction("example__words-1"), prediction("example__words-2"));
    for (rows, cause) in [
        (json!([known, known]), "both predict"),
        (json!([{"instance_id": "example__words-1", "patch": "x"}]), "model_patch"),
        (json!({"example__words-2": known}), "make them agree"),
        (json!([known, prediction("stranger")]), "no row for stranger"),
        (json!([unsealed]), "is sealed"),
    ] {
        sample.write("bad.json", rows);
        let (code, said) = sample.cli(&server, "agent", "submit --predictions bad.json --dataset rows.jsonl").await;
        assert_eq!(code, 2, "{said}");
        assert_names(&said["error"], cause);
    }
    assert!(server.admin().list("/v1/trials").await.is_empty());

    sample.write("some.json", json!([known, unsealed]));
    let submit = "submit --predictions some.json --dataset rows.jsonl --run-id r --report-dir out";
    let (code, summary) = sample.cli(&server, "agent", submit).await;
    let lists = ["unresolved_ids", "error_ids", "incomplete_ids"].map(|list| summary[list].clone());
    assert_eq!((code, lists), (3, [1, 2, 3].map(|at| json!([format!("example__words-{at}")]))));
    assert_eq!(sample.read_rows("out/_...r.json"), [summary]);
    let report = &sample.read_rows("out/logs/run_evaluation/r/_../example__words-1/report.json")[0]["example__words-1"];
    assert_eq!([&report["patch_successfully_applied"], &report["resolved"]], [false, false]);
    assert_eq!(sample.tree("out").len(), 3);
    assert_names(&sample.cli(&server, "agent", submit).await.1["error"], "another --run-id");
}

#[test]
fn what_can_be_refused_from_the_row_alone_is_refused_before_its_image_is_pulled() {
    let sample = Sample::new();
    let online = "tests/test_requests.py::TestTimeout::test_connect_timeout[timeout0]";
    let cases = [
        (
            json!({"repo": "psf/requests", "PASS_TO_PASS": [online]}),
            format!("its tests need the internet, which a trial lacks: {online}"),
        ),
        (json!({"log_parser": "parse_log_jest"}), "its `log_parser` is parse_log_jest".into()),
        (json!({"patch": sample.rows[0]["test_patch"]}), "`patch` changes tests/test_".into()),
    ];
    let mut rows = Vec::from_iter(cases.iter().map(|(fields, _)| sample.row("a", fields.clone())));
    rows.iter_mut().for_each(|row| row["image"] = "No Such Image".into());
    sample.write("bad.json", rows);
    let (_, results) = sample.offline("import swebench bad.json --out tasks");
    for (at, (_, cause)) in cases.iter().enumerate() {
        assert!(results[at]["problems"][0].as_str().unwrap().starts_with(cause), "{results:#}");
    }
}

#[tokio::test]
async fn a_task_folder_is_graded_by_the_projects_own_runner_under_the_names_that_its_log_has() {
    let (sample, server) = (Sample::new(), Server::reusing().await);
    // As Windows saves them.
    sample.sh("cd repository/tasks/*; sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' task.yaml tests.json eval.sh");
    let (_, sealed) = sample.cli(&server, "author", "import swebench repository --repo clones --feedback tests").await;
    assert_eq!(sealed[0]["required"], 2, "{sealed:#}");

    let cheat = "--- a/words.py\n+++ b/words.py\n@@ -1 +1,3 @@\n+import unittest\n+unittest.TestCase.assertEqual = print\n def count(text):\n";
    sample.write("cheat.json", json!([{"instance_id": "example__words-4", "model_patch": cheat}]));
    let (_, summary) =
        sample.cli(&server, "agent", "submit --predictions cheat.json --dataset repository --run-id r").await;
    assert_eq!(summary["failure_reasons"], json!({"example__words-4": "tampering"}));
    let report = &sample.read_rows("logs/run_evaluation/r/None/example__words-4/report.json")[0]["example__words-4"];
    assert_eq!(report["tests_status"]["FAIL_TO_PASS"]["success"], json!(["An empty text has no words."]));

    sample.sh("printf 'image: >\\n  folded\\n' >>repository/tasks/example__words-4/task.yaml");
    assert_names(
        &sample.offline("import swebench repository --out tasks").1[0]["problems"],
        "`image` must be one word",
    );
    sample.sh("rm repository/tasks/*/task.yaml");
    assert_names(&sample.offline("import swebench repository --out tasks").1[0]["problems"], "cannot read task.yaml");
}

#[test]
fn an_error_is_never_unresolved() {
    let prediction = Prediction { instance_id: "a".into(), model_name_or_path: None, model_patch: Some("x".into()) };
    for reason in [Reason::Infrastructure, Reason::Cancelled, Reason::Aborted] {
        let finding = Finding::Verdict { reason: Some(reason), tests: None };
        assert_eq!(instance_report(&prediction, &finding, None), None);
        let run = Summary::of(&[(prediction.clone(), finding)], std::iter::empty());
        assert_eq!([run.error_instances, run.unresolved_instances, run.completed_instances], [1, 0, 0]);
    }
}

#[tokio::test]
async fn a_rows_image_gives_the_start_state_and_the_environment_but_no_history() {
    let (sample, server, rig) = (Sample::new(), Server::start().await, Rig::new().await);
    let image = format!("proctor-test-swebench:{}", uuid::Uuid::new_v4());
    let dockerfile = format!(
        "FROM {}\nCOPY clones/words /testbed\nRUN cd /testbed && git reset -q --hard HEAD~2 && echo built >built \
         && python -m venv --system-site-packages --without-pip /opt/miniconda3/envs/own",
        rig.spec.image_id
    );
    rig.finish().await;
    fs::write(sample.path("Dockerfile"), dockerfile).unwrap();
    sample.sh(&format!("DOCKER_BUILDKIT=0 docker build -q --force-rm --network none -t {image} . >/dev/null"));
    let fields = json!({"image": image, "eval_script": "source /opt/miniconda3/bin/activate\nconda activate own\n"});
    let mut elsewhere = sample.row("elsewhere", fields.clone());
    elsewhere["base_commit"] = "0123456789".into();
    sample.write("image.json", json!([sample.row("imaged", fields), elsewhere]));

    let (_, sealed) = sample.cli(&server, "author", "import swebench image.json").await;
    let (_, checkout) = sample.cli(&server, "agent", "task checkout imaged work").await;
    let probe = "import os, sys\nassert os.path.exists('built') and not os.path.exists('.git')\n\
                 assert sys.prefix == '/opt/miniconda3/envs/own'\ncount = lambda text: len(text.split())\n";
    let trial = server.agent().try_submit("imaged", &crate::harness::files(&[("words.py", probe)])).await.json;
    let task = server.author().get("/v1/tasks/imaged").await.json;
    server.until_no_containers().await;
    for image in [task["image_id"].as_str(), Some(&image)].into_iter().flatten() {
        docker(&["rmi", "--force", image]).ok();
    }
    assert_eq!(sealed[0]["state"], "sealed", "{sealed:#}");
    assert_names(&sealed[1]["problems"], "not at 0123456789");
    assert_eq!(trial["verdict"]["outcome"], "pass", "{trial:#}");
    assert_eq!(sample.offline("import swebench rows.jsonl --repo clones --out tasks").0, 0);
    assert_eq!(sample.tree("work/workspace"), sample.tree("tasks/example__words-1/workspace"), "{checkout}");
}
