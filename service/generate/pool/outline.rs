//! Where a source file's function bodies and inline test modules are.

use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use crate::generate::syntax::{Syntax, is_function, line, parts};

pub struct Body {
    pub bytes: Range<usize>,
    pub lines: RangeInclusive<u32>,
    /// A Rust `const fn`, which can have no side effect.
    pub is_const: bool,
}

/// The bodies of the outermost functions, in order.
pub fn bodies(path: &str, source: &str) -> Vec<Body> {
    let Some(syntax) = Syntax::parse(path, source) else { return Vec::new() };
    let (mut found, mut pending) = (Vec::new(), vec![syntax.root()]);
    while let Some(node) = pending.pop() {
        let Some(body) = node.child_by_field_name("body").filter(|_| is_function(node)) else {
            pending.extend(parts(node).into_iter().rev());
            continue;
        };
        let says_const =
            |part: &Node| part.kind() == "function_modifiers" && source[part.byte_range()].contains("const");
        found.push(Body {
            bytes: body.byte_range(),
            lines: line(body)..=body.end_position().row as u32 + 1,
            is_const: parts(node).iter().any(says_const),
        });
    }
    found
}

/// The file without the bodies of its functions: enough to install, and nothing to compare a bug with.
pub fn skeleton(path: &str, source: &str) -> String {
    let stub = if path.ends_with(".rs") { "{ unimplemented!() }" } else { "raise NotImplementedError" };
    let mut text = source.to_owned();
    for body in bodies(path, source).into_iter().rev() {
        text.replace_range(body.bytes, stub);
    }
    text
}

/// Moves a Rust file's `#[cfg(test)]` modules to files beside it, where an agent cannot edit them and so they count.
///
/// Gives the rest of the source, and each new file's path and text.
pub fn without_inline_tests(path: &str, source: &str) -> (String, Vec<(String, String)>) {
    let (mut text, mut moved) = (source.to_owned(), Vec::new());
    let Some(syntax) = Syntax::parse(path, source) else { return (text, moved) };
    for module in parts(syntax.root()).into_iter().rev().filter(|node| node.kind() == "mod_item") {
        let (Some(name), Some(body)) = (module.child_by_field_name("name"), module.child_by_field_name("body")) else {
            continue;
        };
        if syntax.attributes(module).iter().any(|attribute| attribute == "#[cfg(test)]") && !body.has_error() {
            let place = format!("{}_{}.rs", path.trim_end_matches(".rs"), &source[name.byte_range()]);
            let (file, head) =
                (place.rsplit('/').next().unwrap_or(&place), &source[module.start_byte()..name.end_byte()]);
            text.replace_range(module.byte_range(), &format!("#[path = {file:?}]\n{head};"));
            moved.push((place, source[body.start_byte() + 1..body.end_byte() - 1].to_owned()));
        }
    }
    (text, moved)
}
