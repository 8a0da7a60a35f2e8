//! CodeContests, as Hugging Face has it or as its `ContestProblem` message is written in JSON.

use super::{Case, Problem, items, text};
use crate::{
    domain::{InvalidInput, invalid},
    verifier::cases::datum::Datum,
};

pub(super) const TESTS: [&str; 3] = ["public_tests", "private_tests", "generated_tests"];

pub(super) fn problem(row: &Datum) -> Result<Problem, InvalidInput> {
    if let Some(file) = text(row, "input_file").or(text(row, "output_file")) {
        return Err(invalid!("its programs use the file {file}, and not standard input and output"));
    }
    if items(row.get("cf_tags"), "cf_tags")?.iter().any(|tag| tag.text() == Some("interactive")) {
        return Err("it is interactive, and its judge is not in the data".into());
    }
    let mut cases = Vec::new();
    for key in TESTS {
        let tests = pairs(row, key, ["input", "output"])?.into_iter();
        cases.extend(tests.map(|[stdin, stdout]| Case::Run { stdin: stdin.to_owned(), stdout: stdout.to_owned() }));
    }
    let solution = |[language, source]: [&str; 2]| match language {
        "3" | "PYTHON3" => Some(("python", source.to_owned())),
        "2" | "CPP" => Some(("cpp", source.to_owned())),
        _ => None,
    };
    let solutions = pairs(row, "solutions", ["language", "solution"])?.into_iter().filter_map(solution).collect();
    Ok(Problem { function: None, cases, solutions })
}

/// A list of records with two fields, which Hugging Face turns into a record of two lists.
fn pairs<'a>(row: &'a Datum, key: &str, [one, other]: [&str; 2]) -> Result<Vec<[&'a str; 2]>, InvalidInput> {
    let texts = |one: Option<&'a Datum>, other: Option<&'a Datum>| Some([one?.text()?, other?.text()?]);
    let found = match row.get(key) {
        Some(columns @ Datum::Map(_)) => {
            let (ones, others) = (items(columns.get(one), key)?, items(columns.get(other), key)?);
            let pairs = ones.iter().zip(others).map(|(one, other)| texts(Some(one), Some(other)));
            pairs.collect::<Option<_>>().filter(|_| ones.len() == others.len())
        }
        list => items(list, key)?.iter().map(|record| texts(record.get(one), record.get(other))).collect(),
    };
    found.ok_or_else(|| invalid!("`{key}` must pair each `{one}` with its `{other}`"))
}
