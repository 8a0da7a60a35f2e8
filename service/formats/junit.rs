//! JUnit XML reports, as pytest, Surefire, nextest, GoogleTest and their like write them.

use quick_xml::{
    Reader,
    escape::unescape,
    events::{BytesStart, Event},
};

use crate::domain::{
    results::Status,
    text::{clip, decode},
};

const MAX_DEPTH: usize = 64;
const MAX_NAME_BYTES: usize = 1000;
const MAX_CASES: usize = 200_000;

#[derive(Debug, PartialEq)]
pub struct TestCase {
    /// Its `classname`, or else the name of the nearest suite.
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub status: Status,
    pub message: Option<String>,
}

impl TestCase {
    pub fn id(&self) -> String {
        if self.class.is_empty() { self.name.clone() } else { format!("{}::{}", self.class, self.name) }
    }
}

/// An element whose end has not been read.
enum Open {
    Suite(String),
    Case(usize),
    Other,
}

/// Every test case of a whole, well-formed report. The totals that a report claims are not used.
pub fn read(bytes: &[u8]) -> Result<Vec<TestCase>, String> {
    // A test's captured output can be in any encoding.
    let text = decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut cases, mut has_root) = (Vec::new(), Vec::new(), false);
    loop {
        match reader.read_event().map_err(|error| clip(&error.to_string(), 200))? {
            Event::Start(_) if open.len() == MAX_DEPTH => return Err("it is nested too deeply".into()),
            Event::Start(_) if cases.len() > MAX_CASES => return Err(format!("it has over {MAX_CASES} tests")),
            Event::Start(_) if has_root && open.is_empty() => return Err("it has two root elements".into()),
            Event::Start(element) => {
                has_root = true;
                open.push(enter(&element, &open, &mut cases)?);
            }
            Event::End(_) => drop(open.pop()),
            Event::DocType(_) => return Err("it has a DOCTYPE, which could define entities".into()),
            Event::Eof if has_root && open.is_empty() => return Ok(cases),
            Event::Eof => return Err("it is empty or cut short".into()),
            _ => {}
        }
    }
}

fn enter(element: &BytesStart, open: &[Open], cases: &mut Vec<TestCase>) -> Result<Open, String> {
    let get = |name: &str| attribute(element, name);
    let (status, index) = match (element.local_name().as_ref(), open.last()) {
        (b"testsuites", None | Some(Open::Suite(_))) => return Ok(Open::Suite(String::new())),
        (b"testsuite", None | Some(Open::Suite(_))) => return Ok(Open::Suite(get("name")?.unwrap_or_default())),
        (_, None) => return Err("its root is neither <testsuites> nor <testsuite>".into()),
        (b"testcase", Some(Open::Suite(suite))) => {
            let states = [get("status")?, get("result")?].map(|state| match state.as_deref() {
                Some("fail" | "failed" | "failure" | "error") => Status::Failed,
                Some("notrun" | "disabled" | "skipped" | "suppressed") => Status::Skipped,
                _ => Status::Passed,
            });
            cases.push(TestCase {
                class: get("classname")?.unwrap_or_else(|| suite.clone()),
                name: get("name")?.unwrap_or_default(),
                file: get("file")?,
                status: states[0].min(states[1]),
                message: None,
            });
            return Ok(Open::Case(cases.len() - 1));
        }
        (b"failure" | b"error" | b"rerunFailure" | b"rerunError", Some(Open::Case(index))) => (Status::Failed, *index),
        (b"skipped", Some(Open::Case(index))) => {
            (if get("type")?.as_deref() == Some("pytest.xfail") { Status::Xfailed } else { Status::Skipped }, *index)
        }
        _ => return Ok(Open::Other),
    };
    let case = &mut cases[index];
    if status < case.status {
        (case.status, case.message) = (status, get("message")?);
    }
    Ok(Open::Other)
}

fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>, String> {
    let Some(found) = element.try_get_attribute(name).map_err(|error| error.to_string())? else { return Ok(None) };
    let raw = String::from_utf8_lossy(&found.value);
    let value = unescape(&raw).map_err(|error| clip(&error.to_string(), 200))?;
    Ok((!value.is_empty()).then(|| clip(&value, MAX_NAME_BYTES)))
}

#[cfg(test)]
mod tests {
    use super::{Status::*, *};

    #[test]
    fn each_tools_way_of_marking_a_test_is_read() {
        let report = "\u{feff}<?xml version='1.0'?>\r\n<testsuites name='all' failures='0'><testsuite name='outer'>\
            <testcase classname='a.B' name='x &lt; 1'><system-out>\x1b<![CDATA[<failure/>]]></system-out></testcase>\
            <testsuite name='inner'><testcase classname='' name='nested'><error/></testcase></testsuite>\
            <testcase name='both'><skipped/><failure message='no'>trace</failure></testcase>\
            <testcase name='known'><skipped type='pytest.xfail'/></testcase>\
            <testcase name='retried'><flakyFailure/></testcase>\
            <testcase name='off' status='notrun'/></testsuite></testsuites>";
        let found: Vec<_> = read(report.as_bytes()).unwrap().iter().map(|case| (case.id(), case.status)).collect();
        let expected = [
            ("a.B::x < 1", Passed),
            ("inner::nested", Failed),
            ("outer::both", Failed),
            ("outer::known", Xfailed),
            ("outer::retried", Passed),
            ("outer::off", Skipped),
        ];
        assert_eq!(found, expected.map(|(id, status)| (id.to_owned(), status)));
    }

    #[test]
    fn a_report_that_is_not_whole_and_plain_is_refused() {
        for report in [
            "",
            "<testsuite><testcase name='a'/>",
            "<testsuite><testcase name='a'></testsuite>",
            "<testsuite/><testsuite/>",
            "<html><testcase name='a'/></html>",
            "<!DOCTYPE t [<!ENTITY e 'a'>]><testsuite><testcase name='a'/></testsuite>",
            "<testsuite><testcase name='&e;'/></testsuite>",
            &("<testsuite>".repeat(100) + &"</testsuite>".repeat(100)),
        ] {
            assert!(read(report.as_bytes()).is_err(), "{report}");
        }
    }
}
