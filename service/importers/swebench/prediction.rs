//! A model's patch for one instance.

use std::collections::HashMap;

use serde::Deserialize;

use crate::{domain::text::is_name, formats::records::Row};

#[derive(Clone, Debug, Deserialize)]
pub struct Prediction {
    pub instance_id: String,
    pub model_name_or_path: Option<String>,
    /// It may be null but not absent, or a misnamed field would score as a file of empty patches.
    #[serde(deserialize_with = "Option::deserialize")]
    pub model_patch: Option<String>,
}

impl Prediction {
    /// Every row as a prediction, or all that is wrong with them.
    pub fn all(rows: &[Row]) -> Result<Vec<Self>, Vec<String>> {
        let (mut predictions, mut faults, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
        for row in rows {
            match row.parse::<Self>() {
                Err(fault) => faults.push(fault.into()),
                Ok(one) if !is_name(&one.instance_id) => {
                    faults.push(format!("line {}: {:?} cannot be a task's id", row.line, one.instance_id));
                }
                Ok(one) => match lines.insert(one.instance_id.clone(), row.line) {
                    Some(earlier) => faults
                        .push(format!("lines {earlier} and {} both predict {}; keep one", row.line, one.instance_id)),
                    None => predictions.push(one),
                },
            }
        }
        if faults.is_empty() { Ok(predictions) } else { Err(faults) }
    }

    /// The harness's name for a model that the row does not name is `None`.
    pub fn model(&self) -> &str {
        self.model_name_or_path.as_deref().unwrap_or("None")
    }

    pub fn patch(&self) -> &str {
        self.model_patch.as_deref().unwrap_or_default()
    }
}
