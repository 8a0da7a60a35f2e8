//! The direction of imports, the types of errors, and the size of folders.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::LazyLock,
};

use proctor::{
    domain::{
        Tree, TreeLimit,
        syntax::{Syntax, line, parts, walk},
    },
    formats::folder,
};

pub fn sources(top: &str) -> Tree {
    let mut files = folder::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(top), TreeLimit::LOCAL).unwrap();
    files.retain(|path| path.name().ends_with(".rs") || path.name().ends_with(".py"));
    files
}

/// The modules of the service that each file names, as paths from the crate's root.
static IMPORTS: LazyLock<Vec<(Vec<String>, Vec<String>)>> = LazyLock::new(|| {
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
});

#[test]
fn each_layer_imports_only_from_those_below_it() {
    let declared = include_str!("../../service/lib.rs")
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    let layers = Vec::from_iter(declared.map(|line| line.trim_end_matches(';')));
    let depth = |module: &[String]| layers.iter().position(|layer| *layer == module[0]);
    assert!(IMPORTS.len() > 1000);
    let upward = Vec::from_iter(IMPORTS.iter().filter(|(from, to)| depth(to).is_some_and(|to| Some(to) < depth(from))));
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn no_modules_of_the_domain_or_the_command_line_form_a_cycle() {
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for (from, to) in IMPORTS.iter().filter(|(from, _)| ["domain", "cli"].contains(&from[0].as_str())) {
        let is_reexport = |name: &String| name.starts_with(char::is_uppercase);
        let hides_its_module = from[0] == "domain" && to[0] == "domain" && to.get(1).is_some_and(is_reexport);
        assert!(!hides_its_module, "{from:?} must name the module that {to:?} is in, or a cycle could go unseen");
        // An import counts between the two modules that stand side by side where the paths part.
        if let Some(depth) = from.iter().zip(to).position(|(from, to)| from != to) {
            uses.entry(from[..=depth].join("::")).or_default().insert(to[..=depth].join("::"));
        }
    }
    assert!(uses["cli::client"].contains("cli::terminal"));
    while let Some(leaf) = uses.keys().find(|name| uses[*name].iter().all(|used| !uses.contains_key(used))).cloned() {
        uses.remove(&leaf);
    }
    assert_eq!(uses, BTreeMap::new());
}

#[test]
fn errors_have_types_and_only_the_store_names_the_drivers() {
    let mut faults = Vec::new();
    for (path, file) in sources("service").iter() {
        let syntax = Syntax::parse(path.as_str(), str::from_utf8(file.content()).unwrap()).unwrap();
        for node in walk(syntax.root(), |_| true) {
            let text = syntax.text(node);
            let is_fault = match node.kind() {
                "generic_type" => syntax.field(node, "type").ends_with("Result") && text.ends_with(", String>"),
                "type_item" => ["type Err = String;", "type Error = String;"].contains(&text),
                _ => ["sqlx::Error", "sqlx::Result"].contains(&text) && path.inside("store").is_none(),
            };
            faults.extend(is_fault.then(|| format!("{path}:{}: {text}", line(node))));
        }
    }
    assert!(faults.is_empty(), "use `InvalidInput`, an enum, or the store's own names: {faults:#?}");
}

/// The compiler builds all that a `pub async fn` reaches into the unit tests' binary, whether or not a test calls it.
#[test]
fn only_the_async_functions_that_these_tests_call_are_public() {
    let mut public = Vec::new();
    for (_, file) in sources("service").iter() {
        let lines = str::from_utf8(file.content()).unwrap().lines();
        public.extend(lines.filter_map(|line| Some(line.strip_prefix("pub async fn ")?.split_once('(')?.0.to_owned())));
    }
    assert_eq!(public, ["issue_due", "migrate"], "make the others `pub(crate)`");
}

/// `make test` builds with every feature, so no compiler sees whether the default build needs an optional crate.
#[test]
fn only_the_kubernetes_backend_uses_its_crates() {
    for (path, file) in sources("service").iter().filter(|(path, _)| path.inside("sandbox/kubernetes").is_none()) {
        let text = str::from_utf8(file.content()).unwrap();
        assert!(!text.contains("kube::") && !text.contains("k8s_openapi"), "{path}");
    }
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
