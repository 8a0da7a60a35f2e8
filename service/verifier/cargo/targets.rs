//! The targets that Cargo manifests declare.

use crate::domain::{File, Tree, TreePath, text};

/// The workspace as `setup` sees it. Cargo refuses to build when a declared test is absent, and a hidden one is, so
/// each gets an empty stand-in.
pub fn workspace_for_setup(workspace: &Tree) -> Tree {
    let mut tree = workspace.clone();
    for (manifest, kind, target) in declared_targets(workspace) {
        let text = |key: &str| target.get(key).and_then(toml::Value::as_str);
        let folder = manifest.as_str().trim_end_matches("Cargo.toml");
        let places = match (kind, text("path"), text("name")) {
            ("test", Some(path), _) => vec![format!("{folder}{path}")],
            ("test", None, Some(name)) => [".rs", "/main.rs"].map(|end| format!("{folder}tests/{name}{end}")).into(),
            _ => continue,
        };
        if let Ok(path) = TreePath::new(&places[0])
            && !places.iter().any(|place| TreePath::new(place).is_ok_and(|place| tree.contains(place.as_str())))
        {
            tree.insert(path, File::regular("fn main() {}\n"));
        }
    }
    tree
}

/// The manifest, kind and name of each target with `harness = false`, which `cargo metadata` does not tell.
pub fn harnessless_targets(tree: &Tree) -> Vec<[String; 3]> {
    let described = declared_targets(tree).into_iter().filter_map(|(path, kind, target)| {
        let name = target.get("name").and_then(toml::Value::as_str).filter(|_| kind != "lib");
        (!target.get("harness")?.as_bool()?).then(|| [path.as_str(), kind, name.unwrap_or_default()].map(str::to_owned))
    });
    described.collect()
}

/// The manifest, kind and table of each target that a manifest in the tree declares.
fn declared_targets(tree: &Tree) -> Vec<(&TreePath, &'static str, toml::Value)> {
    let mut found = Vec::new();
    for (path, file) in tree.iter().filter(|(path, _)| path.name() == "Cargo.toml") {
        // Cargo itself reports a manifest that cannot be read, if the build needs it.
        let Some(manifest) = text::decode(file.content()).ok().and_then(|text| text.parse::<toml::Table>().ok()) else {
            continue;
        };
        for kind in ["lib", "bin", "test", "example", "bench"] {
            let Some(section) = manifest.get(kind) else { continue };
            let targets = section.as_array().map_or(std::slice::from_ref(section), Vec::as_slice);
            found.extend(targets.iter().map(|target| (path, kind, target.clone())));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setup_gets_a_stand_in_for_each_declared_test_that_is_hidden() {
        let manifest = "test = [{ name = 'a', path = 'checks/a.rs' }, { name = 'b' }, { name = 'c' }]";
        let tree = workspace_for_setup(&Tree::of(&[("x/Cargo.toml", manifest), ("x/tests/c/main.rs", "")]));
        let paths: Vec<_> = tree.paths().map(TreePath::as_str).collect();
        assert_eq!(paths, ["x/Cargo.toml", "x/checks/a.rs", "x/tests/b.rs", "x/tests/c/main.rs"]);
    }

    #[test]
    fn targets_without_a_harness_are_found_however_the_manifest_spells_them() {
        let tree = Tree::of(&[
            ("Cargo.toml", "\u{feff}[[test]]\r\nname = 'ui'\r\nharness = false\r\n[[test]]\r\nname = 'api'\r\n"),
            ("a/Cargo.toml", "bench = [{ name = 'speed', harness = false }]\nlib.harness = false\n"),
            ("fixtures/Cargo.toml", "[[broken"),
        ]);
        let expected = [["Cargo.toml", "test", "ui"], ["a/Cargo.toml", "lib", ""], ["a/Cargo.toml", "bench", "speed"]];
        assert_eq!(harnessless_targets(&tree), expected);
    }
}
