//! A row and its start state, as a task's folder.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    command::{Runner, SYMPY_SCRIPT, TestCommand},
    instance::{Instance, NOT_PYTHON, among_the_tests, file_of},
};
use crate::domain::{
    Changes, Globs, InvalidInput, Tree, TreePath, invalid,
    submission::patch::{self, MovedHunks},
    task::{Feedback, IsolationChoice, MANIFEST, Manifest, scope::Scope},
};

/// Where SWE-bench's images keep the repository.
pub const WORKDIR: &str = "/testbed";
/// Tests lean on the helpers and data beside them. Agents see these globs, so they say nothing of the row.
const TEST_FOLDERS: [&str; 3] = ["**/tests", "test", "testing"];
/// What an editable install does to a checkout, less what needs the network. The harness goes on if it fails.
const REINSTALL: &str = "python setup.py egg_info build_ext --inplace || true";
/// The files that an editable install does not read afresh.
const BUILT_FROM: [&str; 2] =
    ["**/*.{c,cc,cpp,cxx,h,hpp,m,f,f90,pyx,pxd,pxi,tp,templ}", "**/{setup.py,setup_package.py,setupext.py,setup.cfg}"];
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What the user chooses for all rows.
#[derive(Clone, Debug)]
pub struct Options {
    /// In place of the row's own.
    pub image: Option<String>,
    pub namespace: Option<String>,
    pub setup: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub exclude: Vec<String>,
    pub isolation: IsolationChoice,
    pub feedback: Feedback,
    pub timeout_seconds: u32,
    pub memory_mb: u32,
    pub cpus: f64,
}

impl Instance {
    /// `start` holds the repository's files at `base_commit`.
    pub fn task(&self, start: &Tree, options: &Options) -> Result<Tree, InvalidInput> {
        self.check(&options.exclude)?;
        let (mut tests, command) = (self.tests(&options.exclude), self.test_command()?);
        let (fix, test_changes) =
            (changes(start, &self.patch, "patch")?, changes(start, &self.test_patch, "test_patch")?);
        let mut tested = start.clone();
        tested.apply(&test_changes);
        // pytest's own tests print the logs of runs on files that they make up, and the harness lists those tests too.
        let is_made_up =
            |id: &str| self.repo == "pytest-dev/pytest" && file_of(id).is_some_and(|file| !tested.contains(file));
        tests.retain(|id| !is_made_up(id) || self.fail_to_pass.iter().any(|listed| listed == id));
        let (run, args) = selection(&command, &tests, &test_changes, &tested)?;
        let mut hidden = tested;
        hidden.retain(|path| test_changes.contains_key(path) || run.contains(path.as_str()));
        if let Some(path) = fix.keys().find(|path| hidden.contains(path.as_str()) || test_changes.contains_key(*path)) {
            return Err(among_the_tests(path.as_str()));
        }

        let is_untouched = |glob: &&str| {
            Globs::paths(&[glob.to_string()]).is_ok_and(|glob| !fix.keys().any(|path| glob.matches(path.as_str())))
        };
        let concerns_row = |id: &&String| {
            self.fail_to_pass.contains(id)
                || self.pass_to_pass.contains(id)
                || run.iter().any(|entry| id.starts_with(entry) || id.starts_with(&module_of(entry)))
        };
        let deleted = test_changes.iter().filter(|(_, file)| file.is_none());
        let script = if let Runner::Script(script) = &command.runner { Some(script.as_str()) } else { None };
        let mut manifest = json!({
            "id": self.instance_id,
            "verifier": if command.runner == Runner::Pytest { "pytest" } else { "unittest" },
            "isolation": options.isolation,
            "feedback": options.feedback,
            "protected": Vec::from_iter(TEST_FOLDERS.into_iter().filter(is_untouched).chain(script)),
            "remove": Vec::from_iter(deleted.map(|(path, _)| globset::escape(path.as_str()))),
            "moved_hunks": MovedHunks::Nearest,
            "run": run,
            "args": args,
            "require_logged": tests,
            "exclude": Vec::from_iter(options.exclude.iter().filter(concerns_row)),
            "labels": {"repo": self.repo, "base_commit": self.base_commit},
            "sandbox": self.sandbox(&command, options),
        });
        if let Some(script) = script {
            manifest["unittest"] = json!({"script": script});
        }
        if command.reinstalls && start.contains("setup.py") && options.isolation == IsolationChoice::Shared {
            manifest["rebuild"] = json!({"run": REINSTALL, "paths": BUILT_FROM});
        }
        let scope = Scope::new(&Manifest::parse(toml_of(&manifest)?.as_bytes())?, start)?;
        let opened = fix.keys().filter(|path| !scope.is_wholly_open(path)).map(TreePath::as_str);
        let writable = Vec::from_iter(std::iter::once("**").chain(opened));
        if writable.len() > 1 {
            manifest["writable"] = json!(writable);
        }

        let mut folder = Tree::of(&[
            (MANIFEST, &toml_of(&manifest)?),
            ("prompt.md", &self.problem_statement),
            ("reference.patch", &self.patch),
        ]);
        for (top, tree) in [("workspace", start), ("hidden", &hidden)] {
            for (path, file) in tree.iter() {
                folder.insert(TreePath::new(&format!("{top}/{path}"))?, file.clone());
            }
        }
        Ok(folder)
    }

