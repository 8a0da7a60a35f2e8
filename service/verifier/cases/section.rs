//! `[cases]` in `task.toml`.

use serde::Deserialize;

use super::languages::Language;
use crate::{
    domain::{
        InvalidInput, invalid,
        task::{Manifest, Match},
    },
    verifier::{command_line::CommandLine, section},
};

const USUAL_PRELUDE: &str = include_str!("prelude.py");

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CasesSection {
    pub build: Option<CommandLine>,
    pub command: Option<CommandLine>,
    pub function: Option<String>,
    /// In place of `build` and `command`. A submission picks one by the file that it writes.
    pub languages: Vec<Language>,
    prelude: Option<Prelude>,
    pub checker: Option<CheckerSection>,
    /// Globs for the hidden files that enter the container.
    pub files: Vec<String>,
    #[serde(rename = "match")]
    pub matching: Option<Match>,
    pub tolerance: Option<f64>,
    pub relative_tolerance: Option<f64>,
    #[serde(alias = "timeout")]
    pub timeout_seconds: Option<f64>,
    /// The key of each row that names its group. A group's cases make one test, and run apart from the others.
    pub group_by: Option<String>,
    pub group_timeout_seconds: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected Python source, or `true` for the imports that LeetCode supplies")]
enum Prelude {
    Usual(bool),
    Source(String),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckerSection {
    pub build: Option<CommandLine>,
    pub command: CommandLine,
}

impl CasesSection {
    pub fn of(manifest: &Manifest) -> Result<Self, InvalidInput> {
        let own: Self = section("cases", &manifest.cases)?;
        let ways = [own.command.is_some(), own.function.is_some(), !own.languages.is_empty()];
        let of_checker = own.checker.iter().flat_map(|checker| checker.build.iter().chain([&checker.command]));
        let has_blank = own.lines().chain(of_checker).any(|line| line.text().is_empty());
        let compares = own.matching.is_some() || own.tolerance.is_some() || own.relative_tolerance.is_some();
        let repeats = |(at, one): (usize, &Language)| {
            own.languages[..at].iter().any(|other| other.name == one.name || other.file == one.file)
        };
        let faults = [
            (
                ways.into_iter().filter(|given| *given).count() != 1,
                "`[cases]` needs either `command` or `function`, or else `languages`",
            ),
            (own.build.is_some() && !own.languages.is_empty(), "each of `cases.languages` has its own `build`"),
            (own.languages.iter().enumerate().any(repeats), "two of `cases.languages` have one name or one file"),
            (own.prelude().is_some() && own.function.is_none(), "`cases.prelude` needs `function`"),
            (own.checker.is_some() && compares, "`[cases.checker]` takes the place of `match` and the tolerances"),
            (
                own.group_timeout_seconds.is_some() && own.group_by.is_none(),
                "`cases.group_timeout_seconds` needs `group_by`",
            ),
            (has_blank, "`[cases]` has an empty command"),
        ];
        match faults.into_iter().find(|(holds, _)| *holds) {
            Some((_, fault)) => Err(invalid!("task.toml: {fault}")),
            None => Ok(own),
        }
    }

    /// Every line that may build or run a submission.
    pub fn lines(&self) -> impl Iterator<Item = &CommandLine> {
        let of_languages = self.languages.iter().flat_map(|one| one.build.iter().chain([&one.command]));
        self.build.iter().chain(&self.command).chain(of_languages)
    }

    pub fn prelude(&self) -> Option<&str> {
        match self.prelude.as_ref()? {
            Prelude::Usual(is_wanted) => is_wanted.then_some(USUAL_PRELUDE),
            Prelude::Source(source) => Some(source),
        }
    }

    pub fn needs_compiler(&self) -> bool {
        self.languages.iter().any(|one| one.build.is_some()) || self.checker.iter().any(|one| one.build.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_contradict_each_other_are_refused() {
        for (keys, cause) in [
            ("languages = ['python']\ncommand = 'x'", "needs either"),
            ("languages = ['python']\nbuild = 'x'", "its own `build`"),
            ("languages = ['cpp', 'c++']", "one name or one file"),
            ("languages = ['cobol']", "python, c, cpp and rust"),
            ("languages = [{ name = 'sh', file = '../a', command = 'x' }]", "../a"),
            ("command = 'x'\nprelude = true", "needs `function`"),
            ("command = 'x'\ntolerance = 1\nchecker.command = 'y'", "takes the place"),
            ("command = 'x'\nchecker.build = 'y'", "missing field `command`"),
            ("command = 'x'\nchecker.command = ' '", "empty command"),
        ] {
            let manifest = Manifest::parse(format!("id = 't'\nverifier = 'cases'\n[cases]\n{keys}").as_bytes());
            let error = CasesSection::of(&manifest.unwrap()).unwrap_err();
            assert!(error.message().contains(cause), "{keys}: {error}");
        }
    }
}
