//! What is run, and whether an agent could change it.

use serde::Serialize;

use super::section::{CommandSection, ResultSource};
use crate::{
    domain::{
        Globs, TreePath, is_test_file,
        run::{Job, Runner},
        task::{Task, proof::Findings},
        text::some_of,
    },
    verifier::Plan,
};

/// Programs that run the script named after them.
const INTERPRETERS: &[&str] =
    &["sh", "bash", "dash", "zsh", "source", ".", "python", "node", "ruby", "perl", "php", "lua", "Rscript"];
/// Programs that run a script which their command line does not name.
const IMPLIED: &[(&str, &str)] = &[
    ("make", "Makefile"),
    ("make", "makefile"),
    ("just", "justfile"),
    ("rake", "Rakefile"),
    ("npm", "package.json"),
    ("pnpm", "package.json"),
    ("yarn", "package.json"),
    ("mvn", "pom.xml"),
    ("gradle", "build.gradle"),
    ("gradle", "build.gradle.kts"),
];

/// `command/run.py` is the other end.
#[derive(Serialize)]
struct Params {
    argv: Vec<String>,
    file: Option<String>,
}

pub fn job(plan: &Plan) -> Option<Job> {
    let (run, source) = CommandSection::of(&plan.task.manifest).ok()?;
    let mut tree = plan.tree(&super::Command);
    // The runner's exit status covers every test that it finds, so it must find only the task's.
    if matches!(source, ResultSource::Junit { .. }) && !plan.calibration.answer_has_tests {
        let is_own = |path: &TreePath| is_test_file(path) && plan.task.is_editable(path);
        tree.retain(|path| !is_own(path));
        let mut sealed = plan.task.without_hidden(plan.task.workspace.clone());
        sealed.retain(is_own);
        tree.overlay(&sealed);
    }
    Some(plan.job(Runner::Command, tree, &Params { argv: run.argv(&[]), file: result_file(source) }))
}

fn result_file(source: ResultSource) -> Option<String> {
    match source {
        ResultSource::Exit => None,
        ResultSource::Junit { file } | ResultSource::Reward { file, .. } => Some(file),
    }
}

/// What can be said of a task before anything runs.
pub fn validate(task: &Task) -> Findings {
    let (mut findings, workdir) = (Findings::default(), task.manifest.sandbox.workdir());
    let (run, source) = match CommandSection::of(&task.manifest) {
        Ok(section) => section,
        Err(problem) => return Findings { problems: vec![problem.into()], ..findings },
    };
    let (line, words) = (run.text(), run.words(workdir));
    let is_editable = |name: &&str| {
        let is_writable = TreePath::new(name).is_ok_and(|path| task.is_editable(&path));
        task.workspace.contains(name) && is_writable
    };
    let editable = some_of(scripts(&line, &words).into_iter().filter(is_editable));
    if !editable.is_empty() {
        // In a longer line, the script may be the submitted program, with the rest of the line checking it.
        let is_sole_judge =
            !line.contains(['|', ';', '&', '\n', '(', '`']) && !words.iter().any(|word| task.trusted.contains(&**word));
        let what = format!("`command.run` runs {editable}, which an agent can edit");
        if is_sole_judge {
            findings.problems.push(format!("{what}: move it to hidden/, or list it under `protected`"));
        } else {
            findings.notes.push(format!("{what}; unless that is the work being graded, list it under `protected`"));
        }
    }
    let pattern = result_file(source).and_then(|file| Some(file.strip_prefix(workdir)?.strip_prefix('/')?.to_owned()));
    if let Ok(globs) = Globs::paths(pattern.as_slice()) {
        let lost = some_of(task.trusted.iter().filter(|path| globs.matches(path.as_str())));
        let note = format!("these files are at the result's place, and are removed before each run: {lost}");
        findings.notes.extend((!lost.is_empty()).then_some(note));
    }
    findings
}

/// The words that are run as programs or scripts, as far as can be told without a shell.
fn scripts<'a>(line: &str, words: &'a [String]) -> Vec<&'a str> {
    let is_setting = |word: &str| word.starts_with('-') || word.contains('=') || matches!(word, "env" | "exec");
    let (mut found, mut is_next) = (Vec::new(), true);
    for word in words.iter().filter(|word| !is_setting(word)) {
        let starts_a_command = |(at, _): (usize, &str)| {
            line[..at].trim_end_matches("./").trim_end_matches(' ').ends_with(['|', ';', '&', '\n', '('])
        };
        if is_next || line.match_indices(word.as_str()).any(starts_a_command) {
            found.push(word.as_str());
        }
        found.extend(IMPLIED.iter().filter(|(program, _)| program == word).map(|(_, script)| script));
        let program = word.rsplit('/').next().unwrap_or(word);
        let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        is_next = INTERPRETERS.contains(&program) || INTERPRETERS.contains(&unversioned);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Tree;

    #[test]
    fn a_script_that_an_agent_can_edit_is_refused_or_pointed_out() {
        for (run, problems, notes) in [
            ("python3 -u check.py main.py", 0, 0),
            ("./check.py ./main.py", 0, 0),
            ("A=1 /bin/bash -e ./run.sh", 1, 0),
            ("/workspace/run.sh", 1, 0),
            ("make test", 1, 0),
            ("sh run.sh check.py", 0, 1),
            ("cd . && ./run.sh", 0, 1),
            ("python main.py | grep -qx 42", 0, 1),
        ] {
            let folder = Tree::of(&[
                ("task.toml", &format!("id = 't'\nverifier = 'command'\ncommand.run = '{run}'")),
                ("hidden/check.py", ""),
                ("reference/main.py", ""),
                ("workspace/main.py", ""),
                ("workspace/Makefile", ""),
                ("workspace/run.sh", ""),
            ]);
            let findings = validate(&Task::from_folder(&folder).unwrap());
            assert_eq!((findings.problems.len(), findings.notes.len()), (problems, notes), "{run}");
        }
    }
}
