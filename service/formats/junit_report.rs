//! Writing JUnit XML.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use crate::domain::text::is_bidi_control;

pub struct Case {
    pub suite: String,
    pub name: String,
    pub mark: Mark,
    /// The text inside a mark.
    pub detail: String,
    pub properties: Vec<(String, String)>,
}

pub enum Mark {
    Passed,
    Failure { kind: String, message: String },
    Error { kind: String, message: String },
    Skipped(String),
}

/// Suites come in the order of their names, and their cases in the order given.
pub fn write(cases: &[Case], to: &mut dyn Write) -> io::Result<()> {
    let mut suites = BTreeMap::<&str, Vec<&Case>>::new();
    cases.iter().for_each(|case| suites.entry(&case.suite).or_default().push(case));
    writeln!(to, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(to, r#"<testsuites name="proctor" {}>"#, totals(&Vec::from_iter(cases)))?;
    for (suite, cases) in suites {
        writeln!(to, r#"  <testsuite name="{}" {}>"#, escaped(suite), totals(&cases))?;
        cases.into_iter().try_for_each(|case| write_case(case, to))?;
        writeln!(to, "  </testsuite>")?;
    }
    writeln!(to, "</testsuites>")
}

fn write_case(case: &Case, to: &mut dyn Write) -> io::Result<()> {
    writeln!(to, r#"    <testcase classname="{}" name="{}">"#, escaped(&case.suite), escaped(&case.name))?;
    writeln!(to, "      <properties>")?;
    for (name, value) in &case.properties {
        writeln!(to, r#"        <property name="{}" value="{}"/>"#, escaped(name), escaped(value))?;
    }
    writeln!(to, "      </properties>")?;
    let mut element = |tag: &str, kind: &str, message: &str| {
        let [kind, message, detail] = [kind, message, &case.detail].map(escaped);
        writeln!(to, r#"      <{tag} type="{kind}" message="{message}">{detail}</{tag}>"#)
    };
    match &case.mark {
        Mark::Passed => {}
        Mark::Failure { kind, message } => element("failure", kind, message)?,
        Mark::Error { kind, message } => element("error", kind, message)?,
        Mark::Skipped(message) => writeln!(to, r#"      <skipped message="{}"/>"#, escaped(message))?,
    }
    writeln!(to, "    </testcase>")
}

fn totals(cases: &[&Case]) -> String {
    let count = |is_marked: fn(&Mark) -> bool| cases.iter().filter(|case| is_marked(&case.mark)).count();
    format!(
        r#"tests="{}" failures="{}" errors="{}" skipped="{}""#,
        cases.len(),
        count(|mark| matches!(mark, Mark::Failure { .. })),
        count(|mark| matches!(mark, Mark::Error { .. })),
        count(|mark| matches!(mark, Mark::Skipped(_))),
    )
}

/// XML cannot hold most control characters even as references, and a reader turns bare white space into spaces.
fn escaped(text: &str) -> String {
    let letter = |letter: char| match letter {
        '\t' | '\n' | '\r' => format!("&#{};", u32::from(letter)),
        _ if letter.is_control() || is_bidi_control(letter) || matches!(letter, '\u{fffe}' | '\u{ffff}') => {
            letter.escape_unicode().to_string()
        }
        _ => letter.to_string(),
    };
    quick_xml::escape::escape(text).chars().map(letter).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::formats::junit;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]
        #[test]
        fn any_text_stays_text(text in "[a값<>&\"'/\\]\\t\\n\\r\\x00\\x1b\\x{ffff}]{1,12}") {
            let mark = Mark::Failure { kind: text.clone(), message: text.clone() };
            let properties = vec![(text.clone(), text.clone())];
            let case = Case { suite: text.clone(), name: text.clone(), mark, detail: text.clone(), properties };
            let mut report = Vec::new();
            write(&[case], &mut report).unwrap();
            let shown = text.replace('\0', r"\u{0}").replace('\x1b', r"\u{1b}").replace('\u{ffff}', r"\u{ffff}");
            let read = junit::read(&report).unwrap();
            prop_assert_eq!((read.len(), &read[0].name, read[0].message.as_ref()), (1, &shown, Some(&shown)));
            let is_legal = !String::from_utf8(report).unwrap().contains(['\0', '\x1b', '\r', '\u{ffff}']);
            prop_assert!(is_legal);
        }
    }
}
