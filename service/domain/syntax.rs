//! Python and Rust source as syntax trees.

use tree_sitter::{Node, Parser, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    Rust,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }
}

pub struct Syntax<'a> {
    pub language: Language,
    pub source: &'a str,
    tree: Tree,
}

impl<'a> Syntax<'a> {
    /// `None` for a file of another language.
    pub fn parse(path: &str, source: &'a str) -> Option<Self> {
        let (language, mut parser) = (Language::of(path)?, Parser::new());
        let grammar = match language {
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::Rust => tree_sitter_rust::LANGUAGE,
        };
        parser.set_language(&grammar.into()).ok()?;
        Some(Self { language, source, tree: parser.parse(source, None)? })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of a node's field; empty if it has none.
    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    /// The outer attributes of a Rust item or statement, without blanks: `#[cfg(test)]`.
    pub fn attributes(&self, node: Node) -> Vec<String> {
        std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling)
            .filter(|sibling| !is_comment(*sibling))
            .take_while(|sibling| sibling.kind() == "attribute_item")
            .map(|attribute| self.text(attribute).split_whitespace().collect())
            .collect()
    }

    /// A function's name after those of the classes, types and functions around it: `Version.__lt__`, `Version::cmp`.
    pub fn function_at(&self, node: Node) -> Option<String> {
        let mut names: Vec<&str> = lineage(node)
            .skip_while(|outer| !is_function(*outer))
            .filter_map(|outer| match outer.kind() {
                "impl_item" => self.field(outer, "type").split('<').next(),
                "class_definition" | "trait_item" => Some(self.field(outer, "name")),
                _ => is_function(outer).then(|| self.field(outer, "name")),
            })
            .collect();
        names.reverse();
        (!names.is_empty()).then(|| names.join(if self.language == Language::Rust { "::" } else { "." }))
    }
}

/// The named nodes from `top` down, in source order, without those that `enters` refuses and all below them.
///
/// It does not recurse, so that no depth of nesting can exhaust the stack.
pub fn walk<'t>(top: Node<'t>, mut enters: impl FnMut(Node<'t>) -> bool) -> impl Iterator<Item = Node<'t>> {
    let mut pending = vec![top];
    std::iter::from_fn(move || {
        loop {
            let node = pending.pop()?;
            if enters(node) {
                pending.extend(parts(node).into_iter().rev());
                return Some(node);
            }
        }
    })
}

/// A node's named children, without comments.
pub fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

/// A node, then its parent, and so on.
pub fn lineage(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

pub fn is_function(node: Node) -> bool {
    matches!(node.kind(), "function_definition" | "function_item")
}

pub fn is_comment(node: Node) -> bool {
    matches!(node.kind(), "comment" | "line_comment" | "block_comment" | "line_continuation")
}

/// The 1-based line on which a node starts.
pub fn line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}
