//! `hidden/cases.jsonl`.

use std::collections::{BTreeMap, BTreeSet};

use super::{condition::Condition, datum::Datum, section::CasesSection};
use crate::{
    domain::{
        InvalidInput, invalid,
        task::Task,
        text::{clip, decode, is_name},
    },
    verifier::compare::Matcher,
};

/// The path inside `hidden/`.
pub const CASES_FILE: &str = "cases.jsonl";
/// The most that one case may print or return.
pub const MAX_OUTPUT_BYTES: usize = 8 << 20;

const ID: &[&str] = &["id", "name"];
const TIMEOUT: &[&str] = &["timeout_seconds", "timeout"];
const STDIN: &[&str] = &["stdin", "input"];
const ARGV: &[&str] = &["args", "argv", "arguments"];
const STDOUT: &[&str] = &["stdout", "output", "expected", "expected_output", "expected_stdout"];
const STATUS: &[&str] = &["exit", "status", "exit_status", "exit_code"];
const ARGS: &[&str] = &["args", "arguments", "input", "inputs"];
const RESULT: &[&str] = &["result", "expected", "output", "returns", "expected_output"];
const SHARED_KEYS: &[&[&str]] = &[ID, TIMEOUT, &["match", "tolerance", "relative_tolerance"]];
const PROGRAM_KEYS: &[&[&str]] = &[STDIN, ARGV, STDOUT, STATUS];
const FUNCTION_KEYS: &[&[&str]] = &[ARGS, RESULT, &["kwargs", "raises"]];

#[derive(Debug)]
pub struct Case {
    pub id: String,
    pub group: Option<String>,
    /// A program's arguments.
    pub args: Vec<String>,
    /// A program's standard input, or a function's `[args, kwargs]` as a line of JSON.
    pub input: String,
    pub expected: Expected,
    pub matching: Matcher,
    pub timeout_seconds: Option<f64>,
    /// Whether `require` and `exclude` let it count. The others are not run.
    pub chosen: bool,
}

impl Case {
    /// The test that it is, or is part of.
    pub fn test(&self) -> &str {
        self.group.as_ref().unwrap_or(&self.id)
    }

    /// What a checker is given as the answer. `None` for a case that no checker judges.
    pub fn answer(&self) -> Option<String> {
        match &self.expected {
            Expected::Prints { text, .. } => Some(text.clone().unwrap_or_default()),
            Expected::Returns(value) => Some(value.to_string()),
            Expected::AnyOf(_) | Expected::Raises(_) => None,
        }
    }
}

#[derive(Debug)]
pub enum Expected {
    Prints { text: Option<String>, status: i32 },
    Returns(Datum),
    AnyOf(Vec<Condition>),
    Raises(String),
}

pub fn of(task: &Task) -> Result<(CasesSection, Vec<Case>), InvalidInput> {
    let manifest = &task.manifest;
    let section = CasesSection::of(manifest)?;
    Matcher::new(section.matching, section.tolerance)
        .and_then(|matcher| matcher.with_relative_tolerance(section.relative_tolerance))
        .and(time_limit(section.timeout_seconds))
        .and(time_limit(section.group_timeout_seconds))
        .map_err(|cause| invalid!("task.toml: [cases]: {cause}"))?;
    let file = task.hidden.get(CASES_FILE).ok_or("hidden/cases.jsonl is missing: it holds one case a line")?;
    let mut cases = parse(file.content(), &section).map_err(|cause| invalid!("hidden/{CASES_FILE}: {cause}"))?;
    for case in &mut cases {
        let names = |name: &String| {
            case.test()
                .strip_prefix(name)
                .is_some_and(|rest| matches!(rest.as_bytes(), [] | [b'[', ..] | [b':', b':', ..]))
        };
        case.chosen =
            (manifest.require.is_empty() || manifest.require.iter().any(names)) && !manifest.exclude.iter().any(names);
    }
    Ok((section, cases))
}

fn parse(bytes: &[u8], section: &CasesSection) -> Result<Vec<Case>, InvalidInput> {
    let text = decode(bytes)?.replace("\r\n", "\n");
    let (mut cases, mut lines_by_id, mut seen_keys) = (Vec::new(), BTreeMap::new(), BTreeSet::new());
    // Files that were joined end to end have a byte order mark at each seam.
    let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim());
    for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.is_empty()) {
        let row = Datum::parse(line).map_err(|cause| invalid!("it is not JSON: {cause}"));
        let case = row.and_then(|row| case(&row, cases.len() + 1, section, &mut seen_keys));
        let case = case.map_err(|cause| invalid!("line {number}: {cause}"))?;
        if let Some(earlier) = lines_by_id.insert(case.id.clone(), number) {
            return Err(invalid!("line {number}: its id, {:?}, is also that of line {earlier}", case.id));
        }
        cases.push(case);
    }
    if cases.is_empty() { Err("it has no cases".into()) } else { Ok(cases) }
}

