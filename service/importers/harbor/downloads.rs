//! Moving what `test.sh` downloads into setup, since a trial has no network.

use std::ops::Range;

use super::uv;
use crate::{
    domain::{
        InvalidInput, invalid,
        text::{clip, shell_word},
    },
    formats::shell::{self, Command, Word},
};

/// Programs that fetch with one of these subcommands, and whose work cannot be moved.
const FETCHERS: &[(&str, &[&str])] = &[
    ("uv", &["add", "sync", "install", "--with"]),
    ("npm", &["install", "i", "ci"]),
    ("pnpm", &["install", "i", "add"]),
    ("yarn", &["install", "add"]),
    ("conda", &["install", "create"]),
    ("gem", &["install"]),
    ("go", &["get"]),
];
/// Options of pip whose value, or whose meaning, is a place.
const LOCAL_OPTIONS: &[&str] = &["-e", "--editable", "-r", "--requirement", "-c", "--constraint", "-t", "--target"];

/// A script that needs no network, once `setup` has run.
#[derive(Debug)]
pub struct Offline {
    pub setup: Vec<String>,
    pub script: String,
}

pub fn moved_to_setup(text: &str) -> Result<Offline, InvalidInput> {
    let commands = shell::commands(text);
    let (mut setup, mut calls, mut edits) = (Vec::new(), Vec::new(), Vec::<(Range<usize>, String)>::new());
    let (mut uv_version, mut was_moved, mut is_activated) = (None, false, false);
    for (at, command) in commands.iter().enumerate() {
        let span = command.words[0].span.start..command.words[command.words.len() - 1].span.end;
        let refuse = |why: &str| {
            let line = 1 + text[..span.start].matches('\n').count();
            invalid!(
                "tests/test.sh, line {line}: `{}` needs the network, which a trial lacks, and cannot be moved to setup \
                 because {why}: do it in environment/Dockerfile, and remove it here",
                clip(&text[span.clone()].replace("\\\n", ""), 120)
            )
        };
        let called = program_and_arguments(command);
        let words: Vec<&str> = called.iter().map(|word| word.text.as_str()).collect();
        let (program, arguments) = (words.first().map_or("", |path| name(path)), words.get(1..).unwrap_or_default());
        let installer = arguments.iter().find_map(|word| uv::installer_version(word));
        let is_piped_on = commands.get(at + 1).is_some_and(|next| next.after == Some("|"));
        let follows_installer = command.after == Some("|") && was_moved && matches!(program, "sh" | "bash");
        let always_runs = !command.is_nested && command.after.is_none_or(|after| after == "&&" && was_moved);
        was_moved = true;
        if program == "uvx" {
            let call = uv::Call::read(&called[1..]).map_err(|why| refuse(why.message()))?;
            edits.push((called[0].span.start..call.end, call.replacement()));
            calls.push(call.setup());
            was_moved = false;
        } else if matches!(program, "curl" | "wget") && installer.is_some() && is_piped_on {
            uv_version = installer.map(str::to_owned);
        } else if follows_installer || (uv_version.is_some() && finds_uv(program, arguments)) {
            // These finish the installer's work.
        } else if let Some(operands) = installed(program, arguments) {
            let is_local = |word: &&str| {
                LOCAL_OPTIONS.contains(word) || word.contains('/') || !(word.starts_with('-') || uv::is_package(word))
            };
            if !always_runs {
                return Err(refuse("it does not always run"));
            } else if !command.words.iter().all(|word| word.is_literal) || operands.iter().any(is_local) {
                return Err(refuse("it names files, places or variables"));
            } else if is_activated && !matches!(program, "apt" | "apt-get" | "apk") {
                return Err(refuse("an earlier line may choose another Python"));
            }
            let settings = command.words.iter().take_while(|word| word.text.contains('=')).map(|word| &*word.text);
            let line: Vec<_> = settings.chain(words.iter().copied()).map(quoted).collect();
            setup.push(format!("env DEBIAN_FRONTEND=noninteractive {}", line.join(" ")));
        } else if fetches(program, arguments) || (program == "uv" && uv_version.is_some()) {
            return Err(refuse("only apt, apk, pip and uvx are moved"));
        } else {
            is_activated |= matches!(program, "source" | ".")
                || arguments.contains(&"activate")
                || command.words.iter().any(|word| word.text.starts_with("PATH="));
            was_moved = false;
        }
        edits.extend(was_moved.then(|| (span, ":".to_owned())));
    }
    if !calls.is_empty() {
        calls.sort();
        calls.dedup();
        setup.extend(uv::install(&uv_version.unwrap_or_default()).into_iter().chain(calls));
    }
    let mut script = text.to_owned();
    edits.into_iter().rev().for_each(|(span, new)| script.replace_range(span, &new));
    Ok(Offline { setup, script })
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "-_.=/".contains(letter));
    if is_plain { word.to_owned() } else { shell_word(word) }
}

