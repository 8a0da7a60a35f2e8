//! The `setup` lines that a project's own files call for.

use std::collections::BTreeSet;

use toml::{Table, Value};

use crate::domain::{
    Tree,
    task::Verifier,
    text::{self, shell_word},
};

const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];
/// hatch-vcs heeds the first too.
const VERSION_VARIABLES: [&str; 3] =
    ["SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "POETRY_DYNAMIC_VERSIONING_BYPASS"];

pub fn declared_name(files: &Tree) -> Option<String> {
    let name = |file, path: &[&str]| Some(at(&table(files, file), path)?.as_str()?.to_owned());
    name("Cargo.toml", &["package", "name"]).or_else(|| name("pyproject.toml", &["project", "name"]))
}

/// `None` if the files are of neither kind.
pub fn verifier(files: &Tree) -> Option<Verifier> {
    let has_python = files.paths().any(|path| path.name().ends_with(".py"));
    files.contains("Cargo.toml").then_some(Verifier::Cargo).or(has_python.then_some(Verifier::Pytest))
}

/// These run on sources that have no function bodies.
pub(super) fn for_pool(verifier: Verifier, files: &Tree) -> Vec<String> {
    let install = install(verifier, files, None).map(|line| line + " || echo 'the project runs from its tree alone'");
    let copies = vendored_copies(files).filter(|_| verifier == Verifier::Pytest);
    dependencies(verifier, files, &[]).into_iter().chain(install).chain(copies).collect()
}

/// `args` are the test runner's.
pub fn dependencies(verifier: Verifier, files: &Tree, args: &[String]) -> Vec<String> {
    if verifier == Verifier::Cargo {
        let is_about_features = |arg: &str| arg.contains("-features") || arg.starts_with("-F");
        let pairs = std::iter::once("").chain(args.iter().map(String::as_str)).zip(args);
        let features = pairs.filter(|(before, arg)| is_about_features(arg) || matches!(*before, "--features" | "-F"));
        let features: String = features.map(|(_, arg)| shell_word(arg) + " ").collect();
        // Only the dependencies' builds are of use, and the project's own may fail without its bodies.
        return vec![
            "cargo fetch".to_owned(),
            format!("cargo build --workspace --tests --keep-going {features}|| true"),
        ];
    }
    let pyproject = table(files, "pyproject.toml");
    let extras = test_extras(&pyproject);
    let mut wanted: Vec<String> = strings(at(&pyproject, &["project", "dependencies"])).collect();
    for extra in &extras {
        wanted.extend(strings(at(&pyproject, &["project", "optional-dependencies", extra])));
    }
    for group in for_tests(pyproject.get("dependency-groups")) {
        add_group(&pyproject, group, &mut BTreeSet::new(), &mut wanted);
    }
    wanted.extend(poetry_packages(&pyproject));
    wanted.extend(requirement_files(files).into_iter().flat_map(|file| ["-r".to_owned(), file]));
    let words = Vec::from_iter(wanted.iter().map(|word| shell_word(word)));
    Vec::from_iter((!words.is_empty()).then(|| format!("pip install {}", words.join(" "))))
}

/// Installs a Python project itself. A tree has no history, so tools that read their version there are given `version`.
pub fn install(verifier: Verifier, files: &Tree, version: Option<&str>) -> Option<String> {
    let pyproject = table(files, "pyproject.toml");
    let is_package =
        files.contains("setup.py") || pyproject.contains_key("project") || pyproject.contains_key("build-system");
    let version = shell_word(version.unwrap_or("0.0.0"));
    let variables = VERSION_VARIABLES.iter().filter(|_| !files.contains("PKG-INFO"));
    let variables: String = variables.map(|name| format!("{name}={version} ")).collect();
    // pip only warns of an extra that does not exist.
    let extras = Some(test_extras(&pyproject)).filter(|extras| !extras.is_empty()).unwrap_or(TEST_NAMES.into());
    (verifier == Verifier::Pytest && is_package).then(|| format!("{variables}pip install '.[{}]'", extras.join(",")))
}

fn test_extras(pyproject: &Table) -> Vec<&'static str> {
    for_tests(at(pyproject, &["project", "optional-dependencies"]))
}