fn case(
    row: &Datum,
    number: usize,
    section: &CasesSection,
    seen_keys: &mut BTreeSet<String>,
) -> Result<Case, InvalidInput> {
    let Datum::Map(fields) = row else { return Err("a case must be a JSON object".into()) };
    // Looking for a misspelling costs more than reading a row, and most rows repeat their keys.
    if fields.iter().any(|(key, value)| *value != Datum::Null && !seen_keys.contains(key)) {
        check_keys(fields, section.function.is_some())?;
        seen_keys.extend(fields.iter().filter(|(_, value)| *value != Datum::Null).map(|(key, _)| key.clone()));
    }
    let row = Row(fields);
    let (args, input, expected) = if section.function.is_some() { row.call()? } else { row.run(section)? };
    let id = row.text(&["id"])?.or(row.text(&["name"])?).unwrap_or_else(|| number.to_string());
    if !is_name(&id) {
        return Err("an id must be 1 to 200 characters, with no control characters or outer spaces".into());
    }
    let group = section.group_by.as_deref().map(|key| {
        row.text(&[key])?.filter(|name| is_name(name)).ok_or(format!("`{key}` must name its group, as `group_by` says"))
    });
    let kind = row.text(&["match"])?.map(|kind| serde_json::from_value(kind.into())).transpose();
    let kind = kind.map_err(|_| "`match` must be exact, normalized, numeric, set or tokens")?;
    let (tolerance, relative) = (row.number(&["tolerance"])?, row.number(&["relative_tolerance"])?);
    let is_tolerant = tolerance.is_some() || relative.is_some();
    if section.checker.is_some() && (kind.is_some() || is_tolerant) {
        return Err("`[cases.checker]` takes the place of `match` and the tolerances".into());
    }
    let inherited = section.matching.filter(|kind| !is_tolerant || kind.as_str() != "exact");
    let matching = Matcher::new(kind.or(inherited), tolerance.or(section.tolerance))?;
    Ok(Case {
        id,
        group: group.transpose()?,
        args,
        input,
        expected,
        matching: matching.with_relative_tolerance(relative.or(section.relative_tolerance))?,
        timeout_seconds: time_limit(row.number(TIMEOUT)?.or(section.timeout_seconds))?,
        chosen: true,
    })
}

fn time_limit(seconds: Option<f64>) -> Result<Option<f64>, InvalidInput> {
    match seconds {
        Some(seconds) if !(0.01..=86_400.0).contains(&seconds) => {
            Err("`timeout_seconds` must be from 0.01 to 86400".into())
        }
        _ => Ok(seconds),
    }
}

/// A row may carry keys of its author's own, but not one that looks meant to be checked and would not be.
fn check_keys(fields: &[(String, Datum)], is_function: bool) -> Result<(), InvalidInput> {
    let (own, other) = if is_function { (FUNCTION_KEYS, PROGRAM_KEYS) } else { (PROGRAM_KEYS, FUNCTION_KEYS) };
    let (known, other) = ([SHARED_KEYS, own].concat().concat(), other.concat());
    for (key, _) in fields.iter().filter(|(key, value)| !known.contains(&key.as_str()) && *value != Datum::Null) {
        if other.contains(&key.as_str()) || key == "stderr" {
            let kind = if is_function { "function" } else { "command" };
            return Err(invalid!("`{key}` does not go with `[cases] {kind}`"));
        }
        let slips = |known: &str| strsim::damerau_levenshtein(&key.to_lowercase(), known);
        if let Some(meant) = known.iter().find(|known| slips(known) <= known.len() / 5) {
            return Err(invalid!("unknown `{}`; did you mean `{meant}`?", clip(key, 50)));
        }
    }
    Ok(())
}

struct Row<'a>(&'a [(String, Datum)]);

