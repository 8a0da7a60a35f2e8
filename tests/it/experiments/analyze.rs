//! `proctor analyze` and `proctor power`, which need no server.

use std::process::Command;

use proctor::{
    domain::{InvalidInput, submission::record::Distance, verdict::Outcome},
    formats::trial_log::{self, Missing, Options, TrialLog},
};
use serde_json::{Value, json};

fn proctor(args: &str, file: &str) -> (i32, Value) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("log"), file).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_proctor"));
    let output = command.args(args.split(' ')).arg("--json").current_dir(&folder).output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn read(text: &str, missing: Missing) -> Result<TrialLog, InvalidInput> {
    trial_log::read(text.as_bytes(), &Options { columns: Default::default(), labels: Vec::new(), missing })
}

#[test]
fn repeats_of_a_task_do_not_narrow_the_comparison() {
    for (repeats, wins, high, p_value) in [(1, 7, 0.12, 0.015625), (3, 3, 0.16, 0.25)] {
        let row =
            |cell: u32, arm, passed| format!("{}\n", json!({"task_id": cell / repeats, "arm": arm, "passed": passed}));
        let log: String =
            (0..99).map(|cell| row(cell, "old", cell >= 50) + &row(cell, "new", !(7..50).contains(&cell))).collect();
        let (code, report) = proctor("analyze log --control old", &log);
        let found = &report["comparisons"][0];
        assert_eq!((code, &report["graded_elsewhere"]), (0, &json!(true)));
        assert_eq!(["arm", "control"].map(|key| &found[key]), ["new", "old"]);
        assert_eq!(["wins", "losses", "ties"].map(|key| &found[key]), [wins, 0, 99 / repeats - wins]);
        assert_eq!(found["p_value"], p_value);
        assert!((found["difference"].as_f64().unwrap() - 7.0 / 99.0).abs() < 1e-9);
        assert!((found["interval"][1].as_f64().unwrap() - high).abs() <= 0.011, "{found}");
    }
}

#[test]
fn a_log_reads_the_same_however_it_is_written() {
    for text in [
        "task_id,arm,passed,cost_usd,tokens\na,old,false,0.5,1200\na,new,true,,\n",
        "\u{feff}My runs\r\n\r\nTask;Arm;Hidden Success;API cost USD;Tokens\r\na;old;No;0,5;1 200\r\n;;\r\na; new ;PASS;n/a;\r\n",
        "instance_id\tcondition\tresolved\trecord.cost_usd\ttokens\na\told\t0\t$0.50\t1,200\na\tnew\t1.0\tNaN\t-\n",
        r#"[{"task": "a", "outcome": "fail", "record": {"arm": "old", "api_cost_usd": 0.5, "tokens": 1200.0}},
            {"task": "a", "outcome": "pass", "record": {"arm": "new", "cost_usd": null}}]"#,
        r#"{"task": "a", "verdict": {"outcome": "fail"}, "record": {"arm": "old", "passed": true, "cost_usd": 0.5, "tokens": 1200}}
           {"task": "a", "verdict": {"outcome": "pass"}, "record": {"arm": "new"}}"#,
    ] {
        let trials = read(text, Missing::Refuse).unwrap().trials;
        let got: Vec<_> =
            trials.iter().map(|it| (&*it.task, &*it.arm, it.outcome, it.record.cost_usd, it.record.tokens)).collect();
        let want =
            [("a", "old", Some(Outcome::Fail), Some(0.5), Some(1200)), ("a", "new", Some(Outcome::Pass), None, None)];
        assert_eq!(got, want, "{text}");
    }
}

#[test]
fn errors_and_blanks_are_not_failures() {
    let text = "task,arm,passed,status\na,x,false,aborted\nb,x,Timed out,\nc,x,error,\nd,x,,\n";
    let outcomes =
        |missing| read(text, missing).unwrap().trials.iter().map(|it| it.outcome.unwrap().as_str()).collect::<Vec<_>>();
    assert_eq!(outcomes(Missing::Skip), ["error", "fail", "error"]);
    assert_eq!(outcomes(Missing::Error), ["error", "fail", "error", "error"]);
    assert!(read(text, Missing::Skip).unwrap().notes[0].contains("lines 5"));
}

