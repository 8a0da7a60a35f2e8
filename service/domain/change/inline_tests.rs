//! Taking the tests out of a Rust source file, so that they can be attached to another version of it.

use tree_sitter::Node;

use crate::domain::{
    syntax::{Syntax, parts, walk},
    tree::TreePath,
};

const SUFFIX: &str = ".inline-tests.rs";

pub struct InlineTests {
    /// The file for `items`, beside their own. Its name starts with a dot, so cargo never takes it for a target.
    pub path: TreePath,
    pub items: String,
    /// The test modules that have files of their own, as paths with no `.rs`.
    pub modules: Vec<String>,
    declarations: String,
}

impl InlineTests {
    /// The tests keep their ids, since they are included in the same module.
    pub fn attached_to(&self, source: &[u8]) -> Vec<u8> {
        let ending = format!("\n{}#[cfg(test)]\ninclude!({:?});\n", self.declarations, self.path.name());
        [source, ending.as_bytes()].concat()
    }
}

/// The file that holds a test in the repository, given the one that held it in a run.
pub fn original_file(path: &str) -> String {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    let stem = name.strip_prefix('.').and_then(|name| name.strip_suffix(SUFFIX));
    stem.map_or_else(|| path.to_owned(), |stem| format!("{folder}{stem}.rs"))
}

/// The source with blanks in place of its top-level test items, and those items. `None` if it has none.
pub fn take(path: &TreePath, source: &str) -> Option<(Vec<u8>, InlineTests)> {
    let syntax = source.contains("test").then(|| Syntax::parse(path.as_str(), source))??;
    let (folder, stem) = (path.as_str().strip_suffix(path.name())?, path.name().strip_suffix(".rs")?);
    let children = if matches!(stem, "lib" | "main" | "mod") { folder.to_owned() } else { format!("{folder}{stem}/") };
    let path = TreePath::new(&format!("{folder}.{stem}{SUFFIX}")).ok()?;
    let mut tests = InlineTests { path, items: String::new(), modules: Vec::new(), declarations: String::new() };
    let (mut rest, mut start) = (source.as_bytes().to_vec(), None);
    for node in parts(syntax.root()) {
        let first = *start.get_or_insert(leading_edge(node));
        if node.kind() == "attribute_item" {
            continue;
        }
        start = None;
        if !is_movable_test(&syntax, node) {
            continue;
        }
        let text = format!("{}\n", &source[first..node.end_byte()]);
        if is_declaration(node) {
            tests.modules.push(format!("{children}{}", syntax.field(node, "name")));
            tests.declarations += &text;
        } else {
            tests.items += &text;
        }
        rest[first..node.end_byte()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    (rest != source.as_bytes()).then_some((rest, tests))
}

/// Where an item starts, with its doc comments, which may not be left with nothing to describe.
fn leading_edge(node: Node) -> usize {
    let is_doc = |before: &Node| before.child_by_field_name("outer").is_some();
    let docs = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling).take_while(is_doc);
    docs.last().unwrap_or(node).start_byte()
}

fn is_declaration(node: Node) -> bool {
    node.kind() == "mod_item" && node.child_by_field_name("body").is_none()
}

/// Macros stay, since their order matters, and so do modules whose children are found by the file's own path.
fn is_movable_test(syntax: &Syntax, node: Node) -> bool {
    let marks = syntax.attributes(node);
    let is_test = |mark: &String| {
        let name = mark.trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
        name == "test" || name.ends_with("::test") || mark == "#[cfg(test)]" || mark.starts_with("#[cfg(all(test,")
    };
    marks.iter().any(is_test)
        && !node.has_error()
        && !matches!(node.kind(), "macro_definition" | "extern_crate_declaration")
        && !marks.iter().any(|mark| mark.starts_with("#[macro_use"))
        && !walk(node, |_| true).skip(1).any(is_declaration)
}
