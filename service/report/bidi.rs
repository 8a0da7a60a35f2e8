//! Bidirectional control characters reorder the text around them, so a diff could read as other code than was graded.

use crate::domain::text::is_bidi_control;

/// Shows each one in a page as an escape, such as `\u{202e}`. The whole page is done at once, so that no template can
/// forget to. A field's `value` is left alone, because the form must send it back as it was.
pub fn escaped(html: String) -> String {
    if !html.contains(is_bidi_control) {
        return html;
    }
    // Users' own quotes and angle brackets are already entities, so these are the templates'.
    let (mut shown, mut in_tag, mut in_value) = (String::with_capacity(html.len()), false, false);
    for letter in html.chars() {
        match letter {
            '<' | '>' => in_tag = letter == '<',
            '"' => in_value = in_tag && shown.ends_with(" value="),
            _ => {}
        }
        if is_bidi_control(letter) && !in_value {
            shown.extend(letter.escape_unicode());
        } else {
            shown.push(letter);
        }
    }
    shown
}
