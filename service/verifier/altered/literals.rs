//! Changing one literal so that it still looks like a real value: the same type, sign and width where that can be.

use super::{
    assertions::Rewrite,
    tokens::{Dialect, Kind, Token, flatten, tokenize},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// The least change, which an equality notices.
    Step,
    /// Past any tolerance, and into no honest collection.
    Far,
}

const FLIPS: [(&str, &str); 4] = [("True", "False"), ("False", "True"), ("true", "false"), ("false", "true")];

pub fn altered(token: &Token, distance: Distance, dialect: Dialect) -> Option<Rewrite> {
    match token.kind {
        Kind::Number => Some((token.bytes(), number(token.text, distance)?)),
        Kind::Text => {
            let (start, content) = token.content();
            let prefix = &token.text[..start - token.start];
            let is_template = prefix.contains(['f', 'F']) || (dialect != Dialect::Python && content.contains('$'));
            let is_letter = matches!(dialect, Dialect::Rust | Dialect::Go) && prefix.ends_with('\'');
            let changed = text(content, if is_letter { Distance::Step } else { distance });
            (!is_template).then(|| (start..start + content.len(), changed))
        }
        Kind::Word => match FLIPS.iter().find(|(word, _)| token.is(word)) {
            Some((_, flipped)) => Some((token.bytes(), (*flipped).to_owned())),
            None => (dialect == Dialect::Shell).then(|| (token.bytes(), text(token.text, distance))),
        },
        Kind::Symbol | Kind::Group => None,
    }
}

/// One rewrite for each value that a file of data holds under one of these keys.
pub fn under_keys(data: &str, keys: &[&str]) -> Vec<Rewrite> {
    let tokens = tokenize(data, Dialect::Python);
    let all = flatten(&tokens);
    let is_key = |at: &usize| keys.contains(&all[*at].content().1) && (all[at + 1].is(":") || all[at + 1].is("="));
    let value = |at: usize| {
        let value = all[at + 2..].iter().find(|token| !token.is("-"))?;
        let mut leaves = flatten(std::slice::from_ref(*value)).into_iter().rev();
        leaves.find_map(|leaf| altered(leaf, Distance::Step, Dialect::Python))
    };
    (0..all.len().saturating_sub(2)).filter(is_key).filter_map(value).collect()
}

/// A rewrite of the last value in a file that is expected as a whole.
pub fn last_value(path: &str, data: &str) -> Option<Rewrite> {
    if path.ends_with(".json") || path.ends_with(".jsonl") {
        let tokens = tokenize(data, Dialect::Python);
        return flatten(&tokens).into_iter().rev().find_map(|leaf| altered(leaf, Distance::Step, Dialect::Python));
    }
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '.';
    let end = data.rfind(|letter: char| letter.is_ascii_alphanumeric())? + 1;
    let start = data[..end].trim_end_matches(is_part).len();
    Some((start..end, text(&data[start..end], Distance::Step)))
}

fn number(literal: &str, distance: Distance) -> Option<String> {
    let digits = literal.find(|c: char| !c.is_ascii_digit() && c != '_').unwrap_or(literal.len());
    let (whole, rest) = literal.split_at(digits);
    if whole == "0" && rest.starts_with(['x', 'b', 'o']) {
        let at = literal.find(['u', 'i']).unwrap_or(literal.len());
        let at = literal[..at].trim_end_matches('_').len() - 1;
        return Some(format!("{}{}{}", &literal[..at], u8::from(&literal[at..=at] == "0"), &literal[at + 1..]));
    }
    let is_float = rest.starts_with(['.', 'e', 'E']);
    match distance {
        Distance::Far if is_float => {
            let value: f64 = literal.replace('_', "").trim_end_matches(['f', 'F', 'j']).parse().ok()?;
            Some(format!("{:?}", (value * 1000.0 + 7919.0).round()))
        }
        Distance::Far => Some(format!("7919{whole}{rest}")),
        // The first digit, since a float may be too large for a step of one, or be compared loosely.
        Distance::Step if is_float => {
            let at = whole.find(|c| c != '0').or(rest.contains(['e', 'E']).then_some(0)).unwrap_or(digits - 1);
            Some(with_neighbour(literal, at))
        }
        Distance::Step => Some(with_neighbour(literal, whole.trim_end_matches('_').len() - 1)),
    }
}

fn text(content: &str, distance: Distance) -> String {
    let is_plain_number = content.parse::<f64>().is_ok() && content.starts_with(|c: char| c.is_ascii_digit());
    if let Some(changed) = is_plain_number.then(|| number(content, distance)).flatten() {
        return changed;
    }
    // What follows a backslash is an escape, however long.
    let is_plain = |at: &usize| {
        let before = content[..*at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '{');
        let escaped = &content[before.len()..*at];
        !before.ends_with('\\') || (!escaped.is_empty() && escaped.starts_with(['n', 't', 'r']))
    };
    let places = content.char_indices().rev().filter(|(_, letter)| letter.is_ascii_alphanumeric());
    match (places.map(|(at, _)| at).find(is_plain), distance) {
        (Some(at), Distance::Step) => with_neighbour(content, at),
        (None, Distance::Step) => format!("{content}z"),
        (_, Distance::Far) => format!("zq{content}7919"),
    }
}

/// Steps down where it can, so that a number stays within its type and a date within its month.
fn with_neighbour(text: &str, at: usize) -> String {
    let neighbour = match text.as_bytes()[at] {
        lowest @ (b'0' | b'1' | b'a' | b'A') => lowest + 1,
        other => other - 1,
    };
    format!("{}{}{}", &text[..at], neighbour as char, &text[at + 1..])
}
