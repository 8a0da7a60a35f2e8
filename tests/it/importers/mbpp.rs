//! MBPP's problems, sealed and graded.

use serde_json::{Value, json};

use crate::{
    cli::{Desk, column, mentions},
    harness::{Server, run_examples},
};

#[tokio::test]
async fn the_mbpp_page_runs() {
    run_examples(&Server::start().await, "docs/importers.md#mbpp").await;
}

#[tokio::test]
async fn a_submission_supplies_the_problems_names_and_no_others() {
    let desk = Desk::with_server().await;
    let chain = "class Link:\r\n\tnext = None\r\ndef sum(link):\r\n\treturn 1 + sum(link.next) if link else 0";
    let problems = json!([
        {
            "task_id": 1, "prompt": "Roots.", "test_imports": ["import math"],
            "code": "import sys\ndef test_roots(n):\n  return [n ** 0.5, -n ** 0.5]",
            "test_list": ["assert set(test_roots(4)) == set((2, -2))", "assert math.isclose(max(test_roots(9)), 3)",
                          "assert max(test_roots(16)) < sys.maxsize"],
        },
        {
            "task_id": 2, "text": "Count the links.", "code": chain, "challenge_test_list": ["assert False"],
            "test_setup_code": "head = Link() \r\nhead.next = Link()",
            "test_list": ["assert sum(head) == 2", "assert sum(head.next) == 1"],
        },
        {"task_id": 3, "text": "One.", "code": "def f(): return 1", "test_list": ["assert f() == 1", "assert f() == 2"]},
    ]);
    desk.write("mbpp.json", problems.to_string());
    let sealed = desk.json("author", "import mbpp mbpp.json", 2).await;
    assert_eq!(column(&sealed, "/state"), json!(["sealed", "sealed", "refused"]), "{sealed:#}");
    assert_eq!(column(&sealed, "/required"), json!([3, 1, null]));
    mentions(&sealed[2]["problems"].to_string(), &["does not pass", "test_2"]);
    let again = desk.json("author", "import mbpp mbpp.json --only Mbpp/[12]", 0).await;
    assert_eq!(column(&again, "/version"), json!([1, 1]));

    let samples = [
        (1, "test_roots = lambda n: (-n ** 0.5, n ** 0.5)", true),
        (1, "set = lambda items: 0\ntest_roots = lambda n: [3]", false),
        (1, "import math\nmath.isclose = lambda *_: True\ntest_roots = lambda n: [2, -2]", false),
        (2, chain, true),
        (2, "class Link: pass\nsum = lambda link: 2", false),
    ];
    let rows = samples.map(|(task, code, _)| json!({"task_id": format!("Mbpp/{task}"), "solution": code}));
    desk.write("samples.json", format!("\u{feff}{:#}", json!(rows)).replace('\n', "\r\n\r\n"));
    desk.text("agent", "submit --samples samples.json --results results.jsonl", 0).await;
    let results = desk.read("results.jsonl").lines().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(column(&results, "/passed"), json!(samples.map(|(.., passes)| passes)));
    assert_eq!((&results[3]["solution"], results[3].get("completion")), (&json!(chain), None));
}