/// pip and setuptools carry whole copies of some popular packages, which a submission could import.
fn vendored_copies(files: &Tree) -> Option<String> {
    let packages =
        files.paths().filter_map(|path| path.as_str().trim_start_matches("src/").strip_suffix("/__init__.py"));
    let packages = packages.filter(|name| !name.contains('/') && !TEST_NAMES.contains(name));
    let tests: Vec<_> = packages.map(|name| format!("-path {}", shell_word(&format!("*/_vendor/{name}")))).collect();
    let is_installed = files.contains("pyproject.toml") || files.contains("setup.py");
    (is_installed && !tests.is_empty())
        .then(|| format!("find /usr -type d \\( {} \\) -prune -exec rm -rf {{}} +", tests.join(" -o ")))
}

/// The extras or groups that are meant for tests, or else the one for development.
fn for_tests(groups: Option<&Value>) -> Vec<&'static str> {
    let present = |names: &[&'static str]| -> Vec<&'static str> {
        names.iter().copied().filter(|name| groups.is_some_and(|groups| groups.get(name).is_some())).collect()
    };
    Some(present(&TEST_NAMES)).filter(|names| !names.is_empty()).unwrap_or_else(|| present(&["dev"]))
}

fn add_group<'a>(pyproject: &'a Table, name: &'a str, seen: &mut BTreeSet<&'a str>, wanted: &mut Vec<String>) {
    let group = at(pyproject, &["dependency-groups", name]).filter(|_| seen.insert(name));
    wanted.extend(strings(group));
    for entry in group.and_then(Value::as_array).into_iter().flatten() {
        if let Some(included) = entry.get("include-group").and_then(Value::as_str) {
            add_group(pyproject, included, seen, wanted);
        }
    }
}

/// Names alone, since pip does not read Poetry's version ranges.
fn poetry_packages(pyproject: &Table) -> Vec<String> {
    let groups = for_tests(at(pyproject, &["tool", "poetry", "group"]));
    let tables = groups.into_iter().map(|name| at(pyproject, &["tool", "poetry", "group", name, "dependencies"]));
    let tables = tables.chain([at(pyproject, &["tool", "poetry", "dev-dependencies"])]);
    tables.filter_map(|table| table?.as_table()).flat_map(Table::keys).cloned().collect()
}

fn requirement_files(files: &Tree) -> Vec<String> {
    let named = |purposes: &[&str]| -> Vec<String> {
        let forms = [
            "requirements-?",
            "requirements_?",
            "?-requirements",
            "?_requirements",
            "requirements/?",
            "?/requirements",
        ];
        let names = purposes.iter().flat_map(|purpose| forms.map(|form| form.replace('?', purpose) + ".txt"));
        names.filter(|name| files.contains(name)).collect()
    };
    let for_tests = Some(named(&TEST_NAMES)).filter(|found| !found.is_empty()).unwrap_or_else(|| named(&["dev"]));
    files.contains("requirements.txt").then(|| "requirements.txt".to_owned()).into_iter().chain(for_tests).collect()
}

/// Empty if the file is absent or malformed, which its own tool then reports.
fn table(files: &Tree, path: &str) -> Table {
    files.get(path).and_then(|file| text::decode(file.content()).ok()?.parse().ok()).unwrap_or_default()
}

fn at<'a>(table: &'a Table, path: &[&str]) -> Option<&'a Value> {
    path[1..].iter().try_fold(table.get(path[0])?, |value, key| value.get(*key))
}

fn strings(list: Option<&Value>) -> impl Iterator<Item = String> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).map(str::to_owned)
}
