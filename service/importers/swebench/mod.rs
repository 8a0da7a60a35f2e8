//! SWE-bench's rows, predictions and reports, as its harness reads and writes them.

pub mod clones;
mod command;
pub mod folders;
mod instance;
mod online;
mod prediction;
mod report;
mod task;

use serde_json::Value;

use crate::{
    domain::{InvalidInput, invalid},
    formats::records::Row,
};

pub use instance::Instance;
pub use prediction::Prediction;
pub use report::{Finding, Summary, instance_report};
pub use task::{Options, WORKDIR};

/// A file's rows, where one object that maps ids to rows stands for those rows.
pub fn unkeyed(rows: Vec<Row>) -> Result<Vec<Row>, InvalidInput> {
    let [Row { line, value: Value::Object(keyed) }] = &rows[..] else { return Ok(rows) };
    if keyed.is_empty() || !keyed.values().all(Value::is_object) {
        return Ok(rows);
    }
    let row = |(key, value): (&String, &Value)| {
        let mut value = value.clone();
        match &mut value["instance_id"] {
            id @ Value::Null => *id = key.as_str().into(),
            id if *id == **key => {}
            id => return Err(invalid!("the row under {key:?} has the `instance_id` {id}; make them agree")),
        }
        Ok(Row { line: *line, value })
    };
    keyed.iter().map(row).collect()
}
