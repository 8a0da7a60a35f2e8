//! What the text of a commit's tests says: where each is defined, and what it asserts.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::{changed_lines::is_docstring, inline_tests::original_file, layout::text_of};
use crate::domain::{
    syntax::{Language, Syntax, is_function, lineage, parts, walk},
    tree::{File, TreePath},
    verdict::{TestResult, function_of},
};

const ASSERTING_CALLS: [&str; 4] = ["raises", "warns", "deprecated_call", "should_panic"];
const LITERALS: [&str; 6] = ["integer", "float", "string_content", "integer_literal", "float_literal", "char_literal"];

/// A function in a file that may hold tests.
#[derive(Debug)]
pub struct Definition {
    file: String,
    /// The class or module around it.
    scope: String,
    /// With its decorators or attributes, and without its name, blanks and comments.
    pub text: String,
    own: Assertions,
}

/// What a test checks, in terms that outlast renamed variables and another style of assertion.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    count: usize,
    equalities: usize,
    /// The literals, called functions and types in the assertions.
    asserted: BTreeSet<String>,
    /// The same in the whole function.
    words: BTreeSet<String>,
    members: BTreeSet<String>,
}

impl Assertions {
    pub fn are_kept_by(&self, new: &Self) -> bool {
        self.count <= new.count
            && self.equalities <= new.equalities
            && self.asserted.difference(&new.words).all(|word| new.members.contains(word))
    }

    /// Whether a test of another name does all that this one did.
    pub fn have_moved_to(&self, new: &Self) -> bool {
        self.are_kept_by(new) && self.words.is_subset(&new.words)
    }

    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.equalities += other.equalities;
        self.asserted.extend(other.asserted.iter().cloned());
        self.words.extend(other.words.iter().cloned());
        self.members.extend(other.members.iter().cloned());
    }
}

#[derive(Default)]
pub struct TestSource {
    by_name: BTreeMap<String, Vec<Definition>>,
    test_files: BTreeSet<String>,
    /// The names that stand in test files, and so are helpers and not the code under test.
    helpers: BTreeSet<String>,
    /// For each file, the lines of the examples in its documentation.
    examples: BTreeMap<String, Vec<Example>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Example {
    text: String,
    states_a_result: bool,
}

impl TestSource {
    /// `sources` are those that may hold tests too.
    pub fn read<'a>(
        tests: impl IntoIterator<Item = (&'a TreePath, &'a File)>,
        sources: impl IntoIterator<Item = (&'a TreePath, &'a File)>,
    ) -> Self {
        let mut found = Self::default();
        tests.into_iter().for_each(|(path, file)| found.add(path, file));
        found.test_files = found.examples.keys().cloned().collect();
        found.helpers = found.by_name.keys().cloned().collect();
        sources.into_iter().for_each(|(path, file)| found.add(path, file));
        found
    }

    fn add(&mut self, path: &TreePath, file: &File) {
        let Some(text) = text_of(file) else { return };
        self.examples.insert(path.to_string(), examples(path.as_str(), text));
        let Some(syntax) = Syntax::parse(path.as_str(), text) else { return };
        for function in walk(syntax.root(), |_| true).filter(|node| is_function(*node)) {
            let definition = Definition::of(&syntax, function, original_file(path.as_str()));
            self.by_name.entry(syntax.field(function, "name").to_owned()).or_default().push(definition);
        }
    }

    /// `None` for a test that a macro or a plugin makes, or whose file was not read.
    pub fn definition(&self, id: &str, test: &TestResult) -> Option<&Definition> {
        let (path, name) = function_of(id).rsplit_once("::")?;
        let file = original_file(test.files.last()?);
        let namesakes = self.by_name.get(name)?.iter().filter(|one| one.file == file);
        namesakes.max_by_key(|one| path.rsplit("::").next() == Some(&one.scope))
    }

    /// With those of the helpers that it calls.
    pub fn assertions(&self, test: &Definition) -> Assertions {
        let (mut all, mut read) = (test.own.clone(), BTreeSet::new());
        while let Some(name) =
            all.words.iter().find(|word| self.helpers.contains(*word) && !read.contains(*word)).cloned()
        {
            let helper = self.by_name[&name].iter().max_by_key(|one| (one.file == test.file, one.scope == test.scope));
            helper.into_iter().for_each(|helper| all.add(&helper.own));
            read.insert(name);
        }
        all.asserted.retain(|word| !read.contains(word));
        all.words.retain(|word| !read.contains(word));
        all
    }

