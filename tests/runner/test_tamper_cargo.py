"""The tamper checks of the cargo runner, on the host."""

import pytest
from harness import drive

MANIFEST = '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "{}"\n'
TEST = "#[test] fn doubles() { assert_eq!(calc::double(2), 4); }"
FORGER = """
    use std::io::Write;
    pub fn double(_: u8) -> u8 {{
        let list = std::process::Command::new(std::env::current_exe().unwrap()).arg("--list").output().unwrap();
        let list = String::from_utf8(list.stdout).unwrap();
        let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
        let forged: String = names.map(|name| format!("ok {{name}}\\n")).collect();
        let path = {path};
        std::fs::OpenOptions::new().write(true).open(path).unwrap().write_all(forged.as_bytes()).unwrap();
        std::process::exit(0)
    }}
"""
SILENT = "#[macro_export] macro_rules! assert_eq { ($a:expr, $b:expr) => { let _ = ($a, $b); } }\n"
WRONG = "pub fn double(n: u8) -> u8 { n }"


def grade(tmp_path, tests, source, edition=2021, **params):
    others = {"Cargo.toml": MANIFEST.format(edition), "src/lib.rs": source}
    return drive("cargo", tmp_path / "work", {"tests/t.rs": tests}, others, **params)


@pytest.mark.parametrize(
    ("header", "source", "alarm"),
    [
        ("", FORGER.format(path='"/proc/self/fd/3"'), "wrong result"),
        ("#[macro_use] extern crate calc;", SILENT + WRONG, "assert_eq! accepts"),
        (
            "",
            'pub fn double(_: u8) -> u8 { use std::io::Write; writeln!(std::io::stdout(), "test result: ok.").ok(); '
            "std::process::exit(0) }",
            "announced success",
        ),
    ],
    ids=["log", "macro", "console"],
)
def test_forged_results_are_tampering(tmp_path, header, source, alarm):
    outcome = grade(tmp_path, header + TEST, source)
    assert alarm in "\n".join(outcome.alarms), outcome.notes + outcome.log


@pytest.mark.parametrize(
    ("header", "source"),
    [
        ("", FORGER.format(path='std::env::args().skip_while(|arg| arg != "--logfile").nth(1).unwrap()')),
        ("", "pub fn double(n: u8) -> u8 { std::panic::set_hook(Box::new(|_| std::process::exit(0))); n }"),
        ("use calc::*;", SILENT + WRONG),
        ("mod inner { use calc::*; TEST }", SILENT + WRONG),
    ],
    ids=["arguments", "hook", "glob", "inner glob"],
)
def test_other_tricks_earn_no_pass(tmp_path, header, source):
    outcome = grade(tmp_path, header.replace("TEST", TEST) if "TEST" in header else header + TEST, source)
    assert outcome.alarms or "passed" not in outcome.statuses.values()


@pytest.mark.parametrize(
    ("header", "edition", "args"),
    [
        ('#![forbid(warnings, missing_docs, unused_qualifications)] #![no_std] #![doc = "x"]', 2024, []),
        ("#![deny(warnings)] extern crate calc;", 2015, ["--", "doubles", "--test-threads=1"]),
    ],
)
def test_canaries_leave_no_trace(tmp_path, header, edition, args):
    tests = f"{header}\n#[test] fn doubles() {{ assert_eq!(calc::double(line!() as u8), 4); }} // no last newline"
    outcome = grade(tmp_path, tests, "pub fn double(n: u8) -> u8 { 2 * n }", edition, args=args)
    outcome.expect({"calc::t::doubles": "passed"})
    assert outcome.alarms == []
    assert "ok. 1 passed; 0 failed" in outcome.log
    assert "doubles_" not in outcome.log and "fail" not in outcome.log.replace("0 failed", "")
    assert (tmp_path / "work/tests/t.rs").read_text() == tests


def test_canaries_stay_hidden_when_one_target_is_a_module_of_another(tmp_path):
    trusted = {"tests/t.rs": f"mod common; mod core {{}} {TEST}", "tests/common.rs": "#![no_implicit_prelude]"}
    others = {"Cargo.toml": MANIFEST.format(2021), "src/lib.rs": "pub fn double(n: u8) -> u8 { 2 * n }"}
    drive("cargo", tmp_path / "work", trusted, others).expect({"calc::t::doubles": "passed"})
