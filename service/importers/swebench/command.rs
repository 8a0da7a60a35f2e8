//! How the harness runs a row's tests: by its `eval_script`, or else as it always has for that repository.

use std::collections::BTreeMap;

use super::instance::{Instance, NOT_PYTHON};
use crate::{
    domain::{InvalidInput, invalid},
    formats::shell::{self, Command},
};

const START: &str = ">>>>> Start Test Output";
const END: &str = ">>>>> End Test Output";
/// The repositories that have a runner of their own, each with its log parser and its command.
const OWN_RUNNERS: [(&str, &str, &str); 2] = [
    ("django/django", "django", "./tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1"),
    ("sympy/sympy", "sympy", "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning bin/test -C --verbose"),
];
/// The log parsers that read pytest's output, without their `parse_log_`.
const PYTEST_PARSERS: &str = "pytest pytest_options pytest_v2 astroid astropy flask marshmallow matplotlib pvlib \
                              pydicom pylint pyvista requests scikit seaborn sphinx sqlfluff xarray";
/// The script makes its locale as root, which a trial cannot. A trial's own is UTF-8 too.
const LOCALE: [&str; 3] = ["LANG", "LANGUAGE", "LC_ALL"];
pub(super) const SYMPY_SCRIPT: &str = "bin/test";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Runner {
    Pytest,
    Unittest,
    /// The project's own, by its path.
    Script(String),
}

#[derive(Debug, PartialEq)]
pub(super) struct TestCommand {
    pub runner: Runner,
    pub args: Vec<String>,
    /// Whether `args` say which tests to run. If not, the harness adds the files that `test_patch` changes.
    pub names_tests: bool,
    pub env: BTreeMap<String, String>,
    /// Whether the project is installed again once it is patched.
    pub reinstalls: bool,
}

impl Instance {
    pub(super) fn test_command(&self) -> Result<TestCommand, InvalidInput> {
        let script = self.eval_script.as_deref().unwrap_or_default().replace("\r\n", "\n");
        let commands = shell::commands(&script);
        let marker = |text| commands.iter().position(|command| command.words.iter().any(|word| word.text == text));
        let (before, rest) = commands.split_at(marker(START).unwrap_or(commands.len()));
        let between = &rest[..marker(END).map_or(0, |end| end.saturating_sub(before.len()))];
        let mut command = match between.iter().find_map(recognised) {
            Some(command) => command,
            None => self.usual_command()?,
        };
        let exports = before.iter().filter(|command| command.words[0].text == "export");
        let exported = exports.flat_map(|command| &command.words[1..]).filter(|word| word.is_literal);
        let mut env = BTreeMap::from_iter(exported.filter_map(|word| assignment(&word.text)));
        env.append(&mut command.env);
        env.retain(|name, _| !LOCALE.contains(&name.as_str()));
        let installs = |command: &Command| {
            let has = |wanted: &[&str]| command.words.iter().any(|word| wanted.contains(&word.text.as_str()));
            has(&["pip", "pip3", "setup.py"]) && has(&["install", "develop", "build_ext"])
        };
        Ok(TestCommand { env, reinstalls: script.is_empty() || before.iter().any(installs), ..command })
    }

    fn usual_command(&self) -> Result<TestCommand, InvalidInput> {
        let parser = self.log_parser.as_deref().filter(|name| !name.is_empty());
        let short = parser.map(|name| name.trim_start_matches("parse_log_"));
        let own =
            OWN_RUNNERS.iter().find(|(repo, its_parser, _)| short.map_or(*repo == self.repo, |it| it == *its_parser));
        let line = match (own, short) {
            (Some((.., line)), _) => line,
            (None, Some(short)) if !PYTEST_PARSERS.split(' ').any(|known| known == short) => {
                return Err(invalid!("its `log_parser` is {}; {NOT_PYTHON}", parser.unwrap_or_default()));
            }
            (None, None) if self.lists_unittest_ids() => "python -m unittest",
            (None, _) => "pytest",
        };
        let command = shell::commands(line).first().and_then(recognised).expect("a known runner");
        Ok(TestCommand { names_tests: false, ..command })
    }
}

fn recognised(command: &Command) -> Option<TestCommand> {
    if !command.words.iter().all(|word| word.is_literal) {
        return None;
    }
    let words = Vec::from_iter(command.words.iter().map(|word| word.text.as_str()));
    let env = Vec::from_iter(words.iter().map_while(|word| assignment(word)));
    let words = match &words[env.len()..] {
        [python, rest @ ..] if python.starts_with("python") => rest,
        all => all,
    };
    let (runner, args) = match words {
        ["pytest" | "py.test", args @ ..] | ["-m", "pytest", args @ ..] => (Runner::Pytest, args),
        ["-m", "unittest", args @ ..] => (Runner::Unittest, args),
        [script, args @ ..] => {
            let script = script.trim_start_matches("./");
            let is_known = script == SYMPY_SCRIPT || matches!(script.rsplit('/').next()?, "runtests.py" | "manage.py");
            (is_known.then(|| Runner::Script(script.to_owned()))?, args)
        }
        [] => return None,
    };
    let args = args.iter().map(|&arg| arg.to_owned()).collect();
    Some(TestCommand { runner, args, names_tests: true, env: env.into_iter().collect(), reinstalls: false })
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn command(fields: Value) -> Result<TestCommand, InvalidInput> {
        let mut row = json!({
            "instance_id": "a", "repo": "a/b", "base_commit": "", "problem_statement": "", "patch": "", "test_patch": "",
            "FAIL_TO_PASS": ["t.py::test_a"], "PASS_TO_PASS": [],
        });
        row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        serde_json::from_value::<Instance>(row).unwrap().test_command()
    }

    #[test]
    fn the_command_is_the_one_between_the_markers_and_never_text_of_the_patch() {
        let script = format!(
            "export LC_ALL=en_US.UTF-8 A=1 PATH=$PATH:/x\r\ngit apply - <<'EOF_1'\n: '{START}'\npytest it's\npip install .\n\
             EOF_1\n: '{START}'\nB='2 3' ./tests/runtests.py --parallel 1 app.tests\n: '{END}'\nexport C=4\n"
        );
        let expected = TestCommand {
            runner: Runner::Script("tests/runtests.py".into()),
            args: ["--parallel", "1", "app.tests"].map(String::from).into(),
            names_tests: true,
            env: [("A", "1"), ("B", "2 3")].map(|(name, value)| (name.into(), value.into())).into(),
            reinstalls: false,
        };
        assert_eq!(command(json!({"eval_script": script})), Ok(expected));
    }

    #[test]
    fn without_a_known_command_the_log_parser_decides_and_then_the_repository_and_the_ids() {
        let tox = format!("python -m pip install -e .[test]\n: '{START}'\ntox -epy39 -- t.py\n: '{END}'");
        for (fields, runner) in [
            (json!({"eval_script": tox, "log_parser": "parse_log_sphinx"}), Runner::Pytest),
            (json!({"log_parser": "parse_log_sympy"}), Runner::Script(SYMPY_SCRIPT.into())),
            (json!({"repo": "django/django"}), Runner::Script("tests/runtests.py".into())),
            (json!({"FAIL_TO_PASS": ["test_a (b.C)", "A description."]}), Runner::Unittest),
        ] {
            let found = command(fields).unwrap();
            assert_eq!((found.runner, found.names_tests, found.reinstalls), (runner, false, true));
        }
        assert!(command(json!({"log_parser": "parse_log_jest"})).unwrap_err().message().contains("parse_log_jest"));
    }
}