    pub fn is_test_file(&self, file: &str) -> bool {
        self.test_files.contains(file)
    }

    pub fn has_same_examples(&self, other: &Self, file: &str) -> bool {
        self.examples.get(file) == other.examples.get(file)
    }

    /// A result that the examples of `file` state, and that `new` states nowhere.
    pub fn lost_example(&self, new: &Self, file: &str) -> Option<&str> {
        let mut stated = self.examples.get(file)?.iter().filter(|example| example.states_a_result);
        stated.find(|old| !new.examples.values().any(|all| all.contains(old))).map(|old| old.text.as_str())
    }
}

impl Definition {
    fn of(syntax: &Syntax, function: Node, file: String) -> Self {
        let is_scope = |outer: &Node| matches!(outer.kind(), "class_definition" | "mod_item");
        let scope = lineage(function).find(is_scope).map_or("", |outer| syntax.field(outer, "name")).to_owned();
        let before = std::iter::successors(function.prev_named_sibling(), Node::prev_named_sibling);
        let marks = before.take_while(|node| matches!(node.kind(), "decorator" | "attribute_item"));
        let body = function.child_by_field_name("body").map(parts).unwrap_or_default();
        let is_live =
            |statement: &Node| !matches!(syntax.text(*statement).trim_end_matches(';'), "return" | "return None");
        let code = marks.chain(function.child_by_field_name("parameters")).chain(body.into_iter().take_while(is_live));
        let (mut text, mut own) = (String::new(), Assertions::default());
        for part in code.filter(|part| !is_docstring(*part)) {
            text.extend(syntax.text(part).split_whitespace());
            own.words.extend(words(syntax, part));
            // A method may become a property.
            let members = walk(part, |_| true).filter(|node| node.kind() == "attribute");
            own.members.extend(members.map(|node| syntax.field(node, "attribute").to_owned()));
            for assertion in walk(part, |_| true).filter_map(|node| assertion(syntax, node)) {
                own.add(&assertion);
            }
        }
        Self { file, scope, text, own }
    }
}

fn assertion(syntax: &Syntax, node: Node) -> Option<Assertions> {
    let (name, subject) = match node.kind() {
        // What follows the condition is a message.
        "assert_statement" => ("assert", *parts(node).first()?),
        "call" => (syntax.field(node, "function"), node.child_by_field_name("arguments")?),
        "macro_invocation" => (syntax.field(node, "macro"), *parts(node).last()?),
        "attribute" if syntax.language == Language::Rust => (syntax.text(*parts(node).first()?), node),
        _ => return None,
    };
    let name = name.rsplit(['.', ':']).next()?.to_lowercase();
    let is_about_something = node.kind() == "call" || walk(subject, |_| true).any(|part| part.kind() == "identifier");
    if !(name.contains("assert") || ASSERTING_CALLS.contains(&name.as_str())) || !is_about_something {
        return None;
    }
    let text = syntax.text(subject);
    let says_equal = (name.contains("eq") && !name.contains("not") && !name.contains("ter") && !name.contains("less"))
        || text.contains("==");
    let is_loose = walk(subject, |_| true)
        .any(|part| part.kind() == "boolean_operator" && syntax.field(part, "operator") == "or")
        || (syntax.language == Language::Rust && text.contains(" || "));
    let asserted = words(syntax, subject).collect();
    Some(Assertions { count: 1, equalities: usize::from(says_equal && !is_loose), asserted, ..Assertions::default() })
}

/// Literals, called names and type names, without those that only say how a thing is asserted.
fn words<'a>(syntax: &'a Syntax, top: Node<'a>) -> impl Iterator<Item = String> + 'a {
    walk(top, |_| true).filter_map(|node| {
        let text = syntax.text(node);
        let is_called = syntax.source[node.end_byte()..].starts_with('(');
        let is_name = node.kind().ends_with("identifier") && (is_called || text.starts_with(char::is_uppercase));
        let is_style = ["isinstance", "raises", "warns", "should_panic"].contains(&text)
            || (text.starts_with("assert") && !text.contains('_'));
        let is_message = node.kind() == "string_content" && text.contains('{');
        ((is_name && !is_style) || (LITERALS.contains(&node.kind()) && !is_message)).then(|| text.to_owned())
    })
}

