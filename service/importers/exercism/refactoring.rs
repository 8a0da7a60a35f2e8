//! Refactoring exercises, whose stubs already pass. No key marks them, so this goes by their words and their code.
//!
//! A wrong guess cannot seal: the untouched workspace must pass if and only if `noop_passes` is set.

use crate::domain::{
    File, Tree, TreePath,
    syntax::{Language, Syntax, is_function, lineage, parts, walk},
};

/// The stubs with every function's body taken out, if the instructions speak of refactoring and no body is left to write.
pub fn wrong_answer(instructions: &str, workspace: &Tree, stubs: &[&str]) -> Option<Tree> {
    if !instructions.to_lowercase().contains("refactor") {
        return None;
    }
    let gut = |path: &&str| {
        let source = std::str::from_utf8(workspace.get(path)?.content()).ok()?;
        Some((TreePath::new(path).ok()?, File::regular(gutted(&Syntax::parse(path, source)?)?)))
    };
    stubs.iter().map(gut).collect()
}

fn gutted(syntax: &Syntax) -> Option<String> {
    let outermost =
        walk(syntax.root(), |_| true).filter(|node| is_function(*node) && !lineage(*node).skip(1).any(is_function));
    let bodies = Vec::from_iter(outermost.filter_map(|function| function.child_by_field_name("body")));
    let placeholders = ["...", "raise NotImplementedError", "todo!", "unimplemented!"];
    let is_placeholder = |text: &str| text == "pass" || placeholders.iter().any(|start| text.starts_with(start));
    let mut endings = bodies.iter().filter_map(|body| parts(*body).pop());
    if bodies.is_empty() || endings.any(|last| is_placeholder(syntax.text(last))) {
        return None;
    }
    let mut source = syntax.source.to_owned();
    for body in bodies.iter().rev() {
        source.replace_range(body.byte_range(), if syntax.language == Language::Rust { "{ todo!() }" } else { "pass" });
    }
    Some(source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_finished_code_that_is_to_be_refactored_is_gutted() {
        let wrong = |words, path, source| wrong_answer(words, &Tree::of(&[(path, source)]), &[path]);
        let python = "class A:\n    def f(self):\n        def g():\n            pass\n        return g\n";
        assert_eq!(
            wrong("Refactor", "a.py", python),
            Some(Tree::of(&[("a.py", "class A:\n    def f(self):\n        pass\n")]))
        );
        assert_eq!(
            wrong("refactoring", "a.rs", "fn f() -> u8 { 1 }"),
            Some(Tree::of(&[("a.rs", "fn f() -> u8 { todo!() }")]))
        );
        assert_eq!(wrong("Fix it", "a.py", python), None);
        assert_eq!(wrong("Refactor", "a.py", "def f():\n    '''Doc.'''\n    pass\n"), None);
        assert_eq!(wrong("Refactor", "a.rs", "fn f() { todo!(\"write it\"); }"), None);
    }
}
