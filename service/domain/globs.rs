//! Glob lists, for paths and for deliverable keys.

use globset::{GlobBuilder, GlobSet};

use crate::domain::error::InvalidInput;

#[derive(Clone, Debug, Default)]
pub struct Globs(GlobSet);

impl Globs {
    /// `*` stays within a folder and `**` crosses folders. A folder's name stands for all that is in it, and a
    /// pattern always matches the file of exactly its name, brackets and all.
    pub fn paths(patterns: &[String]) -> Result<Self, InvalidInput> {
        let forms = patterns.iter().map(|pattern| trimmed(pattern));
        Self::build(forms.flat_map(|form| [form.to_owned(), format!("{form}/**"), globset::escape(form)]), true)
    }

    /// `*` matches any text, `/` included.
    pub fn keys(patterns: &[String]) -> Result<Self, InvalidInput> {
        Self::build(patterns.iter().cloned(), false)
    }

    fn build(patterns: impl Iterator<Item = String>, literal_separator: bool) -> Result<Self, InvalidInput> {
        let globs = patterns.map(|pattern| {
            GlobBuilder::new(&pattern).literal_separator(literal_separator).backslash_escape(false).build()
        });
        globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).map(Self).map_err(InvalidInput::new)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// A path pattern without a leading `./` or a trailing `/`.
pub fn trimmed(pattern: &str) -> &str {
    pattern.trim_start_matches("./").trim_end_matches('/')
}
