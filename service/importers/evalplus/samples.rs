//! Samples as EvalPlus reads them: human-eval's `completion`, or a `solution` that is the whole program.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    domain::{InvalidInput, Tree, invalid, text},
    formats::records::Row,
    importers::humaneval,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Code {
    Completion(String),
    Solution(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub task_id: String,
    pub code: Code,
}

#[derive(Deserialize)]
struct Whole {
    task_id: String,
    solution: String,
}

impl Sample {
    /// A row that has both is read as its `solution`.
    pub fn of(row: &Row) -> Result<Self, InvalidInput> {
        match (&row.value["solution"], &row.value["completion"]) {
            (Value::Null, Value::Null) => Err(invalid!("line {}: give a `completion` or a `solution`", row.line)),
            (Value::String(_), _) | (_, Value::Null) => {
                row.parse().map(|Whole { task_id, solution }| Self { task_id, code: Code::Solution(solution) })
            }
            _ => {
                let sample: humaneval::Sample = row.parse()?;
                Ok(Self { task_id: sample.task_id, code: Code::Completion(sample.completion) })
            }
        }
    }
}

/// The rows for a folder such as `HumanEval_0/0.py`, in the order of their numbers. A row's line is its place.
pub fn rows_of_folder(files: &Tree) -> Result<Vec<Row>, InvalidInput> {
    let is_sample = |name: &str| name.ends_with(".py") && !name.contains('/') && !name.starts_with('.');
    let mut found = Vec::from_iter(files.iter().filter_map(|(path, file)| {
        let (task, name) = path.as_str().split_once('/').filter(|(_, name)| is_sample(name))?;
        Some(((task.len(), task, name.len(), name), path, file))
    }));
    if found.is_empty() {
        return Err("it holds no samples such as HumanEval_0/0.py".into());
    }
    found.sort_by_key(|(order, ..)| *order);
    let rows = found.into_iter().zip(1..).map(|(((_, task, ..), path, file), line)| {
        let solution = text::decode(file.content()).map_err(|cause| invalid!("{path}: {cause}"))?;
        let value = json!({"task_id": task.replace('_', "/"), "solution": solution, "file": path.as_str()});
        Ok(Row { line, value })
    });
    rows.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solution_goes_before_a_completion() {
        let code = |solution: Value, completion: Value| {
            let value = json!({"task_id": "t", "solution": solution, "completion": completion});
            Sample::of(&Row { line: 3, value }).map(|sample| sample.code)
        };
        assert_eq!(code(json!(""), json!("c")), Ok(Code::Solution(String::new())));
        assert_eq!(code(json!(null), json!("c")), Ok(Code::Completion("c".into())));
        assert_eq!(code(json!(1), json!("c")), Ok(Code::Completion("c".into())));
        assert!(code(json!(1), json!(null)).unwrap_err().message().starts_with("line 3, field `solution`"));
        assert!(code(json!(null), json!(null)).unwrap_err().message().contains("`completion` or a `solution`"));
    }

    #[test]
    fn a_folders_samples_come_in_the_order_of_their_numbers() {
        let paths = ["A_10/0.py", "A_2/10.py", "A_2/9.py", "A_2/._9.py", "A_2/x/0.py", "A_2/notes.txt", "run.py"];
        let rows = rows_of_folder(&Tree::of(&paths.map(|path| (path, path)))).unwrap();
        let found = Vec::from_iter(rows.iter().map(|row| [&row.value["task_id"], &row.value["solution"]]));
        assert_eq!(json!(found), json!([["A/2", "A_2/9.py"], ["A/2", "A_2/10.py"], ["A/10", "A_10/0.py"]]));
        assert!(rows_of_folder(&Tree::of(&[("0.py", "")])).unwrap_err().message().contains("HumanEval_0/0.py"));
    }
}
