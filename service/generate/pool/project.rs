//! A project's files, sorted into sources, tests and the rest.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Options, outline};
use crate::{
    domain::{File, FileKind, Globs, InvalidInput, Tree, TreePath, invalid, task::Verifier, test_place},
    generate::setup,
};

/// Top folders that hold built or rendered copies of the sources.
const BUILT: &[&str] = &["build", "dist", "htmlcov", "docs/_build", "docs/build", "site", ".eggs"];
const ASIDE: &[&str] = &["docs", "doc", "examples", "scripts", "tools", "benches", "benchmarks", "fuzz", "vendor"];
const TOOLING: &[&str] = &["setup.py", "noxfile.py", "versioneer.py", "conftest.py", "build.rs"];

pub struct Project {
    pub name: String,
    pub verifier: Verifier,
    pub files: Tree,
    /// The files that may get a bug, with their text.
    pub sources: BTreeMap<TreePath, String>,
    /// The files and folders of the tests.
    pub test_places: Vec<String>,
    pub tests: Tree,
    pub setup: Vec<String>,
}

impl Project {
    pub fn read(mut files: Tree, folder_name: &str, options: &Options) -> Result<Self, InvalidInput> {
        let verifier = verifier(&files, options)?;
        let ending = if verifier == Verifier::Cargo { ".rs" } else { ".py" };
        drop_leftovers(&mut files);
        let globs = |flag: &str, patterns| Globs::paths(patterns).map_err(|cause| invalid!("{flag}: {cause}"));
        let (named_sources, named_tests) = (globs("--source", &options.sources)?, globs("--tests", &options.tests)?);
        let mut places: BTreeSet<String> = match options.tests.is_empty() {
            true => files.paths().filter_map(test_place).map(str::to_owned).collect(),
            false => files.paths().map(TreePath::to_string).filter(|path| named_tests.matches(path)).collect(),
        };
        let is_source = |path: &TreePath| {
            let is_test = places.contains(path.as_str()) || test_place(path).is_some();
            let is_wanted =
                if options.sources.is_empty() { !is_aside(path) } else { named_sources.matches(path.as_str()) };
            path.name().ends_with(ending) && is_wanted && !is_test
        };
        let texts = files.iter().filter(|(path, file)| is_source(path) && file.kind != FileKind::Link);
        let mut sources: BTreeMap<TreePath, String> = texts
            .filter_map(|(path, file)| Some((path.clone(), str::from_utf8(file.content()).ok()?.to_owned())))
            .collect();
        if sources.is_empty() {
            return Err(invalid!("the project has no {ending} source files; name them with --source"));
        }
        drop_copies(&mut files, &sources, &places);
        if verifier == Verifier::Cargo && options.tests.is_empty() {
            places.extend(move_inline_tests(&mut files, &mut sources)?);
        }
        let test_places = Vec::from_iter(places);
        let (mut tests, is_test) = (files.clone(), globs("--tests", &test_places)?);
        tests.retain(|path| is_test.matches(path.as_str()));
        if !tests.paths().any(|path| path.name().ends_with(ending)) {
            return Err(invalid!("the project has no {ending} test files; name them with --tests"));
        }
        Ok(Self {
            name: options
                .name
                .clone()
                .unwrap_or_else(|| setup::declared_name(&files).unwrap_or(folder_name.to_owned())),
            setup: if options.setup.is_empty() { setup::for_pool(verifier, &files) } else { options.setup.clone() },
            verifier,
            files,
            sources,
            test_places,
            tests,
        })
    }

    /// One of the project's files with other text.
    pub fn rewritten(&self, path: &TreePath, text: String) -> File {
        File::new(self.files.get(path.as_str()).map_or(FileKind::Regular, |file| file.kind), text)
    }
}

fn verifier(files: &Tree, options: &Options) -> Result<Verifier, InvalidInput> {
    match options.verifier {
        Some(verifier @ (Verifier::Pytest | Verifier::Cargo)) => Ok(verifier),
        Some(other) => Err(invalid!("tasks are generated for pytest or cargo, not for {other}")),
        None => {
            setup::verifier(files).ok_or("the folder has neither a Cargo.toml at its top nor any Python file".into())
        }
    }
}

fn is_aside(path: &TreePath) -> bool {
    let in_src = path.as_str().split('/').any(|part| part == "src");
    let top = path.folders().next();
    top.is_some_and(|top| ASIDE.contains(&top) || top.starts_with('.'))
        || (TOOLING.contains(&path.name()) && top.is_none())
        || (path.name().ends_with(".rs") && !in_src && (top.is_some() || path.name() == "build.rs"))
}

/// Drops what agents must not get: build output, earlier pools, and the developer's own variables.
fn drop_leftovers(files: &mut Tree) {
    let pools = files.paths().filter_map(|path| path.as_str().strip_suffix("/.progress/options.json"));
    let built = BUILT.iter().copied().filter(|folder| {
        ["__init__.py", "main.rs", "mod.rs", "build.rs"].iter().all(|name| !files.contains(&format!("{folder}/{name}")))
    });
    let unwanted: HashSet<String> = pools.chain(built).map(str::to_owned).collect();
    files.retain(|path| {
        path.as_str() != ".env"
            && !path.folders().any(|folder| unwanted.contains(folder) || folder.ends_with(".egg-info"))
    });
}

/// Drops backups such as `parser.py.orig`, and copies that are kept aside.
fn drop_copies(files: &mut Tree, sources: &BTreeMap<TreePath, String>, test_places: &BTreeSet<String>) {
    let texts: HashSet<&[u8]> = sources.values().filter(|text| text.len() > 200).map(String::as_bytes).collect();
    let is_copy = |path: &TreePath, file: &File| {
        let original = [".orig", ".bak", "~"].iter().find_map(|ending| path.as_str().strip_suffix(ending));
        let is_test = path.folders().chain([path.as_str()]).any(|place| test_places.contains(place));
        original.is_some_and(|original| sources.contains_key(original))
            || (is_aside(path) && !is_test && !sources.contains_key(path) && texts.contains(&file.content()[..]))
    };
    let copies: HashSet<TreePath> =
        files.iter().filter(|(path, file)| is_copy(path, file)).map(|(path, _)| path.clone()).collect();
    files.retain(|path| !copies.contains(path));
}

/// Gives the new files' paths.
fn move_inline_tests(files: &mut Tree, sources: &mut BTreeMap<TreePath, String>) -> Result<Vec<String>, InvalidInput> {
    let mut places = Vec::new();
    for (path, text) in sources.iter_mut() {
        let (rest, moved) = outline::without_inline_tests(path.as_str(), text);
        if moved.is_empty() || moved.iter().any(|(place, _)| files.contains(place)) {
            continue;
        }
        files.insert(path.clone(), File::regular(rest.clone()));
        *text = rest;
        for (place, tests) in moved {
            files.insert(TreePath::new(&place)?, File::regular(tests));
            places.push(place);
        }
    }
    Ok(places)
}
