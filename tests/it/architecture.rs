//! The direction of imports, and the size of folders.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use proctor::{
    domain::{
        syntax::{Syntax, parts},
        tree::{Tree, TreeLimit},
    },
    formats::folder,
};

fn sources(top: &str) -> Tree {
    let mut files = folder::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(top), TreeLimit::LOCAL).unwrap();
    files.retain(|path| path.name().ends_with(".rs") || path.name().ends_with(".py"));
    files
}

/// The modules of the service that each file names, as paths from the crate's root.
fn imports() -> Vec<(Vec<String>, Vec<String>)> {
    let mut found = Vec::new();
    for (path, file) in sources("service").iter() {
        let module = path.as_str().trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(str::to_owned);
        let (module, text) = (Vec::from_iter(module), str::from_utf8(file.content()).unwrap());
        let syntax = Syntax::parse(path.as_str(), text).unwrap();
        let mut pending = vec![(syntax.root(), Vec::<String>::new())];
        while let Some((node, prefix)) = pending.pop() {
            let with = |path: &str| [prefix.clone(), path.split("::").map(str::to_owned).collect()].concat();
            let words = match node.kind() {
                "mod_item" => continue,
                "scoped_use_list" => {
                    pending
                        .extend(node.child_by_field_name("list").map(|list| (list, with(syntax.field(node, "path")))));
                    continue;
                }
                "scoped_identifier" | "scoped_type_identifier" | "identifier" => with(syntax.text(node)),
                _ => {
                    pending.extend(parts(node).into_iter().map(|part| (part, prefix.clone())));
                    continue;
                }
            };
            match words[0].as_str() {
                "crate" => found.push((module.clone(), words[1..].to_vec())),
                "super" => found.push((module.clone(), [&module[..module.len() - 1], &words[1..]].concat())),
                _ => {}
            }
        }
    }
    found
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    let declared = include_str!("../../service/lib.rs").lines().filter_map(|line| line.strip_prefix("pub mod "));
    let layers = Vec::from_iter(declared.map(|line| line.trim_end_matches(';')));
    let depth = |module: &[String]| layers.iter().position(|layer| *layer == module[0]);
    let imports = imports();
    assert!(imports.len() > 1000);
    let upward = Vec::from_iter(imports.iter().filter(|(from, to)| depth(to).is_some_and(|to| Some(to) < depth(from))));
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn the_domains_features_form_no_cycle() {
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for (from, to) in imports().into_iter().filter(|(from, to)| from[0] == "domain" && to[0] == "domain") {
        if let (Some(from), Some(to)) = (from.get(1), to.get(1)) {
            uses.entry(from.clone()).or_default().extend((from != to).then(|| to.clone()));
        }
    }
    while let Some(leaf) = uses.keys().find(|name| uses[*name].iter().all(|used| !uses.contains_key(used))).cloned() {
        uses.remove(&leaf);
    }
    assert_eq!(uses, BTreeMap::new());
}

#[test]
fn no_folder_holds_more_than_twenty_source_files() {
    for top in ["service", "sandbox-images", "tests"] {
        let (files, mut counts) = (sources(top), BTreeMap::<&str, usize>::new());
        files.paths().for_each(|path| *counts.entry(path.folders().last().unwrap_or_default()).or_default() += 1);
        counts.retain(|_, count| *count > 20);
        assert_eq!(counts, BTreeMap::new(), "in {top}");
    }
}
