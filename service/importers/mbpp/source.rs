//! The names that a piece of Python defines, imports and uses.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::domain::{
    InvalidInput, invalid,
    syntax::{Syntax, is_function, parts, walk},
    text::clip,
};

#[derive(PartialEq)]
pub struct Source(String);

impl Source {
    /// Python reads every line ending as `\n`, in strings too.
    pub fn new(text: &str) -> Self {
        Self(text.replace("\r\n", "\n").replace('\r', "\n").trim().to_owned())
    }

    pub fn checked(field: &str, text: &str) -> Result<Self, InvalidInput> {
        let source = Self::new(text);
        match source.syntax().root().has_error() {
            true => Err(invalid!("`{field}` is not valid Python: {}", clip(&source.0, 200))),
            false => Ok(source),
        }
    }

    pub fn joined<'a>(pieces: impl Iterator<Item = &'a Self>) -> Self {
        Self::new(&pieces.map(Self::text).collect::<Vec<_>>().join("\n"))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    fn syntax(&self) -> Syntax<'_> {
        Syntax::parse("source.py", &self.0).expect("the Python grammar is built in")
    }

    pub fn is_assert(&self) -> bool {
        parts(self.syntax().root()).last().is_some_and(|last| last.kind() == "assert_statement")
    }

    /// The module's own functions, classes and variables.
    pub fn definitions(&self) -> BTreeSet<String> {
        let syntax = self.syntax();
        top_level(&syntax).flat_map(bound_by).map(|name| syntax.text(name).to_owned()).collect()
    }

    /// The names that are read here and bound nowhere here.
    pub fn free_names(&self) -> BTreeSet<String> {
        let syntax = self.syntax();
        let all = || walk(syntax.root(), |_| true);
        let bound: BTreeSet<&str> = all().flat_map(bound_by).map(|name| syntax.text(name)).collect();
        let is_label = |node: &Node| {
            node.parent().is_some_and(|parent| {
                let field = if parent.kind() == "keyword_argument" { "name" } else { "attribute" };
                parent.child_by_field_name(field) == Some(*node)
            })
        };
        let names = all().filter(|node| node.kind() == "identifier" && !is_label(node)).map(|node| syntax.text(node));
        names.filter(|name| !bound.contains(name)).map(str::to_owned).collect()
    }

    /// The module's import statements that may supply one of `names`.
    pub fn imports_of(&self, names: &BTreeSet<String>) -> Vec<Self> {
        let syntax = self.syntax();
        let supplies = |statement: &Node| {
            let module = statement.child_by_field_name("module_name");
            parts(*statement).into_iter().filter(|part| Some(*part) != module).any(|part| {
                let name = syntax.text(part.child_by_field_name("alias").unwrap_or(part));
                name == "*" || names.contains(name.split('.').next().unwrap_or(name))
            })
        };
        let imports =
            top_level(&syntax).filter(|node| matches!(node.kind(), "import_statement" | "import_from_statement"));
        imports.filter(supplies).map(|statement| Self::new(syntax.text(statement))).collect()
    }

    /// As the body of a function. A line that continues a string stays as it is.
    pub fn indented(&self) -> String {
        let syntax = self.syntax();
        let strings: Vec<_> = walk(syntax.root(), |_| true).filter(|node| node.kind() == "string").collect();
        let line = |(row, text): (usize, &str)| {
            let continues = |string: &Node| string.start_position().row < row && row <= string.end_position().row;
            format!("{}{text}\n", if text.is_empty() || strings.iter().any(continues) { "" } else { "    " })
        };
        self.0.lines().enumerate().map(line).collect()
    }
}

/// The nodes in the module's own scope.
fn top_level<'t>(syntax: &'t Syntax<'_>) -> impl Iterator<Item = Node<'t>> {
    let is_scope = |node: Node| is_function(node) || matches!(node.kind(), "class_definition" | "lambda");
    walk(syntax.root(), move |node| node.kind() != "for_in_clause" && !node.parent().is_some_and(is_scope))
}

/// The identifiers that one node binds, imports aside.
fn bound_by(node: Node<'_>) -> Vec<Node<'_>> {
    let target = match node.kind() {
        "function_definition" | "class_definition" | "named_expression" | "default_parameter" => {
            node.child_by_field_name("name")
        }
        "assignment" | "for_statement" | "for_in_clause" => node.child_by_field_name("left"),
        "parameters" | "lambda_parameters" | "as_pattern_target" => Some(node),
        _ => None,
    };
    let only_reads = |node: Node| matches!(node.kind(), "attribute" | "subscript" | "default_parameter" | "type");
    let inside = target.into_iter().flat_map(|target| walk(target, |node| !only_reads(node)));
    inside.filter(|node| node.kind() == "identifier").collect()
}
