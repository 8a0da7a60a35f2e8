//! What enters the container: the submission, each case's input, and the hidden files that the task asks for.

use std::collections::HashMap;

use serde::Serialize;

use super::{
    rows::{self, CASES_FILE, MAX_OUTPUT_BYTES},
    section::CasesSection,
};
use crate::{
    domain::{
        globs::Globs,
        run::{Job, Runner},
        task::{Task, proof::Findings},
        text::some_of,
        tree::TreePath,
    },
    verifier::Plan,
};

/// `cases/run.py` is the other end.
#[derive(Serialize)]
struct Params<'a> {
    build: Option<Vec<String>>,
    function: Option<(String, String)>,
    cases: Vec<Input<'a>>,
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

pub fn job(plan: &Plan) -> Job {
    let task = plan.task;
    // Sealing has read the rows. If they could not be read now, no case would run and none would pass.
    let (section, cases) = &rows::of(task).unwrap_or_default();
    let mut groups = HashMap::new();
    let mut number = |name| {
        let next = groups.len();
        *groups.entry(name).or_insert(next)
    };
    let inputs = cases.iter().filter(|case| case.chosen).map(|case| Input {
        argv: section.command.as_ref().map(|command| command.argv(&case.args)),
        input: &case.input,
        seconds: case.timeout_seconds,
        group: case.group.as_ref().map(&mut number),
    });
    let params = Params {
        build: section.build.as_ref().map(|build| build.argv(&[])),
        function: function(task, section),
        cases: inputs.collect(),
        output_limit: MAX_OUTPUT_BYTES,
        group_seconds: section.group_timeout_seconds,
    };
    let (mut tree, mut entering, withheld) =
        (task.without_hidden(plan.submitted.clone()), task.hidden.clone(), withheld(task, section));
    entering.retain(|path| withheld.binary_search(&path).is_err());
    tree.overlay(&entering);
    plan.job(Runner::Cases, tree, &params)
}

/// What can be said of a task before anything runs.
pub fn validate(task: &Task) -> Findings {
    let mut findings = Findings::default();
    match rows::of(task) {
        Err(problem) => findings.problems.push(problem.into()),
        Ok((section, _)) => {
            findings.problems.extend(Globs::paths(&section.files).err().map(|cause| format!("`cases.files`: {cause}")));
            let withheld = withheld(task, &section);
            let others = task.hidden.paths().filter(|path| path.as_str() != CASES_FILE);
            let (out, inside): (Vec<_>, Vec<_>) = others.partition(|path| withheld.binary_search(path).is_ok());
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
    let lines = section.build.iter().chain(&section.command);
    let mut named: Vec<_> = lines.flat_map(|line| line.words(task.manifest.sandbox.workdir())).collect();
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
    use crate::{
        domain::{task::calibration::Calibration, tree::Tree},
        verifier::Purpose,
    };

    fn job_for(section: &str) -> Job {
        let folder = Tree::of(&[
            ("task.toml", &format!("id = 't'\nverifier = 'cases'\nexclude = ['2']\n[cases]\n{section}")),
            ("reference/solution.py", ""),
            ("hidden/cases.jsonl", "{\"id\":\"secret\",\"input\":\"in\",\"output\":\"secret\"}\n{\"output\":\"\"}"),
            ("hidden/driver.py", ""),
            ("hidden/make_cases.py", ""),
        ]);
        let (task, calibration) = (&Task::from_folder(&folder).unwrap(), &Calibration::default());
        let (submitted, purpose) = (&Tree::default(), Purpose::Plain);
        job(&Plan { task, calibration, submitted, purpose, saves_memory: false, nonce: "n", log_limit: 1 })
    }

    #[test]
    fn only_inputs_and_the_hidden_files_asked_for_enter_the_container() {
        for (section, files) in [
            ("function = 'f'", ""),
            ("function = 'driver.f'", "driver.py"),
            ("command = 'python ./driver.py cases.jsonl'", "driver.py"),
            ("command = ['x']\nfiles = ['**']", "driver.py, make_cases.py"),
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
