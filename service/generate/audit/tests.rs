//! The checks of an audit that read a task and run nothing.

use crate::{
    domain::{
        Tree,
        task::{
            Task,
            audit::{AuditFinding, AuditOptions},
        },
        verdict::{Results, Status, TestResult},
    },
    generate::audit::{candidates, give_aways, key_leaks, leaks, tests_without_assertions},
};
use serde_json::json;

const BUG: &str = "def widen(low, high):\n    span = high - low\n    return (low - span, high)\n";
const FIX: &str = "def widen(low, high):\n    span = high - low\n    return (low - span, high + span)\n";
const TESTS: &str = "from ranges import widen\n\ndef test_a():\n    assert widen(1, 2) == (0, 3)\n\n\
                     def test_b():\n    assert widen(0, 0) == (0, 0)\n";

/// A task with two modules and these further files, and its reference.
fn task(more: &[(&str, &str)]) -> (Task, Tree) {
    let mut folder = Tree::of(&[
        ("task.toml", "id = 't'\nverifier = 'pytest'"),
        ("workspace/ranges.py", BUG),
        ("workspace/other.py", "def f(n):\n    return n + 1\n"),
        ("reference/ranges.py", FIX),
        ("hidden/test_ranges.py", TESTS),
    ]);
    folder.overlay(&Tree::of(more));
    let task = Task::from_folder(&folder).unwrap();
    let mut reference = task.workspace.clone();
    reference.overlay(&folder.subtree("reference"));
    (task, reference)
}

fn places(findings: Vec<AuditFinding>) -> Vec<String> {
    findings.into_iter().map(|finding| finding.place).collect()
}

fn is_reported(file: &str, source: &str) -> bool {
    let (task, _) = task(&[(&format!("hidden/{file}"), source)]);
    !tests_without_assertions(&task, &[(file, vec!["x::test_it[a::b]"])].into()).is_empty()
}

#[test]
fn a_python_test_is_reported_only_if_no_assertion_can_fail_it() {
    let source =
        |body: &str| format!("def inner(x):\n    assert x\ndef outer(x):\n    inner(x)\ndef test_it():\n    {body}\n");
    for body in [
        "f(1) == 2",
        "assert True",
        "assert (f(1) == 2, 'why')",
        "assert (f(1) or True)",
        "assert x == x",
        "assert 1 + 1 == 2",
        "assert len(f(1)) >= 0",
        "self.assertEqual(x, x)",
        "return\n    assert f(1)",
        "try:\n        assert f(1)\n    except Exception as e:\n        print(e)",
    ] {
        assert!(is_reported("t.py", &source(body)), "{body}");
    }
    for body in [
        "assert f(1), 'why'",
        "assert f(1) and True",
        "assert V(1) == V(1)",
        "outer(f(1))",
        "self.assertEqual(f(1), 2)",
        "with pytest.raises(E):\n        f(1)",
        "if x:\n        return\n    assert f(1)",
        "try:\n        assert f(1)\n    except KeyError:\n        pass",
        "try:\n        f(1)\n    except Exception:\n        pass\n    else:\n        assert False",
    ] {
        assert!(!is_reported("t.py", &source(body)), "{body}");
    }
}

#[test]
fn a_rust_test_is_reported_only_if_no_assertion_can_fail_it() {
    let source = |body: &str| format!("fn helper(x: u8) {{ assert!(x > 1); }}\n#[test]\nfn test_it() {{ {body} }}\n");
    for body in ["f(1);", "println!(\"{}\", f(1));", "assert!(true);", "assert_eq!(x, x);", "return; assert!(f(1));"] {
        assert!(is_reported("t.rs", &source(body)), "{body}");
    }
    for body in
        ["assert_eq!(f(1, 1), 1);", "assert_eq!([1, 1], f());", "f(1).unwrap();", "helper(f(1));", "own!(f(1));"]
    {
        assert!(!is_reported("t.rs", &source(body)), "{body}");
    }
    assert!(!is_reported("t.rs", "#[test]\n#[should_panic]\nfn test_it() { f(0); }\n"));
}

