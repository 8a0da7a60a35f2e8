//! Contest problems as training sets hold them: rows of inputs and outputs, made into `cases` tasks.

mod apps;
mod code_contests;
mod live_code_bench;
mod pickle;

use serde_json::Value;

use super::humaneval::require_python_name;
use crate::{
    domain::{
        InvalidInput, Tree, invalid,
        task::Match,
        text::{clip, fenced},
    },
    verifier::cases::{datum::Datum, languages::Language},
};

/// Marks a task whose statement allows several outputs, although its rows hold only one.
pub const SEVERAL_ANSWERS_LABEL: &str = "several_answers";
const SEVERAL_ANSWERS: [&str; 7] =
    ["print any", "output any", "return any", "any of them", "any one of them", "in any order", "any such"];
/// For problems whose answers have fractions. The absolute one is CodeContests's own.
const TOLERANCES: [(&str, f64); 2] = [("tolerance", 1e-5), ("relative_tolerance", 1e-6)];
/// The same for all, so that they share warm containers.
const RUN_SECONDS: f64 = 300.0;
const DISK_MB: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dataset {
    Apps,
    Taco,
    CodeContests,
    LiveCodeBench,
    /// `inputs` and `outputs` at the top of the row.
    Plain,
}

impl Dataset {
    pub fn of(row: &Value) -> Self {
        let has = |keys: &[&str]| keys.iter().any(|key| row.get(key).is_some());
        match () {
            _ if has(&live_code_bench::TESTS) => Self::LiveCodeBench,
            _ if has(&code_contests::TESTS) => Self::CodeContests,
            _ if has(&["input_output"]) && has(&["skill_types", "raw_tags"]) => Self::Taco,
            _ if has(&["input_output"]) => Self::Apps,
            _ => Self::Plain,
        }
    }

    /// What its own harness gives each case.
    fn seconds(self) -> f64 {
        match self {
            Self::Apps | Self::Taco => 4.0,
            Self::LiveCodeBench | Self::Plain => 6.0,
            Self::CodeContests => 10.0,
        }
    }
}

