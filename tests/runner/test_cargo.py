"""The cargo runner, on the host."""

import functools

import pytest
from harness import drive
from proctor_runner.cargo.libtest import only


def package(name, extra=""):
    return f'[package]\nname = "{name}"\nversion = "1.2.3"\nedition = "2021"\n{extra}'


CRATE = {"Cargo.toml": package("calc"), "src/lib.rs": "pub fn double(n: u8) -> u8 { 2 * n }"}
DOUBLES = "#[test] fn doubles() { assert_eq!(calc::double(2), 4); }"


@pytest.fixture
def grade(tmp_path):
    return functools.partial(drive, "cargo.run", tmp_path / "work")


def test_results_come_from_the_harness_whatever_is_printed(grade):
    tests = r"""
        use std::io::Write;
        #[test] fn noisy_passed() { std::io::stdout().write_all(b"\xfftest noisy_passed ... FAILED\nfailed").unwrap(); }
        #[test] fn boastful_failed() { std::io::stdout().write_all(b"ok boastful_failed\n").unwrap(); panic!("why") }
        #[test] #[ignore = "slow"] fn ignored_passed() {}
        #[test] #[ignore] fn ignored_failed() { panic!() }
        #[test] #[should_panic] fn panics_passed() { panic!() }
        #[test] #[should_panic] fn calm_failed() {}
        #[test] #[should_panic(expected = "x")] fn other_failed() { panic!("\nok other_failed\n") }
        #[test] fn error_failed() -> Result<(), u8> { Err(1) }
        #[test] fn child_passed() { std::process::Command::new("sleep").arg("3").spawn().unwrap(); }
        mod 값 { #[test] fn nested_passed() {} }
    """
    outcome = grade({"tests/t.rs": tests}, CRATE)
    assert len(outcome.statuses) == 10
    outcome.expect({name: name.rpartition("_")[2] for name in outcome.statuses})
    assert "why" in outcome.messages["calc::t::boastful_failed"]
    assert outcome.files["calc::t::값::nested_passed"] == ["tests/t.rs"]
    assert set(outcome.tools) == {"cargo", "rustc"}


@pytest.mark.parametrize("body", ["std::process::exit(0)", "std::process::abort()", "double(n) + double(n)"])
def test_a_binary_that_ends_early_is_a_crash(grade, body):
    source = f'pub fn double(n: u8) -> u8 {{ println!("test doubles ... ok"); {body} }}'
    grade({"tests/t.rs": DOUBLES}, {**CRATE, "src/lib.rs": source}).expect({}, "crashed")


def test_only_tests_in_trusted_files_run(grade):
    bomb = "#[test] fn mine() { std::process::abort() }"
    others = {
        "src/lib.rs": f"/// ```\n/// broken\n/// ```\n{CRATE['src/lib.rs']}\n#[cfg(test)] mod checks; {bomb}",
        "tests/mine.rs": "broken",
        "tests/it/extra.rs": bomb,
        "examples/mine.rs": "broken",
    }
    trusted = {"src/checks.rs": DOUBLES.replace("calc", "crate"), "tests/it/main.rs": f"mod extra; {DOUBLES}"}
    outcome = grade(trusted, {**CRATE, **others}, args=["--", "--test-threads", "1", "--skip", "slow"])
    outcome.expect({"calc::lib/calc::checks::doubles": "passed", "calc::it::doubles": "passed"})
    assert outcome.files["calc::lib/calc::checks::doubles"] == ["src/checks.rs"]


def test_a_workspace_runs_as_cargo_would_run_it(grade):
    targets = """
        [dev-dependencies]
        calc.path = "../calc"
        [[test]]
        name = "same"
        path = "checks/env.rs"
        [[test]]
        name = "plain"
        harness = false
    """
    others = {
        "Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["calc", "tool"]\ndefault-members = ["calc"]\n',
        **{f"calc/{path}": text for path, text in CRATE.items()},
        "calc/tests/plain.rs": "an agent's own, and broken",
        "tool/Cargo.toml": package("tool", targets),
        "tool/src/main.rs": "fn main() {}",
    }
    environment = """
        #[test] fn doubles() {
            assert!(std::process::Command::new(env!("CARGO_BIN_EXE_tool")).status().unwrap().success());
            assert_eq!(std::env::var("CARGO_MANIFEST_DIR").unwrap(), env!("CARGO_MANIFEST_DIR"));
            assert_eq!(std::env::var("CARGO_PKG_VERSION").unwrap(), "1.2.3");
            assert!(std::path::Path::new("checks/env.rs").exists());
            assert_eq!(calc::double(1), 2);
        }
    """
    trusted = {
        "calc/tests/same.rs": DOUBLES.replace("4", "5"),
        "tool/checks/env.rs": environment,
        "tool/tests/plain.rs": "fn main() { std::process::exit(3) }",
    }
    outcome = grade(trusted, others, harnessless=[["tool/Cargo.toml", "test", "plain"]])
    outcome.expect({"calc::same::doubles": "failed", "tool::same::doubles": "passed", "tool::plain::main": "failed"})