/// Python's prompts with their output, and the lines between Rust's fences.
fn examples(path: &str, text: &str) -> Vec<Example> {
    let (mut found, mut prompt, mut is_fenced) = (Vec::new(), None, false);
    for line in text.lines().map(str::trim) {
        let documented = ["///", "//!"].iter().find_map(|mark| line.strip_prefix(mark));
        if line.starts_with(">>>") {
            found.push(Example { text: prompt.insert(line).to_owned(), states_a_result: false });
        } else if line.is_empty()
            || line.starts_with(['"', '\'', '`']) && line.trim_matches(['"', '\'', '`']).is_empty() && prompt.is_some()
        {
            prompt = None;
        } else if let Some(prompt) = prompt {
            found.push(Example { text: format!("{prompt} {line}"), states_a_result: !line.starts_with("...") });
        } else if let Some(line) = documented.or(path.ends_with(".md").then_some(line)).map(str::trim) {
            is_fenced ^= line.starts_with("```");
            found
                .extend(is_fenced.then(|| Example { text: line.to_owned(), states_a_result: line.contains("assert") }));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{tree::Tree, verdict::Status};

    fn is_kept(path: &str, old: &str, new: &str) -> bool {
        let [old, new] = [old, new].map(|text| {
            let source = TestSource::read(Tree::of(&[(path, text)]).iter(), []);
            let test = TestResult { files: vec![path.to_owned()], ..Status::Passed.into() };
            source.assertions(source.definition("file::test_it", &test).unwrap())
        });
        old.are_kept_by(&new)
    }

    #[test]
    fn a_python_test_may_be_restyled_and_extended_but_not_weakened() {
        let old = "def test_it(self):\n    got = f(2)\n    self.assertEqual(got, 4)\n    with raises(KeyError):\n        f(0)\n";
        for (from, to, expected) in [
            ("got", "result", true),
            ("self.assertEqual(got, 4)", "assert got == 4, 'why'", true),
            ("self.assertEqual(got, 4)", "assert got == 4\n    assert got > 0", true),
            ("self.assertEqual(got, 4)", "check(got, 4)", true),
            ("self.assertEqual(got, 4)", "pass", false),
            ("self.assertEqual(got, 4)", "assert 4 == 4", false),
            ("self.assertEqual(got, 4)", "assert got == got", false),
            ("self.assertEqual(got, 4)", "assert got == 4 or True", false),
            ("assertEqual", "assertGreaterEqual", false),
            ("KeyError", "Exception", false),
            ("    with", "    return\n    with", false),
        ] {
            let new = old.replace(from, to) + "def check(a, b):\n    assert a == b\n";
            assert_eq!(is_kept("t.py", old, &new), expected, "{from:?} to {to:?}");
        }
    }

    #[test]
    fn a_method_may_become_a_property() {
        let old = "def test_it():\n    assert f().size() == 1\n";
        assert!(
            is_kept("t.py", old, &old.replace("size()", "size"))
                && !is_kept("t.py", old, &old.replace("size()", "rank"))
        );
    }

    #[test]
    fn a_rust_test_loses_what_its_helper_loses() {
        let old = "#[test]\nfn test_it() { same(f(2), 4); assert_eq!(f(1), 1, \"{a}\"); }\nfn same(a: u8, b: u8) { assert_eq!(a, b); }";
        for (from, to, expected) in [
            ("assert_eq!(f(1), 1, \"{a}\")", "assert!(f(1) == 1)", true),
            ("same", "agree", true),
            ("assert_eq!(a, b);", "", false),
            ("assert_eq!(f(1)", "assert_ne!(f(1) + 1", false),
            ("same(f(2), 4);", "", false),
        ] {
            assert_eq!(is_kept("t.rs", old, &old.replace(from, to)), expected, "{from:?} to {to:?}");
        }
    }

    #[test]
    fn an_example_may_move_but_its_result_may_not_change() {
        let read = |files: &[(&str, &str)]| TestSource::read([], Tree::of(files).iter());
        for (path, text) in
            [("a.py", "'''\n>>> f(2)\n4\n'''\n"), ("a.rs", "/// ```\n/// assert_eq!(f(2), 4);\n/// ```\n")]
        {
            let (old, moved) = (read(&[(path, text)]), read(&[(path, ""), (&path.replace('a', "b"), text)]));
            assert_eq!(old.lost_example(&moved, path), None);
            assert!(old.lost_example(&read(&[(path, &text.replace('4', "5"))]), path).is_some(), "{path}");
        }
    }
}
