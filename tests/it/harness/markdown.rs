//! Runs the examples of a Markdown page.
//!
//! Each `sh` block runs in order, in one folder, and must succeed. A `json` block that comes straight after it must
//! match what it printed: objects may have more fields and arrays more items, `"..."` matches any value, and
//! `"$NAME"` matches any text and gives it to later blocks as a variable. A `text` block in that place lists lines
//! that the output must contain. Variables that a block sets last to the end of the page. To show a command
//! without running it, label its block `console`.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::Value;
use tempfile::TempDir;

use super::Server;

struct Block {
    language: String,
    text: String,
    line: usize,
    /// The anchor of the `##` heading above it.
    section: String,
    /// Only blank lines separate it from the block before.
    follows_on: bool,
}

/// Runs a page, named from the top of the repository, and gives the commands that it ran. `page.md#anchor` runs
/// only the section under that `##` heading.
///
/// Blocks have `proctor` on their path, `PROCTOR_URL`, `PROCTOR_SOURCE`, and `PROCTOR_DATA_DIR` with its `tokens` folder.
pub async fn run_examples(server: &Server, page: &str) -> Vec<String> {
    let (file, section) = page.split_once('#').unwrap_or((page, ""));
    let mut blocks = blocks(&fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap());
    blocks.retain(|block| section.is_empty() || block.section == section);
    let (folder, state) = (TempDir::new().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let (mut captured, mut commands) = (BTreeMap::new(), Vec::new());
    for (at, block) in blocks.iter().enumerate().filter(|(_, block)| block.language == "sh") {
        let script = format!("set -aeuo pipefail\nsource \"$0\"\n{}\nexport -p > \"$0\"", block.text);
        let mut shell = server.command("bash");
        shell.args(["-c", &script]).arg(state.path()).current_dir(&folder).envs(&captured);
        shell.env("PROCTOR_SOURCE", env!("CARGO_MANIFEST_DIR"));
        let output = shell.output().await.unwrap();
        let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let place = format!("{file}:{}\n{}{printed}{errors}", block.line, block.text);
        assert!(output.status.success(), "the example failed at {place}");
        let shown = blocks.get(at + 1).filter(|next| next.follows_on);
        let as_shown = match shown.map(|shown| (shown.language.as_str(), &shown.text)) {
            Some(("json", shown)) => {
                let [shown, got] = [shown.as_str(), &printed].map(|text| serde_json::from_str(text).expect(&place));
                matches(&shown, &got, &mut captured)
            }
            Some(("text", shown)) => shown.lines().all(|line| printed.contains(line)),
            _ => true,
        };
        assert!(as_shown, "the output is not as shown at {place}");
        commands.push(block.text.clone());
    }
    assert!(!commands.is_empty(), "{page} has no examples");
    commands
}

fn blocks(page: &str) -> Vec<Block> {
    let (mut blocks, mut follows_on, mut section) = (Vec::new(), false, String::new());
    let mut lines = page.lines().zip(1..);
    while let Some((text, line)) = lines.next() {
        if let Some(language) = text.strip_prefix("```") {
            let inside = lines.by_ref().take_while(|(text, _)| *text != "```");
            let text = inside.flat_map(|(text, _)| [text, "\n"]).collect();
            blocks.push(Block { language: language.to_owned(), text, line, section: section.clone(), follows_on });
            follows_on = true;
        } else {
            follows_on &= text.is_empty();
            if let Some(heading) = text.strip_prefix("## ") {
                section = heading.to_lowercase().replace(' ', "-");
            }
        }
    }
    blocks
}

fn matches(shown: &Value, got: &Value, captured: &mut BTreeMap<String, String>) -> bool {
    match (shown, got) {
        (Value::String(shown), _) if shown == "..." => true,
        (Value::String(shown), Value::String(got)) if shown.starts_with('$') => {
            captured.entry(shown[1..].to_owned()).or_insert_with(|| got.clone()) == got
        }
        (Value::Object(shown), Value::Object(got)) => {
            shown.iter().all(|(field, shown)| got.get(field).is_some_and(|got| matches(shown, got, captured)))
        }
        (Value::Array(shown), Value::Array(got)) if !shown.is_empty() => {
            shown.iter().all(|shown| got.iter().any(|got| matches(shown, got, captured)))
        }
        (Value::Number(shown), Value::Number(got)) => shown.as_f64() == got.as_f64(),
        _ => shown == got,
    }
}

#[test]
fn an_example_matches_only_what_it_shows() {
    let check = |shown: &str, got: &str| {
        matches(&serde_json::from_str(shown).unwrap(), &serde_json::from_str(got).unwrap(), &mut BTreeMap::new())
    };
    assert!(check(r#"{"a": [1], "b": "...", "c": "$X", "d": "$X"}"#, r#"{"a": [2, 1], "b": 0, "c": "x", "d": "x"}"#));
    assert!(!check(r#"{"c": "$X", "d": "$X"}"#, r#"{"c": "x", "d": "y"}"#));
    assert!(!check(r#"{"a": "..."}"#, "{}"));
    assert!(!check("[]", "[1]"));
    assert!(!check("[1]", "[2]"));
}
