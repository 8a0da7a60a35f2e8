//! `.harborignore`: gitignore patterns, at any depth of `tests/` and `solution/`, for files that are no part of a task.

use std::collections::HashMap;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::domain::{File, InvalidInput, Tree, TreePath, invalid, text::decode};

const NAME: &str = ".harborignore";

/// A task's folder as Harbor would send it to a sandbox.
pub fn without_ignored(folder: &Tree) -> Result<Tree, InvalidInput> {
    let mut rules = HashMap::new();
    for (path, file) in folder.below("tests").chain(folder.below("solution")).filter(|(path, _)| path.name() == NAME) {
        let place = path.folders().last().unwrap_or_default();
        rules.insert(place, patterns(place, file).map_err(|cause| invalid!("{path}: {cause}"))?);
    }
    let is_ignored = |path: &TreePath| {
        let folders = Vec::from_iter(path.folders());
        // No pattern brings back what lies in an ignored folder, and otherwise the nearest file's match decides.
        folders.iter().copied().chain([path.as_str()]).enumerate().any(|(depth, entry)| {
            let above = folders[..depth].iter().rev().filter_map(|place| rules.get(place));
            let mut matches = above.map(|patterns| patterns.matched(entry, depth < folders.len()));
            matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
        })
    };
    let mut kept = folder.clone();
    kept.retain(|path| path.name() != NAME && !is_ignored(path));
    let lost =
        ["tests/test.sh", "solution/solve.sh"].into_iter().find(|path| folder.contains(path) && !kept.contains(path));
    lost.map_or(Ok(kept), |path| Err(invalid!("{NAME} leaves out {path}, which the task needs")))
}

fn patterns(place: &str, file: &File) -> Result<Gitignore, InvalidInput> {
    let mut builder = GitignoreBuilder::new(place);
    for line in decode(file.content())?.lines() {
        builder.add_line(None, line).map_err(InvalidInput::new)?;
    }
    builder.build().map_err(InvalidInput::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_hold_in_their_own_folder_of_tests_or_solution() {
        let kept = ["environment/a.log", "solution/a.log", "tests/deep/keep.log", "tests/deep/top", "tests/test.sh"];
        let ignored = ["tests/a.log", "tests/deep/b.log", "tests/top", "tests/local/keep.log"];
        let rules = [
            (".harborignore", "*"),
            ("environment/.harborignore", "*"),
            ("tests/.harborignore", "\u{feff}*.log\r\n/top\r\nlocal/\r\n"),
            ("tests/deep/.harborignore", "!keep.log"),
            ("tests/local/.harborignore", "!keep.log"),
        ];
        let files = Vec::from_iter(kept.iter().chain(&ignored).map(|path| (*path, "")).chain(rules));
        assert_eq!(Vec::from_iter(without_ignored(&Tree::of(&files)).unwrap().paths().map(TreePath::as_str)), kept);

        let error = without_ignored(&Tree::of(&[("tests/test.sh", ""), ("tests/.harborignore", "*.sh")])).unwrap_err();
        assert!(error.message().contains("leaves out tests/test.sh"), "{error}");
    }
}
