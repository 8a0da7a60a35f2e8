//! What enters the container: the submission, each case's input, and the hidden files that the task asks for.

use std::collections::HashMap;

use serde::Serialize;

use super::{
    languages,
    rows::{self, CASES_FILE, MAX_OUTPUT_BYTES},
    section::CasesSection,
};
use crate::{
    domain::{
        Globs, Tree, TreePath,
        run::{Job, Runner},
        submission::Rejection,
        task::{Task, proof::Findings},
        text::some_of,
        verdict::Reason,
    },
    verifier::{Plan, command_line::CommandLine},
};

/// `cases/run.py` is the other end.
#[derive(Serialize)]
struct Params<'a> {
    build: Option<Vec<String>>,
    function: Option<(String, String)>,
    prelude: Option<&'a str>,
    cases: Vec<Input<'a>>,
    /// Whether the cases after a slow one are still run.
    outlasts_timeouts: bool,
    output_limit: usize,
    group_seconds: Option<f64>,
}

#[derive(Serialize)]
struct Input<'a> {
    argv: Option<Vec<String>>,
    input: &'a str,
    seconds: Option<f64>,
    /// A number, since a group's name may say what is expected.
    group: Option<usize>,
}

/// How a submission is built and run. A function has no command.
pub struct Program<'a> {
    build: Option<&'a CommandLine>,
    command: Option<&'a CommandLine>,
}

impl<'a> Program<'a> {
    /// The error says why there is nothing to run.
    pub fn of(task: &Task, section: &'a CasesSection, submitted: &Tree) -> Result<Self, Rejection> {
        if !section.languages.is_empty() {
            let language = languages::choose(&section.languages, &task.workspace, submitted)?;
            return Ok(Self { build: language.build.as_ref(), command: Some(&language.command) });
        }
        // Sealing thousands of imported problems would otherwise start a container for each, only to learn this.
        if submitted.is_empty()
            && section.build.is_none()
            && function(task, section).is_some_and(|(place, _)| place.ends_with(".py") && !task.hidden.contains(&place))
        {
            return Err(Rejection { reason: Reason::BuildFailed, message: "there is no file to import".to_owned() });
        }
        Ok(Self { build: section.build.as_ref(), command: section.command.as_ref() })
    }
}

pub fn job(plan: &Plan) -> Option<Job> {
    let task = plan.task;
    // Sealing has read the rows. If they could not be read now, no case would run and none would pass.
    let (section, cases) = &rows::of(task).unwrap_or_default();
    let program = Program::of(task, section, plan.submitted).ok()?;
    let mut groups = HashMap::new();
    let mut number = |name| {
        let next = groups.len();
        *groups.entry(name).or_insert(next)
    };
    let inputs = cases.iter().filter(|case| case.chosen).map(|case| Input {
        argv: program.command.map(|command| command.argv(&case.args)),
        input: &case.input,
        seconds: case.timeout_seconds,
        group: case.group.as_ref().map(&mut number),
    });
    let params = Params {
        build: program.build.map(|build| build.argv(&[])),
        function: function(task, section),
        prelude: section.prelude(),
        cases: inputs.collect(),
        outlasts_timeouts: task.manifest.gives_partial_credit() && section.group_by.is_none(),
        output_limit: MAX_OUTPUT_BYTES,
        group_seconds: section.group_timeout_seconds,
    };
    let (mut tree, mut entering, withheld) =
        (task.without_hidden(plan.submitted.clone()), task.hidden.clone(), withheld(task, section));
    entering.retain(|path| withheld.binary_search(&path).is_err());
    tree.overlay(&entering);
    Some(plan.job(Runner::Cases, tree, &params))
}

