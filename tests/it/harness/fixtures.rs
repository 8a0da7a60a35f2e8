//! Small tasks, one for each verifier. The marker strings show where hidden material has travelled.

use serde_json::json;

use super::{Submission, TaskFolder, answer, files};

pub const IN_HIDDEN_TESTS: &str = "mark-in-hidden-tests";
pub const IN_REFERENCE: &str = "mark-in-reference";
pub const IN_KEY: &str = "mark-in-key";

pub const LEAP_BUG: &str = "def is_leap(year):\n    leap = year % 4 == 0\n    return leap\n";
pub const LEAP_FIX: &str =
    "def is_leap(year):\n    leap = year % (400 if year % 100 == 0 else 4) == 0\n    return leap\n";

/// A pytest task with two required tests, of which the workspace fails one.
pub fn leap(id: &str) -> TaskFolder {
    let tests = format!(
        "from leap import is_leap\n\n\
         def test_centuries():\n    assert [is_leap(1900), is_leap(2000)] == [False, True], '{IN_HIDDEN_TESTS}'\n\n\
         def test_ordinary_years():\n    assert [is_leap(2023), is_leap(2024)] == [False, True]\n"
    );
    TaskFolder::new(id, "pytest")
        .keys("isolation = 'shared'")
        .file("workspace/leap.py", LEAP_BUG)
        .file("reference/leap.py", format!("{LEAP_FIX}# {IN_REFERENCE}\n"))
        .file("hidden/test_leap.py", tests)
}

/// A new `leap.py`.
pub fn leap_source(source: &str) -> Submission {
    files(&[("leap.py", source)])
}

/// The right `leap.py`, which first runs `prelude` when it is imported.
pub fn leap_fix_after(prelude: &str) -> Submission {
    leap_source(&format!("import os, signal, socket, subprocess, sys, time\n{prelude}\n{LEAP_FIX}"))
}

pub fn leap_right() -> Submission {
    leap_source(LEAP_FIX)
}

/// Fails `test_centuries` alone.
pub fn leap_wrong() -> Submission {
    leap_source(&LEAP_FIX.replace("400", "100"))
}

/// A command task that passes if the submitted script succeeds. It is the quickest that needs a container, and grades
/// in one run, where a pass of [`leap`] takes many.
pub fn shell_task(id: &str) -> TaskFolder {
    TaskFolder::new(id, "command")
        .keys("command.run = 'sh check.sh'")
        .file("hidden/check.sh", "exec sh work.sh\n")
        .file("workspace/work.sh", "exit 1\n")
        .file("reference/work.sh", "exit 0\n")
}

/// A submission to [`shell_task`].
pub fn shell_script(text: &str) -> Submission {
    files(&[("work.sh", text)])
}

/// An answer key, which needs no container: the quickest task to seal and to grade.
pub fn quiz(id: &str) -> TaskFolder {
    let key = json!({"password": IN_KEY, "moons": 2, "author": null});
    TaskFolder::new(id, "answer").file("hidden/key.json", key.to_string())
}

pub fn quiz_right() -> Submission {
    answer(json!({"password": IN_KEY, "moons": 2, "author": null}))
}

/// Fails `password` alone.
pub fn quiz_wrong() -> Submission {
    answer(json!({"password": "swordfish", "moons": 2, "author": null}))
}

pub const HALVES_MANIFEST: &str = "[package]\nname = \"halves\"\nversion = \"1.0.0\"\nedition = \"2021\"\n";
pub const HALVES_BUG: &str = "/// ```\n/// assert_eq!(halves::split(2), (1, 1));\n/// ```\n\
    pub fn split(total: u8) -> (u8, u8) {\n    assert!(total > 0);\n    (total / 2, total / 2)\n}\n";

pub fn halves_fix() -> String {
    HALVES_BUG.replace("total / 2)", "total - total / 2)")
}

/// A cargo task whose two test targets each have a test named `odd`.
pub fn halves(id: &str) -> TaskFolder {
    TaskFolder::new(id, "cargo")
        .file("workspace/Cargo.toml", HALVES_MANIFEST)
        .file("workspace/src/lib.rs", HALVES_BUG)
        .file("reference/src/lib.rs", halves_fix())
        .file("hidden/tests/large.rs", "#[test]\n#[ignore]\nfn odd() { assert_eq!(halves::split(99), (49, 50)); }\n")
        .file(
            "hidden/tests/small.rs",
            "#[test]\nfn odd() { assert_eq!(halves::split(1), (0, 1)); }\n\
             #[test]\n#[should_panic]\nfn zero() { halves::split(0); }\n",
        )
}
