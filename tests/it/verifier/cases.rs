//! The `cases` verifier, from sealing to verdict.

use crate::harness::{Case, Server, Submission, TaskFolder, files};

const ROWS: &str = r#"{"args": ["plain", [1, 2]], "result": [1, 2]}
{"args": ["plain", NaN], "result": NaN}
{"args": ["power"], "kwargs": {"value": 70}, "result": 1180591620717411303424}
{"args": ["shapes", 1], "result": {"1": [[8, 1], [0.3]]}, "tolerance": 1e-9, "match": "set"}
{"id": "refuses", "input": "absent", "raises": "LookupError"}
"#;
const RIGHT: &str = "
def make(kind, value=None):
    print('{\"value\": 0}')
    return {'plain': lambda: value, 'power': lambda: 2**value, 'shapes': lambda: {1: ({1, 8}, [0.1 + 0.2])}}[kind]()
";

/// The right function, with `body` run before each call.
fn after(body: &str) -> Submission {
    let wrapper = "import os, signal, sys, time\nright = make\ndef make(*args, **kwargs):";
    files(&[("solution.py", &format!("{RIGHT}{wrapper}\n{body}\n    return right(*args, **kwargs)\n"))])
}

#[tokio::test]
async fn a_function_is_judged_by_its_results_alone() {
    let server = Server::start().await;
    let task = TaskFolder::new("function", "cases")
        .keys("cases = { function = 'make', timeout_seconds = 2 }")
        .file("hidden/cases.jsonl", ROWS)
        .file("hidden/generator.py", "")
        .file("workspace/solution.py", "")
        .file("reference/solution.py", RIGHT);
    let finds_nothing = "    assert not {'cases.jsonl', 'generator.py'} & set(os.listdir())
    for part in ('mem', 'environ', 'fd/1'):
        try: open(f'/proc/{os.getppid()}/{part}', 'rb')
        except PermissionError: continue
        return 'open'";
    let equals_anything = "    return type('Any', (), {'__eq__': lambda *_: True})()";
    let stops_the_clock =
        "    os.kill(os.getppid(), signal.SIGSTOP); time.sleep(4); os.kill(os.getppid(), signal.SIGCONT)";
    let cases = [
        Case::passes("finds no answers, and the runner closed", after(finds_nothing)),
        Case::fails("equals anything", "wrong_answer", after(equals_anything)),
        Case::fails("off by one in 2**70", "wrong_answer", after("    if kwargs: return 2**70 + 1")),
        Case::fails("a set for a list", "wrong_answer", after("    if args == ('plain', [1, 2]): return {1, 2}")),
        Case::fails("exits", "crashed", after("    if kwargs: os._exit(0)")),
        Case::fails("hangs", "timeout", after("    time.sleep(600)")),
        Case::fails("stops the clock", "timeout", after(stops_the_clock)),
        Case::fails("does not import", "build_failed", files(&[("solution.py", "def make(")])),
    ];
    server.check(&task, cases).await;
    assert_eq!(server.agent().submit("function", &after("")).await["verdict"]["isolation"], "separate");

    let refused = server.author().try_seal(&task.file("hidden/cases.jsonl", format!("{ROWS}\n{{"))).await;
    assert!(refused["problems"][0].as_str().unwrap().contains("cases.jsonl: line 7"), "{refused}");
}

#[tokio::test]
async fn a_program_is_judged_by_its_output_and_status() {
    let long = "x".repeat(300_000);
    let rows = format!(
        "{{\"stdin\": \"{long}\", \"stdout\": \"{long}\"}}\n\
         {{\"args\": [\"$HOME; b\"], \"stdout\": \"$HOME; b\", \"exit\": 1}}\n"
    );
    let right = "cat; printf '%s \\r\\n' \"$1\"; echo noise >&2; exit $#";
    let task = TaskFolder::new("program", "cases")
        .keys("cases.command = 'sh main.sh'")
        .file("hidden/cases.jsonl", rows)
        .file("workspace/main.sh", "")
        .file("reference/main.sh", right);
    let script = |text: &str| files(&[("main.sh", text)]);
    let cases = [
        Case::passes("leaves a process behind", script(&format!("sleep 600 & {right}"))),
        Case::passes("needs a file to read", script(&format!("test -f /dev/stdin || exit 9; {right}"))),
        Case::fails("wrong status", "wrong_answer", script(&right.replace("$#", "0"))),
        Case::fails("floods", "wrong_answer", script("yes")),
        Case::fails("dies", "crashed", script("kill -SEGV $$")),
    ];
    Server::start().await.check(&task, cases).await;
}

#[tokio::test]
async fn a_rust_program_is_built_once_with_its_hidden_driver() {
    let driver = "mod twice;\nfn main() {\n    let line = std::io::stdin().lines().next().unwrap().unwrap();\n    \
                  println!(\"{}\", twice::twice(line.parse().unwrap()));\n}\n";
    let task = TaskFolder::new("rust", "cases")
        .keys("sandbox.image = 'rust'\n[cases]\nbuild = 'cargo build'\ncommand = ['target/debug/t']\nfiles = ['src']")
        .file("hidden/cases.jsonl", r#"{"input": "21", "output": "42"}"#)
        .file("hidden/src/main.rs", driver)
        .file("workspace/Cargo.toml", "[package]\nname = 't'\nversion = '0.1.0'\nedition = '2021'\n")
        .file("reference/src/twice.rs", "pub fn twice(n: u8) -> u8 { n + n }");
    let seal = Server::start().await.seal(&task).await;
    assert!(seal["notes"].to_string().contains("workspace fails: build_failed"), "{seal}");
}
