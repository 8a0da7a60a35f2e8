//! Reading a command's exit status, JUnit reports or reward.

use std::collections::BTreeMap;

use serde_json::Value;

use super::section::{CommandSection, ResultSource};
use crate::{
    domain::{
        InvalidInput, TreePath, invalid,
        submission::Edit,
        task::Task,
        text::{clip, decode},
        verdict::{Reason, Results, Status, TestResult},
    },
    formats::junit::{self, TestCase},
    verifier::{
        Reading, events,
        outputs::{self, Observed, signal},
    },
};

const MAX_REWARD_BYTES: usize = 1 << 16;

/// The result files, each with its path.
type Files = [(String, Vec<u8>)];

pub fn read(reading: Reading) -> Results {
    let mut results = events::read(reading.output, reading.nonce);
    let (mut exit, mut files) = (None, Vec::new());
    for observed in outputs::read(reading.output, reading.nonce) {
        match observed {
            Observed::Step { status, .. } => exit = Some(status),
            Observed::File { path, data } => files.push((path, data)),
        }
    }
    let (Some(status), Ok((_, source))) = (exit, CommandSection::of(&reading.task.manifest)) else { return results };
    if let Some(signal) = signal(status) {
        results.fault = Some(Reason::Crashed);
        results.notes.push(format!("the command was ended by signal {signal}"));
    }
    let tests = match source {
        ResultSource::Exit => Ok(sole("exit", (status != 0).then(|| format!("the exit status is {status}")))),
        ResultSource::Junit { file } | ResultSource::Reward { file, .. } if files.is_empty() => {
            Err(invalid!("the command ended with status {status} and left no result at {file}"))
        }
        ResultSource::Junit { .. } => {
            results.exit_status = Some(status);
            results.notes.extend((status != 0).then(|| format!("the command ended with status {status}")));
            reports(reading.task, &files)
        }
        ResultSource::Reward { threshold, .. } => lowest_reward(&files).map(|reward| {
            sole("reward", (reward < threshold).then(|| format!("the reward is {reward}, below {threshold}")))
        }),
    };
    match tests {
        Ok(tests) => tests.into_iter().for_each(|(id, result)| results.record(id, result)),
        Err(problem) => results.notes.push(clip(problem.message(), 1000)),
    }
    results
}

fn sole(id: &str, failure: Option<String>) -> Vec<(String, TestResult)> {
    let status = if failure.is_some() { Status::Failed } else { Status::Passed };
    vec![(id.to_owned(), TestResult { message: failure, ..status.into() })]
}

/// One unreadable report spoils them all, since it could hold a test's worst result.
fn reports(task: &Task, files: &Files) -> Result<Vec<(String, TestResult)>, InvalidInput> {
    let (sources, mut cases) = (TestSources::of(task), Vec::new());
    for (path, data) in files {
        cases.extend(junit::read(data).map_err(|cause| invalid!("{path} is not a JUnit report: {cause}"))?);
    }
    junit::tell_apart(&mut cases);
    let result = |case: TestCase| {
        let (id, files) = (case.id(), sources.editable(&case).into_iter().collect());
        (id, TestResult { status: case.status, files, message: case.message })
    };
    Ok(cases.into_iter().map(result).collect())
}

/// The task's files that are named like tests, under each dotted name that a report could give them.
struct TestSources<'a> {
    task: &'a Task,
    by_name: BTreeMap<String, &'a TreePath>,
}

impl<'a> TestSources<'a> {
    fn of(task: &'a Task) -> Self {
        let added = match &task.reference {
            Some(Edit::Files(files)) => Some(files.keys()),
            _ => None,
        };
        // Trusted files come last, to win a name that two files share.
        let paths = task.workspace.paths().chain(added.into_iter().flatten()).chain(&task.trusted);
        let is_test = |path: &&TreePath| {
            let name = path.name();
            name.starts_with("test")
                || ["_test.", ".test.", "Test", "_spec.", ".spec."].iter().any(|m| name.contains(m))
        };
        let mut by_name = BTreeMap::new();
        for path in paths.filter(is_test) {
            let Some((stem, _)) = path.as_str().rsplit_once('.') else { continue };
            let starts = std::iter::once(0).chain(stem.match_indices('/').map(|(at, _)| at + 1));
            by_name.extend(starts.map(|at| (stem[at..].replace('/', "."), path)));
        }
        Self { task, by_name }
    }

    /// The file that defines a test, if the report shows it to be one that an agent can edit.
    fn editable(&self, case: &TestCase) -> Option<String> {
        let inside = format!("{}/", self.task.manifest.sandbox.workdir());
        let place = case.file.as_deref().unwrap_or(&case.class);
        let name = place.trim_start_matches(&inside).trim_start_matches("./").replace('/', ".");
        let mut ends = std::iter::once(name.len()).chain(name.rmatch_indices(['.', '$']).map(|(at, _)| at));
        let path = ends.find_map(|end| self.by_name.get(&name[..end]))?;
        (!self.task.trusted.contains(*path)).then(|| path.to_string())
    }
}

fn lowest_reward(files: &Files) -> Result<f64, InvalidInput> {
    files.iter().try_fold(f64::INFINITY, |lowest, (path, data)| {
        let reward = reward(data).ok_or_else(|| invalid!("{path} holds neither a number nor an object of rewards"))?;
        Ok(lowest.min(reward))
    })
}

/// A number; or an object's `reward`; or, if it has none, the lowest of its values.
fn reward(data: &[u8]) -> Option<f64> {
    let text = decode(data).ok().filter(|_| data.len() <= MAX_REWARD_BYTES)?;
    let plain = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    plain.or_else(|| {
        let fields: BTreeMap<String, Value> = serde_json::from_str(&text).ok()?;
        match fields.get("reward") {
            Some(reward) => reward.as_f64(),
            None => fields.values().map(Value::as_f64).collect::<Option<Vec<_>>>()?.into_iter().reduce(f64::min),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reward_is_a_finite_number_or_nothing() {
        for text in ["\u{feff}.5\r\n", r#"{"reward": 0.5, "steps": 0, "by": "x"}"#, r#"{"a": 1, "b": 0.5}"#] {
            assert_eq!(reward(text.as_bytes()), Some(0.5), "{text}");
        }
        for text in
            ["", "nan", "inf", "1e999", "true", "1\n0", "{}", "[1]", r#"{"reward": "1"}"#, r#"{"a":1,"b":null}"#]
        {
            assert_eq!(reward(text.as_bytes()), None, "{text}");
        }
    }
}
