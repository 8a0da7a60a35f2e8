//! The `answer` verifier: values checked against a key, with no code run.

mod key;
mod section;

pub use self::key::KEY_FILE;
use self::key::Key;
use super::{Image, Plan, Reading, Verifier, section};
use crate::domain::{
    InvalidInput, Tree,
    run::Job,
    submission::Edit,
    task::{Task, proof::Findings},
    text,
    verdict::{Isolation, Reason, Results},
};

/// An answer is graded as a tree that holds this file, which is also how `reference/` and `wrong/` give theirs.
pub const ANSWER_FILE: &str = "answer.json";

pub struct Answer;

pub fn key(task: &Task) -> Result<Key, InvalidInput> {
    let file = task.hidden.get(KEY_FILE).ok_or("hidden/key.json is missing: it maps each item to its value")?;
    Key::parse(file.content(), &section("answer", &task.manifest.answer)?)
}

impl Verifier for Answer {
    fn keys(&self) -> &'static [&'static str] {
        &["answer"]
    }

    fn validate(&self, task: &Task) -> Findings {
        Findings { problems: key(task).err().into_iter().map(String::from).collect(), notes: Vec::new() }
    }

    fn image(&self, _: &Task) -> Option<Image> {
        None
    }

    fn job(&self, _: &Plan) -> Option<Job> {
        None
    }

    fn read(&self, reading: Reading) -> Results {
        let file = reading.submitted.get(ANSWER_FILE).ok_or(InvalidInput::new("it is missing"));
        let answer = file
            .and_then(|file| text::decode(file.content()))
            .and_then(|text| serde_json::from_str(&text).map_err(InvalidInput::new));
        let unread = |reason, note| Results { fault: Some(reason), notes: vec![note], ..Results::default() };
        match (key(reading.task), answer) {
            (Ok(key), Ok(answer)) => key.grade(&answer),
            (Err(problem), _) => unread(Reason::Infrastructure, problem.into()),
            (_, Err(cause)) => unread(Reason::InvalidSubmission, format!("{ANSWER_FILE} cannot be read: {cause}")),
        }
    }

    fn isolation(&self) -> Isolation {
        Isolation::NoCode
    }

    fn implied_reference(&self, task: &Task) -> Option<Edit> {
        let answer = Tree::of(&[(ANSWER_FILE, &key(task).ok()?.right_answer().to_string())]);
        Some(Edit::Files(Tree::default().changes_to(&answer)))
    }

    fn reason(&self, reason: Reason) -> Reason {
        if matches!(reason, Reason::TestsFailed | Reason::TestsMissing) { Reason::WrongAnswer } else { reason }
    }
}