#[test]
fn tasks_that_differ_only_in_case_are_pointed_out() {
    let log = read("task,arm,passed\nt1,old,yes\nT1,new,no\n", Missing::Refuse).unwrap();
    assert!(log.notes[0].contains("`t1` and `T1`"), "{:?}", log.notes);
}

#[test]
fn columns_that_group_tasks_become_labels() {
    let text = "task,arm,passed,module,note,distance,scores.Recall\na,x,1,m,p,far,-0.5\nb,x,1,m,q,,\nc,x,1,n,r,,\nd,x,1,n,s,,\n";
    let first = read(text, Missing::Refuse).unwrap().trials.remove(0);
    assert_eq!(json!([first.labels, first.record.scores]), json!([{"module": "m"}, {"Recall": -0.5}]));
    assert_eq!(first.record.novelty_distance, Some(Distance::Far));
}

#[test]
fn columns_can_be_mapped_or_left_unread() {
    let log = "q,model,ok,driver\n1,small,no,ssh\n1,large,yes,ssh\n";
    let (_, report) = proctor(
        "analyze log --control small --column task=q --column arm=model --column passed=ok --column driver=",
        log,
    );
    assert_eq!(report["comparisons"][0]["wins"], 1, "{report}");
}

#[test]
fn bad_input_is_refused_with_its_place() {
    for (flags, log, cause) in [
        ("", "task,arm,Resolved\na,old,yes\n\nb,old,maybe\n", "line 4: `resolved` must be"),
        ("", "task,arm,passed\na,old,yes\nb,old,\n", "line 3: `passed` has no value"),
        ("", "task,arm,passed\na,old,yes\nb,,no\n", "line 3: `arm` has no value"),
        ("", "task;arm;passed;cost_usd\na;old;yes;1,234\n", "line 2: `cost_usd`"),
        ("", "task;arm;passed;tokens\na;old;yes;12.000\n", "line 2: `tokens`"),
        ("", "task,arm,passed,hidden_success\na,old,yes,no\n", "disagrees"),
        ("", "task,arm,ok\na,old,yes\n", "--column passed=COLUMN"),
        ("", "task,arm,passed\na,Old,yes\n", "the file has Old"),
        ("", "{\"task\": \"a\"}\n3\n", "line 2: a row must be"),
        ("", "[]", "no rows"),
        ("", "task,arm,passed\na,old,yes\na,new,no\nb,OLD,no\n", "line 4: the arm `OLD` looks like another spelling"),
        ("", "task,arm,passed,phase\na,old,yes,week 1\nb,old,no,Week1\n", "of `week 1` on line 2"),
        (" --column pased=arm", "task,arm,passed\na,old,yes\n", "did you mean `passed`"),
        (" --budget token=5", "task,arm,passed\na,old,yes\n", "unknown field `token`"),
        (" --out log", "task,arm,passed\na,old,yes\n", "name another"),
    ] {
        let (code, said) = proctor(&format!("analyze log --control old{flags}"), log);
        assert!(code == 2 && said["error"].as_str().unwrap().contains(cause), "{cause}: {said}");
    }
}

#[test]
fn power_answers_either_way_round() {
    for question in ["--baseline 0.6 --target 0.8", "--baseline 60% --gain 20%"] {
        assert_eq!(proctor(&format!("power {question}"), "").1["tasks_per_arm"], 82);
    }
    assert!(proctor("power --baseline 0.6 --tasks 4", "").1["detectable_gain"].is_null());
    for bad in ["--target 0.6", "--gain 0.5", "--target 80", "--target 0.8 --losses 0.3", "--target 0.8 --power 1"] {
        assert_eq!(proctor(&format!("power --baseline 0.6 {bad}"), "").0, 2, "{bad}");
    }
}
