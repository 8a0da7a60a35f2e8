//! HumanEval+ and MBPP+, as `cases` tasks with two tests: the original inputs, and EvalPlus's.

mod reference;
pub mod samples;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

pub use self::reference::{Measured, ReferenceRunner};
use super::humaneval::require_python_name;
use crate::{
    domain::{Digest, InvalidInput, Tree, invalid, text::fenced},
    formats::records::Row,
};

/// The tests of every task, of which the second may be absent.
pub const SUITES: [&str; 2] = ["base", "plus"];
/// Tells a rerun that a sealed task was made from the same row, although measured times would differ.
pub const SOURCE_LABEL: &str = "imported_from";

const DRIVER: &str = include_str!("driver.py");
const EXPECT: &str = include_str!("expect.py");
const INPUTS: &str = include_str!("inputs.py");

/// EvalPlus's 60 s for a suite, and the second that it adds twice.
const SUITE_SECONDS: f64 = 62.0;
const TIME_FACTOR: f64 = 4.0;
/// EvalPlus's limit. Only a problem that needs it gets it, so that the rest fit a small worker.
const MAX_MEMORY_MB: u32 = 4096;
const USUAL_MEMORY_MB: u32 = 1024;

#[derive(Clone, Debug, Deserialize)]
pub struct Problem {
    pub task_id: String,
    prompt: String,
    entry_point: String,
    canonical_solution: String,
    #[serde(rename = "base_input")]
    _base: Vec<Vec<IgnoredAny>>,
    #[serde(rename = "atol")]
    _tolerance: Option<f64>,
    /// The row as it was written. Only Python reads its inputs exactly: large integers, `Infinity`, the order of keys.
    #[serde(skip)]
    json: String,
}

/// Whether a row has EvalPlus's extra inputs.
pub fn has_plus_inputs(row: &Row) -> bool {
    !row.value["plus_input"].is_null()
}

impl Problem {
    pub fn new(row: &Row, json: String) -> Result<Self, InvalidInput> {
        if !has_plus_inputs(row) {
            return Err(
                "it has no `plus_input`; use EvalPlus's release file, or `import humaneval` or `import mbpp`".into()
            );
        }
        let problem = Self { json, ..row.parse()? };
        // One problem of MBPP+ has an empty object there.
        if !row.value["plus_input"].as_array().is_some_and(|inputs| inputs.iter().all(Value::is_array))
            && row.value["plus_input"] != serde_json::json!({})
        {
            return Err(invalid!("line {}, field `plus_input`: it must be a list of argument lists", row.line));
        }
        require_python_name(&problem.task_id, &problem.entry_point).map(|()| problem)
    }

    /// Covers all that the task is made from.
    pub fn source_digest(&self, image: &str) -> String {
        format!("{:.24}", Digest::of_parts([&self.json, image, DRIVER, EXPECT, INPUTS].map(str::as_bytes)))
    }

    /// What is compared of a result, and any further rule, under their names in `driver.py` and `expect.py`.
    fn oracle(&self) -> (&'static str, &'static str) {
        match (self.task_id.starts_with("Mbpp/"), self.entry_point.as_str()) {
            (false, "find_zero") => ("value", "root"),
            (true, "are_equivalent") => ("nothing", ""),
            (true, "sum_div") => ("value", "zero"),
            (true, "surface_Area") => ("value", "pyramid_area"),
            (true, "digit_distance_nums") => ("value", "digit_distance"),
            (true, "check_str" | "text_match_three" | "text_starta_endb") => ("found", ""),
            (true, "similar_elements" | "find_char_long" | "common_in_nested_lists" | "extract_singly")
            | (true, "larg_nnum" | "intersection_array" | "find_dissimilar" | "Diff") => ("set", ""),
            _ => ("value", ""),
        }
    }

    fn reference(&self) -> String {
        format!("{}{}", self.prompt, self.canonical_solution)
    }

    /// The task's folder. A completion is appended to the prompt, as EvalPlus does.
    pub fn task(&self, image: &str, measured: &Measured) -> Tree {
        let Self { task_id, prompt, entry_point, .. } = self;
        let (id, source) = (task_id.as_str(), self.source_digest(image));
        // Rounded up far, so that most tasks have the same limits and share warm containers.
        let suite_seconds = SUITE_SECONDS * (TIME_FACTOR * measured.seconds / SUITE_SECONDS).ceil().max(1.0);
        let timeout_seconds = 2.0 * suite_seconds + 6.0;
        let memory_mb = if measured.peak_mb > USUAL_MEMORY_MB / 4 { MAX_MEMORY_MB } else { USUAL_MEMORY_MB };
        let mut manifest = toml::toml! {
            id = id
            verifier = "cases"
            feedback = "tests"
            writable = ["solution.py"]

            [completion]
            file = "solution.py"
            append = true

            [cases]
            function = "evalplus_problem.py:call"
            files = ["evalplus_driver.py"]
            timeout_seconds = 1
            group_by = "suite"
            group_timeout_seconds = suite_seconds

            [sandbox]
            image = image
            timeout_seconds = timeout_seconds
            memory_mb = memory_mb
            disk_mb = 64
            env = { PYTHONHASHSEED = "0" }
        };
        manifest.insert("labels".into(), toml::Table::from_iter([(SOURCE_LABEL.into(), source.into())]).into());
        let ask = format!("Write `{entry_point}` in solution.py.\n\n{}\n", fenced("python", prompt));
        let call =
            format!("from evalplus_driver import load\n\ncall = load(\"{entry_point}\", \"{}\")\n", self.oracle().0);
        Tree::of(&[
            ("task.toml", &manifest.to_string()),
            ("prompt.md", &ask),
            ("workspace/solution.py", prompt),
            ("reference/solution.py", &self.reference()),
            ("hidden/cases.jsonl", &measured.cases),
            ("hidden/evalplus_driver.py", DRIVER),
            ("hidden/evalplus_problem.py", &call),
        ])
    }
}
