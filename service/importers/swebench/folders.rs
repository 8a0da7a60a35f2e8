//! The harness's task repositories, which keep each row as a folder: `tasks/ID/task.yaml` and the files beside it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use super::Instance;
use crate::domain::{InvalidInput, invalid, text};

const METADATA: &str = "task.yaml";
const TESTS: &str = "tests.json";
const KEYS: [&str; 6] = ["instance_id", "repo", "base_commit", "image", "log_parser", "eval_type"];
const COLUMNS: [(&str, &str); 4] = [
    ("patch", "gold.patch"),
    ("test_patch", "test.patch"),
    ("eval_script", "eval.sh"),
    ("problem_statement", "problem_statement.md"),
];

/// The task folders of a task repository or of its `tasks/`, or the one that `dir` is.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>, InvalidInput> {
    if dir.join(METADATA).is_file() {
        return Ok(vec![dir.to_owned()]);
    }
    let top = Some(dir.join("tasks")).filter(|tasks| tasks.is_dir()).unwrap_or_else(|| dir.to_owned());
    let entries = fs::read_dir(&top).map_err(|error| invalid!("cannot read {}: {error}", top.display()))?;
    // One that has lost its `task.yaml` must be refused, or the data set would shrink unnoticed.
    let is_task = |folder: &PathBuf| [METADATA, TESTS].iter().any(|name| folder.join(name).is_file());
    let mut folders = Vec::from_iter(entries.flatten().map(|entry| entry.path()).filter(is_task));
    folders.sort();
    if folders.is_empty() { Err(invalid!("no folder in {} holds a {METADATA}", top.display())) } else { Ok(folders) }
}

pub fn read(folder: &Path) -> Result<Instance, InvalidInput> {
    let file = |name: &str| {
        let bytes = fs::read(folder.join(name)).map_err(|error| invalid!("cannot read {name}: {error}"))?;
        text::decode(&bytes).map_err(|cause| invalid!("{name}: {cause}"))
    };
    let mut row = metadata(&file(METADATA)?)?;
    row.append(&mut serde_json::from_str(&file(TESTS)?).map_err(|error| invalid!("{TESTS}: {error}"))?);
    for (column, name) in COLUMNS {
        row.insert(column.to_owned(), file(name)?.into());
    }
    serde_path_to_error::deserialize(Value::Object(row)).map_err(|error| invalid!("{METADATA} or {TESTS}: {error}"))
}

/// The values of `KEYS`. The harness writes each as one word on its key's line, so no more of YAML is read.
fn metadata(yaml: &str) -> Result<Map<String, Value>, InvalidInput> {
    let mut row = Map::new();
    for (number, line) in (1..).zip(yaml.lines()) {
        let Some((key, rest)) = line.split_once(':') else { continue };
        let key = unquoted(key.trim_end());
        if !KEYS.contains(&key) {
            continue;
        }
        let written = rest.split(" #").next().unwrap_or(rest).trim();
        let value = unquoted(written);
        let is_word = value.chars().all(|letter| letter.is_alphanumeric() || "_-./:@+".contains(letter));
        if written.is_empty() || !(is_word || written == "~") {
            return Err(invalid!("{METADATA}, line {number}: `{key}` must be one word, on the same line"));
        }
        row.insert(key.to_owned(), if matches!(written, "null" | "~") { Value::Null } else { value.into() });
    }
    Ok(row)
}

fn unquoted(text: &str) -> &str {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
