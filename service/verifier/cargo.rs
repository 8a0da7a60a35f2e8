//! The `cargo` verifier.
//!
//! An id is `package::target::test`. An integration test's target is its bare name, as in `span::api::ends::empty`.
//! Any other target has its kind in front: `lib/span`, `bin/tool`, `example/demo`, `bench/speed`. So an id never
//! depends on which other targets exist. An entry of `run` is such a target, with or without `package::`, or `lib`,
//! or the path of a target's root file.
//!
//! Only tests defined in trusted files are run, `#[ignore]`d ones included; doctests never are. A target with
//! `harness = false` is one test named `main`, judged by its exit status alone. `args` go to `cargo test`, and those
//! after `--` to the test binaries.

use serde_json::{Value, json};

use super::{Plan, events};
use crate::domain::{
    results::Results,
    run::{Job, Output},
    text,
    tree::Tree,
};

pub fn job(plan: Plan) -> Job {
    let harnessless = harnessless_targets(&plan.tree);
    plan.into_job(&[("harnessless", harnessless.into())])
}

pub fn read(output: &Output, nonce: &str) -> Results {
    events::read(output, nonce)
}

/// The manifest, kind and name of each target with `harness = false`, which `cargo metadata` does not tell.
fn harnessless_targets(tree: &Tree) -> Vec<Value> {
    let mut found = Vec::new();
    for (path, file) in tree.iter().filter(|(path, _)| path.name() == "Cargo.toml") {
        // Cargo itself reports a manifest that cannot be read, if the build needs it.
        let Some(manifest) = text::decode(file.content()).ok().and_then(|text| text.parse::<toml::Table>().ok()) else {
            continue;
        };
        for kind in ["lib", "bin", "test", "example", "bench"] {
            let Some(section) = manifest.get(kind) else { continue };
            for target in section.as_array().map_or(std::slice::from_ref(section), Vec::as_slice) {
                if target.get("harness").and_then(toml::Value::as_bool) == Some(false) {
                    let name = target.get("name").and_then(toml::Value::as_str).filter(|_| kind != "lib");
                    found.push(json!([path, kind, name.unwrap_or_default()]));
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_without_a_harness_are_found_however_the_manifest_spells_them() {
        let tree = Tree::of(&[
            ("Cargo.toml", "\u{feff}[[test]]\r\nname = 'ui'\r\nharness = false\r\n[[test]]\r\nname = 'api'\r\n"),
            ("a/Cargo.toml", "bench = [{ name = 'speed', harness = false }]\nlib.harness = false\n"),
            ("fixtures/Cargo.toml", "[[broken"),
        ]);
        let expected =
            json!([["Cargo.toml", "test", "ui"], ["a/Cargo.toml", "lib", ""], ["a/Cargo.toml", "bench", "speed"]]);
        assert_eq!(Value::from(harnessless_targets(&tree)), expected);
    }
}