/// The command without the settings and wrappers before its program.
fn program_and_arguments(command: &Command) -> &[Word] {
    let leads = |word: &&Word| {
        matches!(&*word.text, "sudo" | "env" | "exec" | "timeout")
            || word.text.contains('=')
            || word.text.starts_with(|letter: char| letter.is_ascii_digit() || letter == '-')
    };
    &command.words[command.words.iter().take_while(leads).count()..]
}

/// Whether this is the line that puts a newly installed uv on the path.
fn finds_uv(program: &str, arguments: &[&str]) -> bool {
    matches!((program, arguments), ("source" | ".", [file]) if file.ends_with("/.local/bin/env"))
}

/// The words after the subcommand, if this installs packages or updates their lists.
fn installed<'a>(program: &str, arguments: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let unversioned = program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let arguments = match (unversioned, arguments) {
        ("apt" | "apt-get" | "apk" | "pip", rest) | ("python", ["-m", "pip", rest @ ..]) => rest,
        _ => return None,
    };
    let at = arguments.iter().position(|word| !word.starts_with('-'))?;
    matches!(arguments[at], "install" | "update" | "add").then(|| &arguments[at + 1..])
}

fn fetches(program: &str, arguments: &[&str]) -> bool {
    // A host with no dot, or a loopback one, is a server that the tests start.
    let is_remote = |word: &&str| {
        let host = word.split_once("://").and_then(|(_, rest)| rest.split(['/', ':']).next()).unwrap_or_default();
        host.contains('.') && !host.starts_with("127.") && host != "0.0.0.0"
    };
    let is_subcommand = |(name, subcommands): &(&str, &[&str])| {
        *name == program && arguments.iter().take(2).any(|word| subcommands.contains(word))
    };
    FETCHERS.iter().any(is_subcommand)
        || (matches!(program, "curl" | "wget" | "git") && arguments.iter().any(is_remote))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installs_move_and_the_rest_stays_as_written() {
        let kept = "echo 'pip install x'\ncat <<E\napt-get update\nE\ncurl http://127.0.0.1:80/\n";
        let script =
            format!("apt-get update && sudo apt-get install -y jq >log\npython3 -m pip install 'a>=1'\n{kept}");
        let Offline { setup, script } = moved_to_setup(&script).unwrap();
        assert_eq!(script, format!(": && : >log\n:\n{kept}"));
        let moved = ["apt-get update", "apt-get install -y jq", "python3 -m pip install 'a>=1'"];
        assert_eq!(setup, moved.map(|line| format!("env DEBIAN_FRONTEND=noninteractive {line}")));
    }

    #[test]
    fn uvx_gets_its_versions_from_setup() {
        let script = "curl -LsSf https://astral.sh/uv/0.9.1/install.sh | sh\n. \"$HOME/.local/bin/env\"\n\
                      if timeout 9 uvx -p 3.12 \\\n -w 'a>1,<3,b[c,d]' --with=e==1 pytest@8 /tests/t.py; then x; fi";
        let Offline { setup, script } = moved_to_setup(script).unwrap();
        assert!(script.starts_with(": | :\n:\nif timeout 9 env PATH="), "{script}");
        assert!(script.ends_with("'pytest' /tests/t.py; then x; fi"), "{script}");
        assert!(setup[1].ends_with("uv==0.9.1") && setup[2].contains("--python '3.12'"), "{setup:?}");
        assert!(setup[2].ends_with(" 'a>1,<3' 'b[c,d]' 'e==1' 'pytest==8'"), "{setup:?}");
    }

    #[test]
    fn a_download_that_cannot_move_is_refused_by_its_line() {
        for (script, why) in [
            ("pip install -e .", "names files"),
            ("pip install -r /tests/requirements.txt", "names files"),
            ("pip install $EXTRA", "variables"),
            ("which jq || apt-get install jq", "not always"),
            ("if x; then pip install a; fi", "not always"),
            ("source v/bin/activate; pip install a", "another Python"),
            ("uvx --with . pytest", "not a package"),
            ("uvx --with-requirements r.txt pytest", "--with-requirements"),
            ("npm ci", "only apt"),
            ("wget https://example.com/data", "only apt"),
        ] {
            let problem = moved_to_setup(&format!("#!/bin/sh\n{script}")).unwrap_err().to_string();
            assert!(problem.contains("line 2") && problem.contains(why), "{problem}");
        }
    }
}