#[test]
fn a_leak_is_found_however_it_was_pasted() {
    let found = |path: &str, text: &str| {
        let (task, reference) = task(&[(path, text)]);
        places(leaks(&task, &reference, &["test_ranges.py"].into()))
    };
    for (path, text) in [
        ("workspace/test_ranges.py", TESTS),
        ("workspace/notes/old.txt", &format!("\u{feff}{}", TESTS.replace('\n', "\r\n"))),
        ("workspace/backup.py", FIX),
        ("workspace/fix.patch", "+    return (low - span, high + span)\n"),
        ("workspace/ranges.py", &format!("{BUG}    # return (low-span, high+span)\n")),
        ("prompt.md", "Try `return (low - span, high + span)` there."),
        ("prompt.md", "```\nassert widen(1, 2) == (0, 3)\n```"),
    ] {
        assert_eq!(found(path, text), [path], "{text}");
    }
    for (path, text) in [
        ("workspace/backup.py", BUG),
        ("workspace/test_ranges.py", "def test_a():\n    assert widen(1, 2) == (0, 3)\n"),
        ("workspace/like.py", "def g(low, high, span):\n    return (low - span, high + span)\n"),
        ("prompt.md", "Mend `def widen(low, high):` so that `widen(1, 2)` is `(0, 3)`."),
    ] {
        assert_eq!(found(path, text), [""; 0], "{text}");
    }
}

#[test]
fn a_value_leaks_only_beside_its_item() {
    let found =
        |path: &str, text: &str| places(key_leaks(&task(&[(path, text)]).0, &json!({"moons": 2, "city": "Oslo"})));
    assert_eq!(found("workspace/a.json", r#"{"city": "Oslo", "moons": 2}"#), ["workspace/a.json"]);
    assert_eq!(found("workspace/a.txt", "Oslo is a city. Mars has 2 moons."), [""; 0]);
    assert_eq!(found("prompt.md", r#"Answer as in {"moons": 2.5, "city": "Rome"}"#), [""; 0]);
}

#[test]
fn a_name_gives_the_place_away_only_if_agents_see_it_and_the_prompt_keeps_it_back() {
    let id = "test_ranges.py::test_a";
    let mut results = Results::default();
    results.record(id.to_owned(), TestResult { files: vec!["test_ranges.py".to_owned()], ..Status::Passed.into() });
    let count = |more: &[(&str, &str)]| {
        let (task, reference) = task(more);
        give_aways(&task, &reference, &[id], &results).len()
    };
    let named = ("prompt.md", "Make test_ranges.py::test_a pass.");
    assert_eq!(count(&[]), 0);
    assert_eq!(count(&[named]), 1);
    assert_eq!(count(&[("task.toml", "id = 't'\nverifier = 'pytest'\nfeedback = 'tests'")]), 1);
    assert_eq!(count(&[("task.toml", "id = 'mend-widen'\nverifier = 'pytest'")]), 1);
    assert_eq!(count(&[("workspace/ranges.py", &format!("{BUG}# BUG: here\n"))]), 1);
    assert_eq!(count(&[("prompt.md", "Mend ranges.py, for test_ranges.py::test_a.")]), 0);
    let private = [named, ("reference/ranges.py", BUG), ("workspace/_ranges.py", BUG), ("reference/_ranges.py", FIX)];
    assert_eq!(count(&private), 0);
}

#[test]
fn the_seed_alone_chooses_the_mutants() {
    let (task, reference) = task(&[]);
    let chosen = |seed, everywhere| {
        let (possible, chosen) =
            candidates(&task, &reference, AuditOptions { mutants: 2, repeats: 1, seed, everywhere });
        (possible, chosen.iter().map(|one| one.survived(&reference).diff).collect::<Vec<_>>())
    };
    assert_eq!([chosen(0, false).0, chosen(0, true).0, chosen(0, true).1.len()], [3, 5, 2]);
    assert!((0..8).all(|seed| chosen(seed, true) == chosen(seed, true)));
    assert!((1..8).any(|seed| chosen(seed, true) != chosen(0, true)));
}
