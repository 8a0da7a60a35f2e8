//! Small helpers for text that people and submissions supply.

use encoding_rs::{Encoding, UTF_8};
use unicode_normalization::UnicodeNormalization;

use crate::domain::error::{InvalidInput, invalid};

/// Decodes a text file as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one.
pub fn decode(bytes: &[u8]) -> Result<String, InvalidInput> {
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_length..]) {
        Some(text) => Ok(text.into_owned()),
        None if encoding != UTF_8 => Err("it is not valid UTF-16".into()),
        None => {
            let line = bytes[..Encoding::utf8_valid_up_to(bytes)].split(|&byte| byte == b'\n').count();
            Err(invalid!("line {line} is not UTF-8; save the file as UTF-8"))
        }
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(word, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// Adds "did you mean" to serde's message about an unknown field or variant.
pub fn suggest(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = message.contains("unknown field") || message.contains("unknown variant");
    match quoted.next().filter(|_| unknown).and_then(|word| Some((word, nearest(word, quoted)?))) {
        Some((word, meant)) => format!("unknown `{word}`; did you mean `{meant}`?"),
        None => message.to_owned(),
    }
}

/// Whether `text` can name something: short, on one line, and with no space at either end.
pub fn is_name(text: &str) -> bool {
    (1..=200).contains(&text.chars().count()) && text.trim() == text && !text.contains(char::is_control)
}

/// What the spellings of one name share: not its case, spacing, Unicode form or a closing full stop.
pub fn fold_spelling(name: &str) -> String {
    name.trim_end_matches('.').nfkc().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect()
}

/// Whether `c` is one of Unicode's `Bidi_Control` characters, which change the order in which text is shown.
pub fn is_bidi_control(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether any key or string holds a NUL, which PostgreSQL cannot store as text.
pub fn holds_nul(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::String(text) => text.contains('\0'),
        serde_json::Value::Array(items) => items.iter().any(holds_nul),
        serde_json::Value::Object(fields) => fields.iter().any(|(name, value)| name.contains('\0') || holds_nul(value)),
        _ => false,
    }
}

/// Names the first ten items and counts the rest.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(10).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        rest => format!("{named} and {rest} more"),
    }
}

/// At most `limit` bytes of `text`, with any cut marked and NUL, which PostgreSQL cannot hold, replaced.
pub fn clip(text: &str, limit: usize) -> String {
    let kept = text[..text.floor_char_boundary(limit)].replace('\0', "\u{fffd}");
    if text.len() > limit { kept + "…" } else { kept }
}

/// A Markdown code block that nothing in `code` can close.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat(code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_matches('\n'))
}

/// One word of a shell command, whatever it holds.
pub fn shell_word(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_are_not_text() {
        assert_eq!(decode(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode(b"\xff\xfea\0").unwrap(), "a");
        assert_eq!(decode(b"\xfe\xff\0a").unwrap(), "a");
        assert!(decode(b"a\n\xe9").unwrap_err().message().contains("line 2"));
        assert!([&b"\xff\xfea"[..], b"\xff\xfe\0\xd8"].iter().all(|bytes| decode(bytes).is_err()));
    }

    #[test]
    fn a_clip_never_splits_a_character() {
        assert_eq!(clip("a\0값", 3), "a\u{fffd}…");
    }
}
