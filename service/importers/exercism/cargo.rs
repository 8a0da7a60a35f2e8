//! A Rust exercise's package. No submission can fetch a crate, so its manifest lists the example's crates too.

use toml::{Table, Value};

use crate::domain::{File, InvalidInput, Tree, TreePath, invalid, text};

pub const MANIFEST: &str = "Cargo.toml";
const CRATE_LISTS: [&str; 4] = ["dependencies", "dev-dependencies", "build-dependencies", "target"];

pub struct Package {
    manifest: Table,
}

impl Package {
    /// Takes only the crates and features from the example's manifest.
    pub fn new(stub: &File, example: Option<&File>) -> Result<Self, InvalidInput> {
        let mut manifest = parse(stub).map_err(|cause| invalid!("{MANIFEST}: {cause}"))?;
        let example = example.map(parse).transpose().map_err(|cause| invalid!("the example's {MANIFEST}: {cause}"))?;
        for (section, more) in example.unwrap_or_default() {
            if let Value::Table(more) = more
                && (CRATE_LISTS.contains(&section.as_str()) || section == "features")
                && let Value::Table(own) = manifest.entry(section).or_insert_with(|| Table::new().into())
            {
                own.extend(more);
            }
        }
        Ok(Self { manifest })
    }

    pub fn file(&self) -> File {
        File::regular(self.manifest.to_string())
    }

    /// The keys of `task.toml` that run every test.
    pub fn keys(&self, hidden: &Tree, in_release_mode: bool) -> Result<Table, InvalidInput> {
        let is_root = |path: &&str| match path.split('/').collect::<Vec<_>>()[..] {
            ["tests", name] => name.ends_with(".rs"),
            ["tests", _, name] => name == "main.rs",
            _ => false,
        };
        let targets = Vec::from_iter(hidden.paths().map(TreePath::as_str).filter(is_root));
        if targets.is_empty() {
            return Err("tests/ holds no test, and one in src/ could be edited away; move the tests there".into());
        }
        let flags = [self.has("features").then_some("--all-features"), in_release_mode.then_some("--release")];
        let args = Vec::from_iter(flags.into_iter().flatten());
        let mut sandbox = Table::from_iter([("timeout_seconds".to_owned(), Value::from(120))]);
        if CRATE_LISTS.iter().any(|section| self.has(section)) {
            // Some stubs are not meant to compile. Their crates are built all the same.
            let build = [&["cargo build --tests --keep-going"][..], &args[..], &["|| true"]].concat().join(" ");
            sandbox.insert("setup".into(), vec!["cargo fetch", build.as_str()].into());
        }
        let keys = [("run", Value::from(targets)), ("args", args.into()), ("sandbox", sandbox.into())];
        Ok(keys.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// Where grading differs from what the exercise's own instructions say.
    pub fn advice(&self) -> String {
        let bonus = if self.has("features") { " Every Cargo feature is on, so do the bonus tasks too." } else { "" };
        format!(" Only the crates in `{MANIFEST}` are available.{bonus}")
    }

    fn has(&self, section: &str) -> bool {
        self.manifest.get(section).and_then(Value::as_table).is_some_and(|entries| !entries.is_empty())
    }
}

fn parse(file: &File) -> Result<Table, InvalidInput> {
    text::decode(file.content())?.parse::<Table>().map_err(InvalidInput::new)
}
