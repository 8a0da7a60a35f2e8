//! Files that configure the test runner and the project both. An answer may change the project's part.

use toml::{Table, Value};

use crate::domain::{
    text,
    tree::{File, TreePath},
};

/// The runner's keys in each file. `*` is any key, or every table of a list.
const TOML_KEYS: [(&str, &[&str]); 2] = [
    ("pyproject.toml", &["tool/pytest", "tool/tox", "project/entry-points/pytest11"]),
    (
        "Cargo.toml",
        &[
            "test",
            "bench",
            "dev-dependencies",
            "target/*/dev-dependencies",
            "package/autotests",
            "profile/test",
            "lib/test",
            "lib/doctest",
            "lib/harness",
            "bin/*/test",
            "bin/*/harness",
        ],
    ),
];
const INI_FILES: [&str; 2] = ["setup.cfg", "tox.ini"];
const INI_SECTIONS: [&str; 4] = ["[pytest]", "[tool:pytest]", "[tox", "[testenv"];

pub fn may_hold_some(path: &TreePath) -> bool {
    INI_FILES.contains(&path.name()) || TOML_KEYS.iter().any(|(name, _)| *name == path.name())
}

/// The `given` file with the runner's settings of the `sealed` one, or `None` if it can be graded as it is.
///
/// A file that cannot be parsed stays as it is, for its own tool to refuse.
pub fn restored(path: &TreePath, sealed: Option<&File>, given: Option<&File>) -> Option<File> {
    restored_keys(path, sealed, given, |_| true)
}

/// As `restored`, for an image that has the dependencies of the `given` file.
pub fn restored_but_dependencies(path: &TreePath, sealed: Option<&File>, given: Option<&File>) -> Option<File> {
    restored_keys(path, sealed, given, |key| !key.ends_with("dependencies") && key != "bench")
}

fn restored_keys(
    path: &TreePath,
    sealed: Option<&File>,
    given: Option<&File>,
    wanted: fn(&str) -> bool,
) -> Option<File> {
    // Deleting or adding a crate is the answer's business.
    if sealed == given || (path.name() == "Cargo.toml" && given.is_none()) {
        return None;
    }
    let read = |file: Option<&File>| file.map_or(Some(String::new()), |file| text::decode(file.content()).ok());
    let (old, new) = (read(sealed)?, read(given)?);
    let restored = match TOML_KEYS.iter().find(|(name, _)| *name == path.name()) {
        Some((_, keys)) => restored_toml(&Vec::from_iter(keys.iter().copied().filter(|key| wanted(key))), &old, &new)?,
        None => restored_ini(&old, &new)?,
    };
    Some(File::regular(restored))
}

fn restored_toml(keys: &[&str], sealed: &str, given: &str) -> Option<String> {
    let (sealed, given) = (Value::Table(sealed.parse().ok()?), Value::Table(given.parse().ok()?));
    let mut restored = given.clone();
    for key in keys {
        restore(&Vec::from_iter(key.split('/')), Some(&sealed), &mut restored);
    }
    toml::to_string(&restored).ok().filter(|_| restored != given)
}

fn restore(key: &[&str], sealed: Option<&Value>, given: &mut Value) {
    match (key, given) {
        (["*", rest @ ..], Value::Array(targets)) => {
            for target in targets {
                let known = sealed.and_then(Value::as_array).into_iter().flatten();
                let same = known.into_iter().find(|old| old.get("name") == target.get("name"));
                restore(rest, same, target);
            }
        }
        (["*", rest @ ..], given @ Value::Table(_)) => {
            let tables = sealed.into_iter().chain([&*given]).filter_map(Value::as_table);
            for name in Vec::from_iter(tables.flat_map(Table::keys).cloned()) {
                restore(&[&[name.as_str()], rest].concat(), sealed, given);
            }
        }
        ([name], Value::Table(table)) => match sealed.and_then(|sealed| sealed.get(name)) {
            Some(value) => drop(table.insert((*name).to_owned(), value.clone())),
            None => drop(table.remove(*name)),
        },
        ([name, rest @ ..], Value::Table(table)) => {
            let existed = table.contains_key(*name);
            let inner = table.entry(*name).or_insert(Table::new().into());
            restore(rest, sealed.and_then(|sealed| sealed.get(name)), inner);
            if !existed && inner.as_table().is_some_and(Table::is_empty) {
                table.remove(*name);
            }
        }
        _ => {}
    }
}

fn restored_ini(sealed: &str, given: &str) -> Option<String> {
    let divided = |text: &str| {
        let (mut is_runners, mut parts) = (false, [String::new(), String::new()]);
        for line in text.lines() {
            if line.starts_with('[') {
                let heading = line.replace(' ', "");
                is_runners = INI_SECTIONS.iter().any(|section| heading.starts_with(section));
            }
            parts[usize::from(is_runners)].extend([line, "\n"]);
        }
        parts
    };
    let ([_, runners], [projects, changed]) = (divided(sealed), divided(given));
    (runners.trim() != changed.trim()).then(|| projects + &runners)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graded(name: &str, sealed: Option<&'static str>, given: Option<&'static str>) -> Option<String> {
        let (sealed, given) = (sealed.map(File::regular), given.map(File::regular));
        let file = restored(&TreePath::new(name).unwrap(), sealed.as_ref(), given.as_ref())?;
        Some(text::decode(file.content()).unwrap())
    }

    #[test]
    fn only_the_runners_keys_are_put_back() {
        let sealed = Some("package.name = 'a'\n[[test]]\nname = 't'\n[[bin]]\nname = 'b'\n");
        let honest = "# A comment.\npackage.name = 'a'\ntest = [{ name = 't' }]\nfeatures.x = []\n";
        assert_eq!(graded("Cargo.toml", sealed, Some(honest)), None);
        let rigged = "package = { name = 'a', autotests = false }\nfeatures.x = []\n\
            bin = [{ name = 'b', harness = false }]\ntarget.'cfg(unix)'.dev-dependencies.fake = '1'";
        let expected = "package.name = 'a'\nfeatures.x = []\ntest = [{ name = 't' }]\nbin = [{ name = 'b' }]\n\
            target.'cfg(unix)' = {}";
        assert_eq!(graded("Cargo.toml", sealed, Some(rigged)).unwrap().parse::<Table>(), expected.parse());
        assert_eq!(graded("Cargo.toml", sealed, Some("[[broken")), None);

        let strict = "[tool.pytest]\nstrict = true\n";
        assert_eq!(graded("pyproject.toml", Some(strict), None).as_deref(), Some(strict));
        assert_eq!(graded("a/pyproject.toml", None, Some(strict)).as_deref(), Some("[tool]\n"));
    }

    #[test]
    fn only_the_runners_sections_are_put_back() {
        let sealed = Some("[tool:pytest]\nxfail_strict = true\n\n[metadata]\nversion = 1\n");
        assert_eq!(
            graded("setup.cfg", sealed, Some("[metadata]\nversion = 2\n[tool:pytest]\nxfail_strict = true")),
            None
        );
        assert_eq!(
            graded("setup.cfg", sealed, Some("[tool:pytest]\naddopts = -k x\n[metadata]\nversion = 2")).as_deref(),
            Some("[metadata]\nversion = 2\n[tool:pytest]\nxfail_strict = true\n\n")
        );
    }
}
