//! An answer's own new tests, which must not keep the existing ones beside them from building.

use crate::domain::{
    Tree,
    syntax::{Syntax, walk},
    task::{
        Task,
        alteration::{self, Replacement},
    },
};

/// Leaves out of the build each test function and test module that its file did not have in the workspace.
pub fn disable_new(tree: &mut Tree, task: &Task) {
    let mut replacements = Vec::new();
    for (path, file) in tree.iter().filter(|(path, _)| path.name().ends_with(".rs") && task.is_editable(path)) {
        let original = task.workspace.get(path.as_str());
        let source = str::from_utf8(file.content()).ok().filter(|_| original != Some(file));
        let Some(syntax) = source.and_then(|source| Syntax::parse(path.as_str(), source)) else { continue };
        let original = original.map(|file| String::from_utf8_lossy(file.content())).unwrap_or_default();
        for node in walk(syntax.root(), |_| true) {
            let has = |is_mark: fn(&String) -> bool| syntax.attributes(node).iter().any(is_mark);
            let keyword = match node.kind() {
                "function_item" if has(|mark| mark == "#[test]" || mark.contains("::test")) => "fn",
                "mod_item" if has(|mark| mark == "#[cfg(test)]") && syntax.text(node).contains("test]") => "mod",
                _ => continue,
            };
            if !original.contains(&format!("{keyword} {}", syntax.field(node, "name"))) {
                let (file, at) = (path.clone(), node.start_byte());
                replacements.push(Replacement { file, bytes: at..at, text: "#[cfg(any())] ".to_owned() });
            }
        }
    }
    alteration::apply(tree, &replacements);
}