    fn sandbox(&self, command: &TestCommand, options: &Options) -> Value {
        let own = self.own_image(options.namespace.as_deref());
        let mut env = command.env.clone();
        env.extend(options.env.clone());
        let in_use = own.as_deref().filter(|own| options.image.as_deref().is_none_or(|chosen| chosen == *own));
        if let Some(name) = in_use.and_then(|image| self.conda_environment(image)) {
            let path = format!("/opt/miniconda3/envs/{name}/bin:/opt/miniconda3/bin:{SYSTEM_PATH}");
            env.entry("PATH".to_owned()).or_insert(path);
        }
        json!({
            "image": options.image.clone().or(own).unwrap_or_else(|| "python".to_owned()),
            "workdir": WORKDIR,
            "setup": options.setup,
            "env": env,
            "timeout_seconds": options.timeout_seconds,
            "memory_mb": options.memory_mb,
            "cpus": options.cpus,
            "pids": 1024,
            "disk_mb": 2048,
        })
    }
}

fn toml_of(manifest: &Value) -> Result<String, InvalidInput> {
    toml::Table::try_from(manifest).and_then(|table| toml::to_string_pretty(&table)).map_err(InvalidInput::new)
}

fn changes(start: &Tree, patch: &str, field: &str) -> Result<Changes, InvalidInput> {
    match patch::apply_submitted(start, patch.as_bytes(), &|_| true, MovedHunks::Nearest) {
        Ok(applied) => Ok(applied.changes),
        Err(patch::PatchError::Empty) if field == "test_patch" => Ok(Changes::new()),
        Err(error) => Err(invalid!("`{field}`: {error}")),
    }
}

/// The task's `run` and `args`.
fn selection(
    command: &TestCommand,
    tests: &BTreeSet<&str>,
    test_changes: &Changes,
    tested: &Tree,
) -> Result<(BTreeSet<String>, Vec<String>), InvalidInput> {
    let (mut args, mut run) = (command.args.clone(), BTreeSet::new());
    let script = match &command.runner {
        Runner::Pytest => {
            run = test_files(tests, test_changes, tested)?;
            let is_named = |file: &str| run.contains(file) || test_changes.contains_key(file);
            args.retain(|arg| !is_named(file_of(arg).unwrap_or(arg)));
            return Ok((run, args));
        }
        Runner::Unittest => None,
        Runner::Script(script) if tested.contains(script) => Some(script.as_str()),
        Runner::Script(script) => return Err(invalid!("there is no {script} at `base_commit` to run the tests")),
    };
    for path in test_changes.keys().map(TreePath::as_str) {
        // Django's script takes modules, named from its own folder.
        let entry = match script.filter(|script| *script != SYMPY_SCRIPT) {
            Some(script) => {
                module_of(path.strip_prefix(&script[..script.rfind('/').map_or(0, |at| at + 1)]).unwrap_or(path))
            }
            None => path.to_owned(),
        };
        let is_named = args.extract_if(.., |arg| *arg == entry).count() > 0 || !command.names_tests;
        // The harness also names templates and deleted files, which only fail to import.
        run.extend((is_named && path.ends_with(".py") && tested.contains(path)).then_some(entry));
    }
    if script == Some(SYMPY_SCRIPT) {
        // Results are heard in the script's own process, and a random seed would make verdicts differ.
        args.extend(["--no-subprocess", "--seed=0"].map(str::to_owned));
    }
    Ok((run, args))
}

fn module_of(path: &str) -> String {
    path.strip_suffix(".py").unwrap_or(path).replace('/', ".")
}

/// The files for pytest to run: those that ids name, and for bare names the test files that the test patch writes.
fn test_files(tests: &BTreeSet<&str>, test_changes: &Changes, tested: &Tree) -> Result<BTreeSet<String>, InvalidInput> {
    let is_test = |name: &str| name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"));
    let written = test_changes.keys().filter(|path| tested.contains(path.as_str()) && is_test(path.name()));
    let written: Vec<_> = written.map(TreePath::to_string).collect();
    let mut files = BTreeSet::new();
    for id in tests {
        match file_of(id) {
            Some(file) if tested.contains(file) => drop(files.insert(file.to_owned())),
            Some(file) => return Err(invalid!("it lists {id}, but there is no file {file}; see --exclude")),
            None if written.is_empty() => {
                return Err(invalid!("it lists {id}, but `test_patch` writes no Python test file; {NOT_PYTHON}"));
            }
            None => files.extend(written.iter().cloned()),
        }
    }
    Ok(files)
}
