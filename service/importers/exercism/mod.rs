//! An exercise of Exercism's Python or Rust track, as it lies in the track's repository.

mod cargo;
mod config;
mod refactoring;

use toml::{Table, Value};

use crate::domain::{File, FileKind, InvalidInput, Tree, TreePath, invalid, syntax::Language, text};
pub use config::{CONFIG, Config};

/// In the order that Exercism shows them. Hints are left out.
const DOCS: [&str; 4] = ["introduction.md", "introduction.append.md", "instructions.md", "instructions.append.md"];

pub struct Exercise<'a> {
    /// The name of its folder.
    pub slug: &'a str,
    pub files: Tree,
    /// Whether the workspace gets a copy of the tests, as a student's does.
    pub show_tests: bool,
}

impl Exercise<'_> {
    /// The task's folder.
    pub fn task(&self) -> Result<Tree, InvalidInput> {
        let config = Config::parse(self.file(CONFIG)?.content())?;
        let (language, answers) = (config.language()?, config.answers()?);
        let (mut workspace, hidden) = self.divided(&config, language)?;
        let stubs = Vec::from_iter(answers.iter().map(|(stub, _)| stub.as_str()));
        let is_source = |path: &&str| Language::of(path) == Some(language) && !stubs.contains(path);
        let given = workspace.paths().map(TreePath::as_str).filter(is_source).map(globset::escape);

        let mut manifest = Table::new();
        manifest.insert("id".into(), config.id(self.slug)?.into());
        manifest.insert("verifier".into(), if language == Language::Rust { "cargo" } else { "pytest" }.into());
        manifest.insert("protected".into(), given.collect::<Vec<_>>().into());
        if let [only] = stubs[..] {
            manifest.insert("completion".into(), Table::from_iter([("file".to_owned(), Value::from(only))]).into());
        }
        let mut prompt = self.instructions()?;
        let mut task = Tree::default();
        if let Some(gutted) = refactoring::wrong_answer(&prompt, &workspace, &stubs) {
            manifest.insert("noop_passes".into(), true.into());
            place(&mut task, "wrong/gutted", gutted.iter())?;
        }
        prompt += &format!("\n\n---\n\nWrite your solution in `{}`. Keep the names given there.", stubs.join("`, `"));
        if language == Language::Rust {
            let example = config.example_manifest().map(|path| self.file(path.as_str())).transpose()?;
            let package = cargo::Package::new(&self.file(cargo::MANIFEST)?, example.as_ref())?;
            manifest.extend(package.keys(&hidden, config.tests_in_release_mode())?);
            prompt += &package.advice();
            workspace.insert(TreePath::new(cargo::MANIFEST)?, package.file());
        }
        if self.show_tests {
            workspace.overlay(&hidden);
        }
        let reference = answers.iter().map(|(stub, example)| Ok(((*stub).clone(), self.file(example.as_str())?)));
        place(&mut task, "reference", reference.collect::<Result<Tree, InvalidInput>>()?.iter())?;
        place(&mut task, "workspace", workspace.iter())?;
        place(&mut task, "hidden", hidden.iter())?;
        task.overlay(&Tree::of(&[("task.toml", &manifest.to_string()), ("prompt.md", &format!("{prompt}\n"))]));
        Ok(task)
    }

    /// The workspace and the tests. Neither holds an example, or the folders of approaches, articles and metadata.
    fn divided(&self, config: &Config, language: Language) -> Result<(Tree, Tree), InvalidInput> {
        let (mut workspace, mut hidden) = (Tree::default(), Tree::default());
        let is_private = |path: &TreePath| {
            config.is_example(path) || path.folders().next().is_some_and(|top| top.starts_with('.') && top != ".cargo")
        };
        for path in self.files.paths().filter(|path| !is_private(path)) {
            let (place, name) = (path.as_str(), path.name());
            let is_test = match language {
                Language::Python => config.is_test(path) || name.starts_with("test_") || name.ends_with("_test.py"),
                // A test file among the sources is a module that the stub declares, and cannot compile without.
                Language::Rust => place.starts_with("tests/") || (config.is_test(path) && !place.starts_with("src/")),
            };
            let side = if is_test && !config.is_solution(path) { &mut hidden } else { &mut workspace };
            side.insert(path.clone(), self.file(place)?);
        }
        match config.student_files().find(|path| is_private(path) || !self.files.contains(path.as_str())) {
            Some(path) => Err(invalid!("{CONFIG} names {path}, which is not among the exercise's public files")),
            None => Ok((workspace, hidden)),
        }
    }

    fn instructions(&self) -> Result<String, InvalidInput> {
        self.file(".docs/instructions.md")?;
        let paths = DOCS.iter().map(|name| format!(".docs/{name}")).filter(|path| self.files.contains(path));
        let read = |path: String| {
            let text = text::decode(self.file(&path)?.content()).map_err(|cause| invalid!("{path}: {cause}"))?;
            Ok(text.trim().to_owned())
        };
        Ok(paths.map(read).collect::<Result<Vec<_>, InvalidInput>>()?.join("\n\n"))
    }

    /// Sources and documents lose a byte order mark and CRLF, which mean nothing in them. Data stays as it is.
    fn file(&self, path: &str) -> Result<File, InvalidInput> {
        let file = self.files.get(path).ok_or_else(|| invalid!("{path} is missing"))?;
        if file.kind == FileKind::Link {
            return Err(invalid!("{path} is a link; put a copy of the file in its place"));
        }
        let is_text = [".py", ".rs", ".toml", ".md", ".gitignore"].iter().any(|ending| path.ends_with(ending));
        Ok(match text::decode(file.content()) {
            Ok(text) if is_text => File::new(file.kind, text.replace("\r\n", "\n")),
            _ => file.clone(),
        })
    }
}

fn place<'a>(
    task: &mut Tree,
    folder: &str,
    files: impl Iterator<Item = (&'a TreePath, &'a File)>,
) -> Result<(), InvalidInput> {
    for (path, file) in files {
        task.insert(TreePath::new(&format!("{folder}/{path}"))?, file.clone());
    }
    Ok(())
}
