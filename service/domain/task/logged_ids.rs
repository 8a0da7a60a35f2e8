//! pytest ids as harnesses that read a console log spell them, which is how benchmarks such as SWE-bench list tests.

use std::collections::{BTreeSet, HashMap};

/// Finds the tests that a logged id stands for.
pub struct LoggedIds<'a>(HashMap<String, Vec<&'a str>>);

impl<'a> LoggedIds<'a> {
    pub fn of(ids: impl IntoIterator<Item = &'a String>) -> Self {
        let mut by_spelling = HashMap::<_, Vec<_>>::new();
        for id in ids {
            spellings(id).into_iter().for_each(|spelling| by_spelling.entry(spelling).or_default().push(id.as_str()));
        }
        Self(by_spelling)
    }

    /// Every test that a log could have spelled so.
    pub fn matches(&self, logged: &str) -> &[&'a str] {
        self.0.get(logged).map_or(&[], Vec::as_slice)
    }
}

/// One for each way in which SWE-bench's log parsers change an id.
fn spellings(id: &str) -> BTreeSet<String> {
    let first_word = |id: &str| id.split_whitespace().next().unwrap_or_default().to_owned();
    let cut = first_word(id);
    let function = id.split('[').next().and_then(|name| name.rsplit_once("::")).map(|(_, name)| name.to_owned());
    let single_spaced = id.split_whitespace().collect::<Vec<_>>().join(" ");
    let numbered = first_word(&id.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3"));
    [shortened(&cut), function].into_iter().flatten().chain([id.to_owned(), cut, single_spaced, numbered]).collect()
}

/// The id up to its last bracket, with only the last part of a parameter that is an absolute path.
fn shortened(id: &str) -> Option<String> {
    let (name, rest) = id.split_once('[')?;
    let (parameter, _) = rest.rsplit_once(']')?;
    let is_path = parameter.starts_with('/') && !parameter.starts_with("//") && !parameter.contains('*');
    Some(format!("{name}[{}]", &parameter[parameter.rfind('/').filter(|_| is_path).unwrap_or(0)..]))
}
