//! Which lines of the sources one suite runs.

use std::collections::{BTreeMap, BTreeSet};

use super::{PoolError, lab::Lab, outline};
use crate::domain::{Tree, task::Verifier, text::shell_word};

const PLUGIN: &str = include_str!("../../../sandbox-images/generate/proctor_coverage.py");
const HITS: &str = "/tmp/proctor-hits";

pub type Lines = BTreeMap<String, BTreeSet<u32>>;

/// Empty if it cannot be measured, as when the tests run the project in another process.
pub(crate) async fn measure(lab: &Lab<'_>, suite: &str) -> Result<Lines, PoolError> {
    if lab.project.verifier == Verifier::Cargo { by_function(lab, suite).await } else { by_line(lab, suite).await }
}

fn arguments(lab: &Lab) -> String {
    lab.options.args.iter().map(|word| shell_word(word) + " ").collect()
}

async fn by_line(lab: &Lab<'_>, suite: &str) -> Result<Lines, PoolError> {
    let mut tree = lab.project.files.clone();
    tree.overlay(&Tree::of(&[("proctor_coverage.py", PLUGIN)]));
    let path = if tree.contains("src/__init__.py") { "" } else { "PYTHONPATH=\"$PWD/src${PYTHONPATH:+:$PYTHONPATH}\"" };
    // The project's own options may start other processes or another tracer.
    let pytest = "python3 -B -m pytest -q --tb=no --assert=plain -o addopts= -p proctor_coverage";
    let output = lab.shell(format!("{path} {pytest} {}{}", arguments(lab), shell_word(suite)), tree).await?;
    let mut lines = Lines::new();
    for (path, line) in String::from_utf8_lossy(&output.events).lines().filter_map(|entry| entry.rsplit_once(':')) {
        if lab.project.sources.contains_key(path) {
            lines.entry(path.to_owned()).or_default().extend(line.parse::<u32>());
        }
    }
    Ok(lines)
}

/// Each function leaves a file when it is first called. That needs no tool beyond the compiler.
async fn by_function(lab: &Lab<'_>, suite: &str) -> Result<Lines, PoolError> {
    let (mut tree, mut functions) = (lab.project.files.clone(), Vec::new());
    for (path, source) in &lab.project.sources {
        let mut text = source.clone();
        for body in outline::bodies(path.as_str(), source).into_iter().rev() {
            let inside = body.bytes.start + 1;
            let is_probed =
                !body.is_const && !["#!", "//!"].iter().any(|mark| source[inside..].trim_start().starts_with(mark));
            if is_probed {
                text.insert_str(inside, &probe(functions.len()));
            }
            functions.push((path, body.lines, is_probed));
        }
        tree.insert(path.clone(), lab.project.rewritten(path, text));
    }
    let (package, target) = suite.split_once("::").unwrap_or_default();
    let target = match target.split_once('/').unwrap_or(("test", target)) {
        ("lib", _) => "--lib".to_owned(),
        (kind, name) => shell_word(&format!("--{kind}={name}")),
    };
    let test = format!("cargo test --offline -p {} {target} {}", shell_word(package), arguments(lab));
    let output = lab.shell(format!("mkdir {HITS}; {test}; ls {HITS} >&3"), tree).await?;
    let hits: BTreeSet<usize> = String::from_utf8_lossy(&output.events).lines().flat_map(str::parse).collect();
    let mut lines = Lines::new();
    for (at, (path, range, is_probed)) in functions.into_iter().enumerate() {
        if hits.contains(&at) || (!is_probed && !hits.is_empty()) {
            lines.entry(path.to_string()).or_default().extend(range);
        }
    }
    Ok(lines)
}

fn probe(number: usize) -> String {
    format!(
        "#[allow(warnings, unused_extern_crates, unused_qualifications)] {{ extern crate std as probe; \
         static ONCE: probe::sync::Once = probe::sync::Once::new(); \
         ONCE.call_once(|| {{ let _ = probe::fs::write(\"{HITS}/{number}\", \"\"); }}); }};"
    )
}
