//! Edit formats that agents send in place of a diff, so that a refusal can say what was sent.

/// Why the patch is refused, if it is in one of them. Ask only of a patch that does not read as a diff.
pub fn refusal(lines: &[&[u8]]) -> Option<String> {
    // In a real diff, an indented marker is a line of context.
    let is_diff = lines.iter().any(|line| line.starts_with(b"+++ "));
    let format = lines.iter().find_map(|line| format_of(if is_diff { line } else { line.trim_ascii_start() }))?;
    Some(format!("it is {format}, not a unified diff; send the output of `git diff`, or whole files"))
}

fn format_of(line: &[u8]) -> Option<&'static str> {
    let envelope = ["*** Begin Patch", "*** Update File:", "*** Add File:", "*** Delete File:"];
    let rule = line.iter().take_while(|byte| matches!(byte, b'<' | b'-')).count();
    if envelope.iter().any(|start| line.starts_with(start.as_bytes())) {
        Some("a Codex `apply_patch` envelope (`*** Begin Patch`)")
    } else if rule >= 4 && line[rule..].trim_ascii().eq_ignore_ascii_case(b"SEARCH") {
        Some("a search/replace block (`<<<<<<< SEARCH`)")
    } else {
        None
    }
}