/// What can be said of a task before anything runs.
pub fn validate(task: &Task) -> Findings {
    let mut findings = Findings::default();
    match rows::of(task) {
        Err(problem) => findings.problems.push(problem.into()),
        Ok((section, _)) => {
            findings.problems.extend(Globs::paths(&section.files).err().map(|cause| format!("`cases.files`: {cause}")));
            let locked = section.languages.iter().filter(|one| !task.is_editable(&one.file));
            findings.problems.extend(
                locked.map(|one| format!("`cases.languages` has {}, which a submission may not write", one.file)),
            );
            let withheld = withheld(task, &section);
            let others = task.hidden.paths().filter(|path| path.as_str() != CASES_FILE);
            let (out, inside): (Vec<_>, Vec<_>) = others.partition(|path| withheld.binary_search(path).is_ok());
            // With a checker, that is just where its files belong.
            let out = if section.checker.is_some() { Vec::new() } else { out };
            let notes = [
                ("these hidden files stay out of the container unless `cases.files` lists them", out),
                ("these hidden files enter the container, where a submission can read them", inside),
            ];
            let notes = notes.into_iter().filter(|(_, paths)| !paths.is_empty());
            findings.notes.extend(notes.map(|(what, paths)| format!("{what}: {}", some_of(paths))));
        }
    }
    findings
}

/// The module or file, and the name in it.
fn function(task: &Task, section: &CasesSection) -> Option<(String, String)> {
    let spelled = section.function.as_deref()?.trim();
    let usual = task.manifest.completion.as_ref().map_or("solution.py", |completion| &completion.file);
    let is_class = |place: &str| !place.contains('.') && place.starts_with(char::is_uppercase);
    let dotted = || spelled.rsplit_once('.').filter(|(place, _)| !is_class(place));
    let (place, name) = spelled.split_once(':').or_else(dotted).unwrap_or((usual, spelled));
    Some((place.trim_start_matches("./").to_owned(), name.trim_start_matches(':').to_owned()))
}

/// The hidden files, in order, that neither `files` nor the text of `build`, `command` or `function` names.
fn withheld<'a>(task: &'a Task, section: &CasesSection) -> Vec<&'a TreePath> {
    let mut named: Vec<_> = section.lines().flat_map(|line| line.words(task.manifest.sandbox.workdir())).collect();
    if let Some((place, _)) = function(task, section) {
        named.extend([format!("{}.py", place.replace('.', "/")), place]);
    }
    let listed = Globs::paths(&section.files).ok();
    let enters = |path: &str| named.iter().any(|name| name == path) || listed.iter().any(|globs| globs.matches(path));
    task.hidden.paths().filter(|path| path.as_str() == CASES_FILE || !enters(path.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{domain::task::Calibration, verifier::Purpose};

    fn job_for(section: &str) -> Job {
        let folder = Tree::of(&[
            ("task.toml", &format!("id = 't'\nverifier = 'cases'\nexclude = ['2']\n[cases]\n{section}")),
            ("reference/solution.py", ""),
            ("hidden/cases.jsonl", "{\"id\":\"secret\",\"input\":\"in\",\"output\":\"secret\"}\n{\"output\":\"\"}"),
            ("hidden/driver.py", ""),
            ("hidden/make_cases.py", ""),
        ]);
        let (task, calibration) = (&Task::from_folder(&folder).unwrap(), &Calibration::default());
        let (submitted, purpose) = (&Tree::of(&[("a", "")]), Purpose::Plain);
        job(&Plan { task, calibration, submitted, purpose, saves_memory: false, nonce: "n", log_limit: 1 }).unwrap()
    }

    #[test]
    fn only_inputs_and_the_hidden_files_asked_for_enter_the_container() {
        for (section, files) in [
            ("function = 'f'", "a"),
            ("function = 'f'\nchecker.command = 'python driver.py'", "a"),
            ("function = 'driver.f'", "a, driver.py"),
            ("command = 'python ./driver.py cases.jsonl'", "a, driver.py"),
            ("command = ['x']\nfiles = ['**']", "a, driver.py, make_cases.py"),
        ] {
            let Job { tree, params, .. } = job_for(section);
            let params = json!(params);
            assert_eq!(some_of(tree.paths()), files);
            assert_eq!(params["cases"].as_array().unwrap().len(), 1);
            assert!(!params.to_string().contains("secret"));
        }
    }

    #[test]
    fn a_function_is_found_in_each_spelling() {
        for (spelled, place, name) in [
            ("f", "solution.py", "f"),
            ("Solution.f", "solution.py", "Solution.f"),
            ("a.b.f", "a.b", "f"),
            ("a.b:C.f", "a.b", "C.f"),
            ("./src/a.py::f", "src/a.py", "f"),
        ] {
            assert_eq!(json!(job_for(&format!("function = '{spelled}'")).params)["function"], json!([place, name]));
        }
    }
}