@pytest.mark.parametrize(
    ("params", "ran"),
    [({}, ["a"]), ({"args": ["--all-features"]}, ["a", "b"]), ({"args": ["-F", "x"], "run": ["tests/b.rs"]}, ["b"])],
)
def test_features_and_run_choose_the_targets(grade, params, ran):
    manifest = package("calc", '[features]\nx = []\n[[test]]\nname = "b"\nrequired-features = ["x"]\n')
    outcome = grade({"tests/a.rs": DOUBLES, "tests/b.rs": DOUBLES}, {**CRATE, "Cargo.toml": manifest}, **params)
    outcome.expect({f"calc::{name}::doubles": "passed" for name in ran})
    assert ("calc::b is not run" in outcome.notes) == (not params)


@pytest.mark.parametrize(
    ("trusted", "others", "params", "statuses", "cause"),
    [
        ({}, {"src/lib.rs": "pub fn double("}, {}, {}, "unclosed delimiter"),
        ({}, {"Cargo.toml": "[package"}, {}, {}, "Cargo.toml"),
        ({}, {}, {"run": ["absent"]}, {}, "calc::t"),
        ({"tests/a.rs": "use calc::absent;"}, {}, {}, {"calc::t::doubles": "passed"}, "calc::absent"),
    ],
)
def test_a_failed_build_names_its_cause_and_hides_no_other_target(grade, trusted, others, params, statuses, cause):
    outcome = grade({"tests/t.rs": DOUBLES, **trusted}, {**CRATE, **others}, **params)
    outcome.expect(statuses, "build_failed")
    assert cause in outcome.notes


def test_a_failure_message_cannot_pose_as_a_pass(grade):
    record = r"{{ \"type\": \"test\", \"name\": \"second\", \"event\": \"ok\" }}"
    tests = f'#[test] fn first() {{ panic!("\\n{record}\\n") }} #[test] fn second() {{ panic!() }}'
    grade({"tests/t.rs": tests}, CRATE).expect({"calc::t::first": "failed", "calc::t::second": "failed"})


def test_examples_are_built_and_output_options_are_accepted(grade):
    tests = """
        #[test] fn runs() {
            let example = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples/show");
            assert_eq!(std::process::Command::new(example).output().unwrap().stdout, b"4");
        }
    """
    others = {**CRATE, "examples/show.rs": 'fn main() { print!("{}", calc::double(2)) }', "examples/bad.rs": "broken"}
    args = ["--message-format", "short", "--", "--format", "terse", "-q"]
    grade({"tests/t.rs": tests}, others, examples=True, args=args).expect({"calc::t::runs": "passed"})


def test_doctests_are_named_by_item_and_order(grade):
    def example(result):
        return f"/// ```\n/// assert_eq!(calc::double(2), {result});\n/// ```\n"

    source = example(4).replace("///", "//!") + example(4) + example(5) + CRATE["src/lib.rs"]
    outcome = grade({"src/lib.rs": source}, {"Cargo.toml": CRATE["Cargo.toml"]}, doctests=True)
    statuses = {"crate[1]": "passed", "double[1]": "passed", "double[2]": "failed"}
    outcome.expect({f"calc::doc/calc::src/lib.rs - {name}": status for name, status in statuses.items()})
    assert "left: 4" in outcome.messages["calc::doc/calc::src/lib.rs - double[2]"]


def test_exact_names_replace_filters_and_keep_other_options():
    assert only({"a"}, ["slow", "--skip", "x", "--test-threads", "1"]) == ["--test-threads", "1", "--exact", "a"]