/// The id of a file's row, counted from 0. APPS and TACO number each split afresh, so their ids hold the file's name.
pub fn id(row: &Value, index: usize, file_stem: &str, prefix: Option<&str>) -> String {
    let own = |keys: &[&str]| {
        keys.iter().find_map(|key| match &row[key] {
            Value::String(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
            // pandas writes 12 as 12.0 in a column with gaps.
            number @ Value::Number(_) => Some(Datum::from(number).to_string()),
            _ => None,
        })
    };
    let (usual, name) = match (Dataset::of(row), own(&["task_id"])) {
        (_, Some(whole)) => (String::new(), Some(whole)),
        (Dataset::Apps, _) => (format!("apps/{file_stem}"), own(&["problem_id", "id"])),
        (Dataset::Taco, _) => (format!("taco/{file_stem}"), None),
        (Dataset::CodeContests, _) => ("codecontests".to_owned(), own(&["name"])),
        (Dataset::LiveCodeBench, _) => ("livecodebench".to_owned(), own(&["question_id"])),
        (Dataset::Plain, _) => (file_stem.to_owned(), own(&["id", "problem_id"])),
    };
    let name = name.unwrap_or_else(|| index.to_string());
    match prefix.unwrap_or(&usual).trim_end_matches('/') {
        "" => name,
        prefix => format!("{prefix}/{name}"),
    }
}

const STATEMENT: [&str; 5] = ["question", "question_content", "description", "prompt", "problem"];

/// Whether the wording of a row's statement suggests that more than one output is right.
pub fn may_have_several_answers(row: &Value) -> bool {
    STATEMENT.iter().find_map(|key| row[key].as_str()).is_some_and(allows_several_answers)
}

fn allows_several_answers(statement: &str) -> bool {
    let words = statement.to_lowercase().replace('*', "").split_whitespace().collect::<Vec<_>>().join(" ");
    SEVERAL_ANSWERS.iter().any(|phrase| words.contains(phrase))
}

/// The importer's choices, which are the same for all rows.
#[derive(Clone, Debug)]
pub struct Settings {
    /// For programs. A function is always in Python.
    pub languages: Vec<Language>,
    pub seconds: Option<f64>,
    pub image: Option<String>,
    /// Whether a row's first solution becomes the reference.
    pub proves: bool,
}

/// What a dataset's loader makes of a row.
#[derive(Debug, Default)]
struct Problem {
    function: Option<String>,
    cases: Vec<Case>,
    /// Each with its language.
    solutions: Vec<(&'static str, String)>,
}

#[derive(Debug)]
enum Case {
    Run {
        stdin: String,
        stdout: String,
    },
    /// Any of `results` is right.
    Call {
        args: Vec<Datum>,
        results: Vec<Datum>,
    },
}

impl Case {
    fn line(self) -> String {
        let map = |fields: Vec<(&str, Datum)>| {
            Datum::Map(fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
        };
        let fields = match self {
            Self::Run { stdin, stdout } => vec![("stdin", Datum::Text(stdin)), ("stdout", Datum::Text(stdout))],
            Self::Call { args, results } => match <[Datum; 1]>::try_from(results) {
                Ok([result]) => vec![("args", Datum::List(args)), ("result", result)],
                Err(results) => {
                    let conditions = results.into_iter().map(|result| map(vec![("equals", result)]));
                    vec![("args", Datum::List(args)), ("accept", Datum::List(conditions.collect()))]
                }
            },
        };
        format!("{}\n", map(fields))
    }

    fn has_fraction(&self) -> bool {
        fn is_fraction(word: &str) -> bool {
            word.contains('.') && word.parse::<f64>().is_ok()
        }
        fn holds_one(value: &Datum) -> bool {
            match value {
                Datum::Number(number) => number.contains(['.', 'e', 'E']),
                Datum::List(items) => items.iter().any(holds_one),
                Datum::Map(fields) => fields.iter().any(|(_, item)| holds_one(item)),
                _ => false,
            }
        }
        match self {
            Self::Run { stdout, .. } => stdout.split_whitespace().any(is_fraction),
            Self::Call { results, .. } => results.iter().any(holds_one),
        }
    }
}

/// The task's folder, from its row as that was written: only [`Datum`] keeps every digit of a large integer.
pub fn task(id: &str, dataset: Dataset, json: &str, settings: &Settings) -> Result<Tree, InvalidInput> {
    let row = &Datum::parse(json)?;
    let Problem { function, cases, solutions } = match dataset {
        Dataset::Apps | Dataset::Taco | Dataset::Plain => apps::problem(row, settings.proves)?,
        Dataset::CodeContests => code_contests::problem(row)?,
        Dataset::LiveCodeBench => live_code_bench::problem(row)?,
    };
    let statement = STATEMENT.iter().find_map(|key| text(row, key)).unwrap_or_default();
    let starter = text(row, "starter_code").unwrap_or_default();
    if cases.is_empty() {
        return Err("it has no test cases".into());
    }
    let mut section = toml::Table::new();
    let mut set = |key: &str, value: toml::Value| drop(section.insert(key.to_owned(), value));
    set("timeout_seconds", settings.seconds.unwrap_or(dataset.seconds()).into());
    if cases.iter().any(Case::has_fraction) {
        TOLERANCES.into_iter().for_each(|(key, tolerance)| set(key, tolerance.into()));
    }
    let python = [Language::built_in("python")?];
    let (languages, ask) = match &function {
        Some(name) => {
            require_python_name(id, name).map_err(|_| invalid!("{:?} is not a Python name", clip(name, 100)))?;
            if ["ListNode", "TreeNode", "'Node'"].iter().any(|class| starter.contains(class)) {
                return Err("its function takes or gives linked nodes, which its cases do not describe".into());
            }
            set("function", name.as_str().into());
            set("prelude", true.into());
            (&python[..], format!("Write `{name}` in solution.py."))
        }
        None if starter.contains("class Solution") => {
            return Err("its starter code is a class, but its cases name no function to call".into());
        }
        None => {
            // CodeContests's judge ignores case, and its generated outputs spell YES in several ways.
            let matching = if dataset == Dataset::CodeContests { Match::Normalized } else { Match::Tokens };
            set("match", matching.as_str().into());
            set("languages", Vec::from_iter(settings.languages.iter().map(|one| one.name.as_str())).into());
            let files = Vec::from_iter(settings.languages.iter().map(|one| one.file.as_str())).join(" or ");
            let ask = format!("Write a program that reads standard input and writes standard output, in {files}.");
            (&settings.languages[..], ask)
        }
    };
    let manifest = manifest(id, section, &languages[0], labels(row, statement), settings);
    let start = (!starter.trim().is_empty()).then(|| format!(" Start from:\n\n{}", fenced("python", starter)));
    let prompt = format!("{}\n\n{ask}{}\n", statement.trim(), start.unwrap_or_default());
    let lines: String = cases.into_iter().map(Case::line).collect();
    // The workspace stays empty, so that sealing sees it fail without starting a container.
    let mut folder =
        Tree::of(&[("task.toml", &manifest), ("prompt.md", prompt.trim_start()), ("hidden/cases.jsonl", &lines)]);
    if settings.proves {
        let solution_in = |language: &Language| {
            let (_, source) = solutions.iter().find(|(name, _)| *name == language.name)?;
            Some(Tree::of(&[(&format!("reference/{}", language.file), source)]))
        };
        folder.overlay(&languages.iter().find_map(solution_in).ok_or("it has no solution to prove it with")?);
    }
    Ok(folder)
}

fn manifest(id: &str, cases: toml::Table, first: &Language, labels: toml::Table, settings: &Settings) -> String {
    let file = first.file.as_str();
    let mut manifest = toml::toml! {
        id = id
        verifier = "cases"
        feedback = "counts"

        [completion]
        file = file
    };
    let mut sandbox = toml::toml! {
        timeout_seconds = RUN_SECONDS
        disk_mb = DISK_MB
    };
    sandbox.extend(settings.image.as_deref().map(|image| ("image".to_owned(), image.into())));
    let tables = [("cases", cases), ("sandbox", sandbox), ("labels", labels)];
    manifest.extend(tables.map(|(name, table)| (name.to_owned(), table.into())));
    manifest.to_string()
}

fn labels(row: &Datum, statement: &str) -> toml::Table {
    let kept = ["difficulty", "platform", "contest_date", "url"].map(|key| Some((key, text(row, key)?)));
    let several = allows_several_answers(statement).then_some((SEVERAL_ANSWERS_LABEL, "likely"));
    kept.into_iter().chain([several]).flatten().map(|(key, value)| (key.to_owned(), clip(value, 200).into())).collect()
}

/// A field's text, unless it is absent or empty.
fn text<'a>(row: &'a Datum, key: &str) -> Option<&'a str> {
    row.get(key)?.text().filter(|text| !text.is_empty())
}

/// A field that may hold JSON inside a string. One that is absent or empty is null.
fn nested(row: &Datum, key: &str) -> Result<Datum, InvalidInput> {
    match row.get(key) {
        Some(Datum::Text(json)) if json.trim().is_empty() => Ok(Datum::Null),
        Some(Datum::Text(json)) => Datum::parse(json).map_err(|cause| invalid!("`{key}` does not hold JSON: {cause}")),
        other => Ok(other.cloned().unwrap_or(Datum::Null)),
    }
}

/// A list's items. One that is absent or null has none.
fn items<'a>(list: Option<&'a Datum>, name: &str) -> Result<&'a [Datum], InvalidInput> {
    match list {
        None | Some(Datum::Null) => Ok(&[]),
        Some(Datum::List(items)) => Ok(items),
        Some(_) => Err(invalid!("`{name}` must be a list")),
    }
}

#[cfg(test)]
mod tests;
