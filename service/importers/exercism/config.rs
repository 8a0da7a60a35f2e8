//! `.meta/config.json`, which gives each of an exercise's files its role.

use serde::Deserialize;
use serde_json::Value;

use crate::domain::{
    InvalidInput, TreePath, invalid,
    syntax::Language,
    text::{self, some_of},
};

pub const CONFIG: &str = ".meta/config.json";

#[derive(Deserialize)]
pub struct Config {
    files: Files,
    #[serde(default)]
    custom: Value,
}

#[derive(Deserialize)]
struct Files {
    solution: Vec<TreePath>,
    test: Vec<TreePath>,
    /// Concept exercises call it the exemplar.
    #[serde(alias = "exemplar")]
    example: Vec<TreePath>,
}

impl Config {
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidInput> {
        let read = text::decode(bytes).and_then(|text| serde_json::from_str(&text).map_err(InvalidInput::new));
        read.map_err(|cause| invalid!("{CONFIG}: {cause}"))
    }

    pub fn id(&self, slug: &str) -> Result<String, InvalidInput> {
        let track = match self.language()? {
            Language::Python => "python",
            Language::Rust => "rust",
        };
        Ok(format!("exercism/{track}/{slug}"))
    }

    pub(super) fn language(&self) -> Result<Language, InvalidInput> {
        self.files.solution.iter().find_map(|path| Language::of(path.as_str())).ok_or_else(|| {
            invalid!(
                "only Python and Rust exercises can be imported, and `files.solution` is [{}]",
                some_of(&self.files.solution)
            )
        })
    }

    /// Each stub, with the example that takes its place.
    pub(super) fn answers(&self) -> Result<Vec<(&TreePath, &TreePath)>, InvalidInput> {
        let language = Some(self.language()?);
        let [stubs, examples] = [&self.files.solution, &self.files.example]
            .map(|paths| Vec::from_iter(paths.iter().filter(|path| Language::of(path.as_str()) == language)));
        if stubs.len() != examples.len() {
            return Err(invalid!("{CONFIG}: `files.example` must name one source file for each of {}", some_of(stubs)));
        }
        let namesake = |stub: &TreePath| examples.iter().copied().find(|example| example.name() == stub.name());
        let by_name: Option<Vec<_>> = stubs.iter().map(|stub| namesake(stub)).collect();
        Ok(stubs.into_iter().zip(by_name.unwrap_or(examples)).collect())
    }

    pub(super) fn example_manifest(&self) -> Option<&TreePath> {
        self.files.example.iter().find(|path| path.name().ends_with(".toml"))
    }

    pub(super) fn student_files(&self) -> impl Iterator<Item = &TreePath> {
        self.files.solution.iter().chain(&self.files.test)
    }

    pub(super) fn is_solution(&self, path: &TreePath) -> bool {
        self.files.solution.contains(path)
    }

    pub(super) fn is_test(&self, path: &TreePath) -> bool {
        self.files.test.contains(path)
    }

    pub(super) fn is_example(&self, path: &TreePath) -> bool {
        self.files.example.contains(path)
    }

    pub(super) fn tests_in_release_mode(&self) -> bool {
        self.custom["test-in-release-mode"] == true
    }
}
