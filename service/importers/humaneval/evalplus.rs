//! Samples as EvalPlus reads them: human-eval's `completion`, or a `solution` that is the whole program.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    domain::error::{InvalidInput, invalid},
    formats::records::Row,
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
    /// A row that has both is read as its `completion`, since a file for human-eval may carry a right answer beside it.
    pub fn of(row: &Row) -> Result<Self, InvalidInput> {
        match (&row.value["solution"], &row.value["completion"]) {
            (Value::Null, Value::Null) => Err(invalid!("line {}: give a `completion` or a `solution`", row.line)),
            (_, Value::Null) => {
                row.parse().map(|Whole { task_id, solution }| Self { task_id, code: Code::Solution(solution) })
            }
            _ => {
                let sample: crate::importers::humaneval::Sample = row.parse()?;
                Ok(Self { task_id: sample.task_id, code: Code::Completion(sample.completion) })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_completion_goes_before_a_solution() {
        let code = |solution: Value, completion: Value| {
            let value = json!({"task_id": "t", "solution": solution, "completion": completion});
            Sample::of(&Row { line: 3, value }).map(|sample| sample.code)
        };
        assert_eq!(code(json!(""), json!(null)), Ok(Code::Solution(String::new())));
        assert_eq!(code(json!("s"), json!("")), Ok(Code::Completion(String::new())));
        assert_eq!(code(json!(null), json!("c")), Ok(Code::Completion("c".into())));
        assert_eq!(code(json!(1), json!("c")), Ok(Code::Completion("c".into())));
        assert!(code(json!(1), json!(null)).unwrap_err().message().starts_with("line 3, field `solution`"));
        assert!(code(json!(null), json!(null)).unwrap_err().message().contains("`completion` or a `solution`"));
    }
}
