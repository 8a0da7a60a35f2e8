//! Exercism's exercises, as task folders and sealed.

use proctor::domain::{TreePath, task::Manifest};
use serde_json::json;

use super::written;
use crate::{
    cli::{Desk, column, mentions},
    harness::{Server, run_examples},
};

const RUST_CONFIG: &str = r#"{"files": {"solution": ["src/lib.rs", "Cargo.toml"], "test": ["tests/half.rs"],
    "example": [".meta/example.rs", ".meta/Cargo-example.toml"]}}"#;
const PACKAGE: &str = "[package]\nname = 'half'\nversion = '1.0.0'\nedition = '2021'\n[features]\nodd = []\n";
const RUST_TESTS: &str = "#[test]\nfn zero() { assert_eq!(half::half(0), 0); }\n\
    #[test]\n#[ignore]\nfn even() { assert_eq!(half::half(4), 2); }\n\
    #[test]\n#[ignore]\n#[cfg(feature = \"odd\")]\nfn odd() { assert_eq!(half::half(3), 2); }\n\
    #[test]\n#[cfg(feature = \"odd\")]\nfn beyond_the_example() { assert_eq!(half::half(255), 0); }\n";
const PYTHON_CONFIG: &str =
    r#"{"files": {"solution": ["tidy.py"], "test": ["tidy_test.py"], "example": [".meta/example.py"]}}"#;
const PYTHON_TESTS: &str = "import unittest\nfrom tidy import two\nfrom test_utils import TWO\n\
    class T(unittest.TestCase):\n    def test_two(self):\n        self.assertEqual(two(), TWO)\n";
const TRACK: [(&str, &str); 16] = [
    ("half/.meta/config.json", RUST_CONFIG),
    ("half/.meta/example.rs", "pub fn half(n: u8) -> u8 { n - n / 2 } // secret\n"),
    ("half/.meta/Cargo-example.toml", "# secret\n[package]\nname = 'secret'\n"),
    ("half/.approaches/shift/snippet.txt", "secret\n"),
    ("half/.articles/speed/code/main.rs", "// secret\n"),
    ("half/.docs/hints.md", "secret\n"),
    ("half/.docs/instructions.md", "Halve it.\n\nRound up.\n"),
    ("half/Cargo.toml", PACKAGE),
    ("half/src/lib.rs", "pub fn half(_: u8) -> u8 { todo!() }\n"),
    ("half/tests/half.rs", RUST_TESTS),
    ("tidy/.meta/config.json", PYTHON_CONFIG),
    ("tidy/.meta/example.py", "def two():\n    return 2  # secret\n"),
    ("tidy/.docs/instructions.md", "Refactor this.\n"),
    ("tidy/tidy.py", "def two():\n    return 1 + 1\n"),
    ("tidy/tidy_test.py", PYTHON_TESTS),
    ("tidy/test_utils.py", "TWO = 2\n"),
];

fn lay(desk: &Desk, dir: &str, saved: fn(&str) -> String) {
    for (path, text) in TRACK {
        desk.write(&format!("{dir}/{path}"), saved(text));
    }
}

#[tokio::test]
async fn the_exercism_page_runs() {
    run_examples(&Server::start().await, "docs/importers.md#exercism").await;
}

#[tokio::test]
async fn ignored_and_bonus_tests_count_and_a_passing_stub_seals() {
    let desk = Desk::with_server().await;
    lay(&desk, "track/exercises/practice", str::to_owned);
    let sealed = desk.json("author", "import exercism track", 0).await;
    assert_eq!(column(&sealed, "/id"), json!(["exercism/rust/half", "exercism/python/tidy"]));
    assert_eq!(column(&sealed, "/required"), json!([3, 1]));
    assert_eq!(sealed[0]["excluded"], json!(["half::half::beyond_the_example"]));
    mentions(&sealed[1]["notes"].to_string(), &["wrong/gutted fails: tests_failed"]);
    desk.write("floor.rs", "pub fn half(n: u8) -> u8 { n / 2 }");
    mentions(&desk.text("author", "submit exercism/rust/half --completion floor.rs", 1).await, &["2 of 3 passed"]);
}

#[tokio::test]
async fn an_agent_gets_the_examples_crates_and_nothing_else_of_it() {
    let desk = Desk::alone();
    lay(&desk, "track", str::to_owned);
    desk.text("", "import exercism track --out plain", 0).await;
    assert!(Manifest::in_folder(&written(&desk, "plain/exercism-rust-half")).unwrap().sandbox.setup.is_empty());
    let workspace = written(&desk, "plain/exercism-python-tidy/workspace");
    assert_eq!(Vec::from_iter(workspace.paths().map(TreePath::as_str)), ["tidy.py"]);

    desk.write("track/half/.meta/Cargo-example.toml", "package.name = 'secret'\ndependencies.itoa = '1' # secret");
    desk.text("", "import exercism track/half --show-tests --out shown", 0).await;
    let task = written(&desk, "shown/exercism-rust-half");
    let is_secret = |text: &[u8]| String::from_utf8_lossy(text).contains("secret");
    let secret = task.iter().filter(|(_, file)| is_secret(file.content())).map(|(path, _)| path.as_str());
    assert_eq!(Vec::from_iter(secret), ["reference/src/lib.rs"]);
    mentions(&desk.read("shown/exercism-rust-half/workspace/Cargo.toml"), &["itoa", "odd"]);
    assert_eq!(desk.read("shown/exercism-rust-half/workspace/tests/half.rs"), RUST_TESTS);
    assert_eq!(Manifest::in_folder(&task).unwrap().sandbox.setup[0], "cargo fetch");
}

#[tokio::test]
async fn a_windows_checkout_reads_the_same_and_a_bad_exercise_is_named() {
    let desk = Desk::alone();
    lay(&desk, "clean", str::to_owned);
    desk.text("", "import exercism clean --out a", 0).await;
    lay(&desk, "saved", |text| format!("\u{feff}{text}").replace('\n', "\r\n"));
    desk.write("saved/bare/notes.txt", "");
    desk.write("saved/gopher/.meta/config.json", PYTHON_CONFIG.replace(".py", ".go"));
    desk.write("saved/lost/.meta/config.json", format!("\n\n{PYTHON_CONFIG}\n\n"));
    let report = desk.text("", "import exercism saved --out b", 2).await;
    mentions(
        &report,
        &["saved/bare", "config.json is missing", "saved/gopher", "only Python and Rust", "names tidy.py"],
    );
    assert_eq!(written(&desk, "a"), written(&desk, "b"));
    mentions(&desk.text("", "import exercism saved/bare --out c", 2).await, &["holds no exercise"]);
}
