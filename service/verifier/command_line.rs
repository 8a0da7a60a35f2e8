//! A command in `task.toml`.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a shell line, or a list of a program and its arguments")]
pub enum CommandLine {
    Shell(String),
    Argv(Vec<String>),
}

impl CommandLine {
    /// The program and arguments that run this line with `extra` arguments, which no shell ever interprets.
    pub fn argv(&self, extra: &[String]) -> Vec<String> {
        let start = match self {
            Self::Argv(argv) => argv.clone(),
            Self::Shell(line) => {
                let places_them = ["$@", "$*", "$1", "${@", "${1"].iter().any(|mark| line.contains(mark));
                let line = if extra.is_empty() || places_them { line } else { &format!("{} \"$@\"", line.trim_end()) };
                ["/bin/sh", "-c", line, "sh"].map(str::to_owned).into()
            }
        };
        [&start, extra].concat()
    }

    pub fn text(&self) -> String {
        match self {
            Self::Shell(line) => line.trim().to_owned(),
            Self::Argv(argv) => argv.join(" ").trim().to_owned(),
        }
    }

    /// The words that could be paths, each relative to `workdir` if it is inside.
    pub fn words(&self, workdir: &str) -> Vec<String> {
        let (text, inside) = (self.text(), format!("{workdir}/"));
        let words =
            text.split(|c: char| c.is_whitespace() || ";&|<>()'\"`".contains(c)).filter(|word| !word.is_empty());
        words.map(|word| word.strip_prefix(&inside).unwrap_or(word).trim_start_matches("./").to_owned()).collect()
    }
}