impl Row<'_> {
    /// The value under any of a key's spellings.
    fn any(&self, names: &[&str]) -> Result<Option<&Datum>, InvalidInput> {
        let mut found = self.0.iter().filter(|(key, _)| names.contains(&key.as_str()));
        match (found.next(), found.next()) {
            (Some((one, _)), Some((other, _))) => Err(invalid!("`{one}` and `{other}` mean the same: keep one")),
            (first, _) => Ok(first.map(|(_, value)| value)),
        }
    }

    fn given(&self, names: &[&str]) -> Result<Option<&Datum>, InvalidInput> {
        Ok(self.any(names)?.filter(|value| **value != Datum::Null))
    }

    fn text(&self, names: &[&str]) -> Result<Option<String>, InvalidInput> {
        let text = |value: &Datum| value.text().map(str::to_owned).ok_or(invalid!("`{}` must be a string", names[0]));
        self.given(names)?.map(text).transpose()
    }

    fn number<T: std::str::FromStr>(&self, names: &[&str]) -> Result<Option<T>, InvalidInput> {
        let number = |value: &Datum| value.text().and_then(|text| text.parse().ok());
        self.given(names)?.map(|value| number(value).ok_or(invalid!("`{}` is not a fit number", names[0]))).transpose()
    }

    fn run(&self, section: &CasesSection) -> Result<(Vec<String>, String, Expected), InvalidInput> {
        let word = |arg: &Datum| arg.text().filter(|text| !text.contains('\0')).map(str::to_owned);
        let args = match self.given(ARGV)? {
            None => Some(Vec::new()),
            Some(Datum::List(args)) => args.iter().map(word).collect(),
            Some(_) => None,
        };
        let (text, status) = (self.text(STDOUT)?, self.number::<u8>(STATUS)?);
        if text.is_none() && status.is_none() && section.checker.is_none() {
            return Err("it expects nothing: give `stdout`".into());
        }
        if text.as_ref().is_some_and(|text| text.len() > MAX_OUTPUT_BYTES) {
            return Err(invalid!("`stdout` is over the limit of {} MiB", MAX_OUTPUT_BYTES >> 20));
        }
        let expected = Expected::Prints { text, status: status.unwrap_or(0).into() };
        Ok((args.ok_or("`args` must be a list of strings")?, self.text(STDIN)?.unwrap_or_default(), expected))
    }

    fn call(&self) -> Result<(Vec<String>, String, Expected), InvalidInput> {
        let args = match self.any(ARGS)? {
            None => "[]".to_owned(),
            Some(args @ Datum::List(_)) => args.to_string(),
            Some(only) => format!("[{only}]"),
        };
        let kwargs = match self.given(&["kwargs"])? {
            None => "{}".to_owned(),
            Some(kwargs @ Datum::Map(_)) => kwargs.to_string(),
            Some(_) => return Err("`kwargs` must be an object".into()),
        };
        let accepted = self.given(&["accept"])?;
        let expected = match (self.any(RESULT)?, self.given(&["raises"])?) {
            (Some(result), None | Some(Datum::Bool(false))) => Expected::Returns(result.clone()),
            (None | Some(Datum::Null), Some(Datum::Bool(true))) => Expected::Raises("Exception".into()),
            (None | Some(Datum::Null), Some(Datum::Text(name))) => {
                Expected::Raises(name.rsplit('.').next().unwrap_or_default().to_owned())
            }
            (None, None) if accepted.is_some() => Expected::AnyOf(Condition::list(accepted.unwrap_or(&Datum::Null))?),
            _ => return Err("give either `result`, or `raises` with the name of an exception".into()),
        };
        Ok((Vec::new(), format!("[{args},{kwargs}]\n"), expected))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(section: &str, bytes: &[u8]) -> Result<String, InvalidInput> {
        parse(bytes, &toml::from_str(section).unwrap()).map(|cases| format!("{cases:?}"))
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved_or_spelled() {
        let clean = "{\"stdin\": \"é\u{2028}\", \"stdout\": \"2\"}\n{\"id\": \"b\", \"args\": [\"1\"], \"exit\": 3}\n";
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let respelled = "{\"expected\": 2, \"input\": \"é\u{2028}\", \"note\": []}\n\
                         {\"name\": \"b\", \"argv\": [1], \"exit_code\": 3, \"stdin\": null}";
        let variants = [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\r"),
            format!("\n{}", clean.replace('\n', " \n\t\n\u{feff}")),
            respelled.to_owned(),
        ];
        let expected = cases("command = 'x'", clean.as_bytes()).unwrap();
        for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(cases("command = 'x'", &variant).unwrap(), expected);
        }
    }

    #[test]
    fn a_bad_row_is_named_by_its_line() {
        for (kind, row, cause) in [
            ("command", r#"{"stdout": "1""#, "not JSON"),
            ("command", "[1]", "object"),
            ("command", r#"{"stdin": "1"}"#, "expects nothing"),
            ("command", r#"{"stdout": "1", "output": "2"}"#, "keep one"),
            ("command", r#"{"stdout": "1", "raises": "E"}"#, "does not go with"),
            ("command", r#"{"stdout": "1", "id": 1}"#, "also that of line 1"),
            ("command", r#"{"exit": 256}"#, "number"),
            ("function", r#"{"result": 1, "tolerence": 1}"#, "did you mean `tolerance`"),
            ("function", r#"{"result": 1, "tolerance": -1}"#, "negative"),
            ("function", r#"{"result": 1, "timeout": 0}"#, "from 0.01"),
            ("function", r#"{"result": 1, "raises": "E"}"#, "either"),
        ] {
            let file = format!("{{\"output\": 1}}\r\n\r\n{row}");
            let error = cases(&format!("{kind} = 'x'"), file.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with("line 3: ") && error.contains(cause), "{row}: {error}");
        }
        assert!(cases("command = 'x'", b"\n").unwrap_err().message().contains("no cases"));
    }
}
