use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};

/// The body of `POST /v1/trials`, until `to` names its task.
#[derive(Clone, Debug)]
pub struct Submission(Value);

impl Submission {
    /// Sets one field of the body, such as `claim`.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    /// Adds to `files`: text, `Value::Null` to delete, or `{"base64": ...}`.
    pub fn and(mut self, path: &str, content: impl Into<Value>) -> Self {
        self.0["files"][path] = content.into();
        self
    }

    pub fn to(&self, task: &str) -> Value {
        self.clone().with("task", task).0
    }
}

pub fn files(files: &[(&str, &str)]) -> Submission {
    files.iter().fold(Submission(json!({"files": Map::new()})), |so_far, (path, text)| so_far.and(path, *text))
}

pub fn patch(text: impl AsRef<str>) -> Submission {
    Submission(json!({"patch": text.as_ref()}))
}

pub fn archive(packed: impl AsRef<[u8]>) -> Submission {
    Submission(json!({"archive": STANDARD.encode(packed)}))
}

pub fn completion(text: &str) -> Submission {
    Submission(json!({"completion": text}))
}

pub fn answer(items: Value) -> Submission {
    Submission(json!({"answer": items}))
}

pub fn aborted(why: &str) -> Submission {
    Submission(json!({"aborted": why}))
}
