//! `cases.languages`: the ways in which one task's program may be written.

use serde::Deserialize;

use crate::{
    domain::{
        InvalidInput, Tree, TreePath, invalid,
        submission::Rejection,
        text::{clip, some_of},
    },
    verifier::command_line::CommandLine,
};

/// Contest judges give a program far more stack than Linux's 8 MiB, and its authors count on that.
const COMPILED: &str = "ulimit -s 262144; exec ./solution";
/// Each with its other names, its file, its build and its command.
const BUILT_IN: [(&[&str], &str, Option<&str>, &str); 4] = [
    (&["python", "python3"], "solution.py", None, "ulimit -s 262144; exec python3 -X int_max_str_digits=0 solution.py"),
    (&["c"], "solution.c", Some("gcc -std=gnu17 -O2 -DONLINE_JUDGE -o solution solution.c -lm"), COMPILED),
    (&["cpp", "c++"], "solution.cpp", Some("g++ -std=gnu++20 -O2 -DONLINE_JUDGE -o solution solution.cpp"), COMPILED),
    (&["rust"], "solution.rs", Some("rustc --edition 2021 -O -o solution solution.rs"), COMPILED),
];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Spelled")]
pub struct Language {
    pub name: String,
    pub file: TreePath,
    pub build: Option<CommandLine>,
    pub command: CommandLine,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a language's name, or a table with `name`, `file`, `command` and perhaps `build`"
)]
enum Spelled {
    Name(String),
    Table { name: String, file: String, build: Option<CommandLine>, command: CommandLine },
}

impl TryFrom<Spelled> for Language {
    type Error = InvalidInput;

    fn try_from(spelled: Spelled) -> Result<Self, InvalidInput> {
        match spelled {
            Spelled::Name(name) => Self::built_in(&name),
            Spelled::Table { name, file, build, command } => {
                Ok(Self { name, file: TreePath::new(&file)?, build, command })
            }
        }
    }
}

impl Language {
    pub fn built_in(name: &str) -> Result<Self, InvalidInput> {
        let found = BUILT_IN.into_iter().find(|(names, ..)| names.contains(&name.to_lowercase().as_str()));
        let (names, file, build, command) = found.ok_or_else(|| {
            invalid!("{:?} is not a built-in language; those are python, c, cpp and rust", clip(name, 50))
        })?;
        let line = |text: &str| CommandLine::Shell(text.to_owned());
        let (name, file) = (names[0].to_owned(), TreePath::new(file)?);
        Ok(Self { name, file, build: build.map(line), command: line(command) })
    }
}

/// The language whose file a submission wrote, or else the only one that has a file.
pub fn choose<'a>(languages: &'a [Language], workspace: &Tree, submitted: &Tree) -> Result<&'a Language, Rejection> {
    let file = |one: &Language| submitted.get(one.file.as_str()).filter(|file| !file.content().trim_ascii().is_empty());
    let present = languages.iter().filter(|one| file(one).is_some());
    let (written, untouched): (Vec<_>, Vec<_>) = present.partition(|one| file(one) != workspace.get(one.file.as_str()));
    match (&written[..], &untouched[..]) {
        ([only], _) | ([], [only]) => Ok(only),
        ([], _) => Err(Rejection::invalid(format!("write one of {}", some_of(languages.iter().map(|one| &one.file))))),
        _ => Err(Rejection::invalid(format!("keep only one of {}", some_of(written.iter().map(|one| &one.file))))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_that_was_written_picks_the_language() {
        let languages = ["python", "C++", "rust"].map(|name| Language::built_in(name).unwrap());
        let (py, cpp) = (("solution.py", "start"), ("solution.cpp", "start"));
        for (workspace, submitted, expected) in [
            (&[py, cpp][..], &[py, ("solution.cpp", "mine")][..], "cpp"),
            (&[py], &[("solution.py", "\n"), ("solution.rs", "mine")], "rust"),
            (&[py], &[py, ("helper.py", "mine")], "python"),
            (&[py, cpp], &[py, cpp], "write one of solution.py, solution.cpp, solution.rs"),
            (&[], &[py, cpp], "keep only one of solution.py, solution.cpp"),
        ] {
            let found = choose(&languages, &Tree::of(workspace), &Tree::of(submitted));
            assert_eq!(found.map_or_else(|why| why.message, |one| one.name.clone()), expected);
        }
    }
}
