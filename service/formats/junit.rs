//! JUnit XML reports, as pytest, Surefire, nextest, GoogleTest, Node, jest and their like write them.

use std::{collections::HashMap, sync::Arc};

use quick_xml::{
    Reader,
    escape::unescape,
    events::{BytesStart, Event},
};

use crate::domain::{
    InvalidInput, invalid,
    text::{clip, decode},
    verdict::Status,
};

const MAX_DEPTH: usize = 64;
const MAX_NAME_BYTES: usize = 1000;
const MAX_MESSAGE_BYTES: usize = 1000;
const MAX_QUALIFIER_BYTES: usize = 200;
const MAX_CASES: usize = 200_000;
const NESTING: &str = " > ";

#[derive(Debug, PartialEq)]
pub struct TestCase {
    /// Its `classname`, or else the name of the nearest suite.
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub status: Status,
    pub message: Option<String>,
    /// The files and names of the suites around it, outermost first.
    suites: Arc<str>,
    /// What tells it from other tests of its class and name, if there are any.
    qualifier: Option<String>,
}

impl TestCase {
    /// `class::name`. Tests that would share that get a suffix in brackets, like the parameters of one test.
    pub fn id(&self) -> String {
        match &self.qualifier {
            Some(qualifier) => format!("{}[{qualifier}]", self.plain_id()),
            None => self.plain_id(),
        }
    }

    fn plain_id(&self) -> String {
        if self.class.is_empty() { self.name.clone() } else { format!("{}::{}", self.class, self.name) }
    }

    fn worsen(&mut self, status: Status, message: Option<String>) {
        if status < self.status || (status == self.status && self.message.is_none()) {
            (self.status, self.message) = (status, message);
        }
    }
}

/// An element whose end has not been read.
enum Open {
    Suite(Suite),
    Case(usize),
    Mark(Mark),
    Other,
}

struct Suite {
    name: String,
    path: Arc<str>,
    /// The index that its first test has, or would have.
    first_case: usize,
    /// An error of the suite itself, such as one in its set-up.
    error: Option<Mark>,
}

/// A `<failure>`, `<error>` or `<skipped>`.
struct Mark {
    status: Status,
    message: Option<String>,
    body: String,
}

impl Mark {
    /// Some tools put the cause in `message` and repeat it in the body. Others put only a word there, or nothing.
    fn text(&self) -> Option<String> {
        let body = self.body.trim();
        match &self.message {
            Some(message) if body.is_empty() || self.body.contains(message.trim_end_matches('…')) => {
                Some(message.clone())
            }
            Some(message) => Some(clip(&format!("{message}\n{body}"), MAX_MESSAGE_BYTES)),
            None => (!body.is_empty()).then(|| clip(body, MAX_MESSAGE_BYTES)),
        }
    }
}

/// Every test case of a whole, well-formed report, each with an id of its own. The totals that it claims are not used.
pub fn read(bytes: &[u8]) -> Result<Vec<TestCase>, InvalidInput> {
    // A test's captured output can be in any encoding.
    let text = decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut cases, mut has_root) = (Vec::new(), Vec::new(), false);
    loop {
        match reader.read_event().map_err(|error| clip(&error.to_string(), 200))? {
            Event::Start(_) if open.len() == MAX_DEPTH => return Err("it is nested too deeply".into()),
            Event::Start(_) if cases.len() > MAX_CASES => return Err(invalid!("it has over {MAX_CASES} tests")),
            Event::Start(_) if has_root && open.is_empty() => return Err("it has two root elements".into()),
            Event::Start(element) => {
                has_root = true;
                open.push(enter(&element, &open, &mut cases)?);
            }
            Event::End(_) => leave(&mut open, &mut cases),
            Event::Text(text) => add_to_body(&mut open, &text),
            Event::CData(text) => add_to_body(&mut open, &text),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", &*name);
                add_to_body(&mut open, unescape(&reference).as_deref().unwrap_or(&reference));
            }
            Event::DocType(_) => return Err("it has a DOCTYPE, which could define entities".into()),
            Event::Eof if has_root && open.is_empty() => break,
            Event::Eof => return Err("it is empty or cut short".into()),
            _ => {}
        }
    }
    tell_apart(&mut cases);
    Ok(cases)
}

/// Makes the ids differ: by file, by the nesting of suites, and at last by order. Call it again on several reports.
///
/// With one id for two tests, either one's pass would hide that the other did not run.
pub fn tell_apart(cases: &mut [TestCase]) {
    let mut namesakes: HashMap<String, Vec<&mut TestCase>> = HashMap::new();
    for case in cases {
        namesakes.entry(case.plain_id()).or_default().push(case);
    }
    for group in namesakes.into_values().filter(|group| group.len() > 1) {
        let files_differ = group.iter().any(|case| case.file != group[0].file);
        let suites_differ = group.iter().any(|case| case.suites != group[0].suites);
        let mut seen: HashMap<String, usize> = HashMap::new();
        for case in group {
            let file = case.file.as_deref().filter(|_| files_differ).unwrap_or_default();
            let place = nested(&[file, if suites_differ { &case.suites } else { "" }]);
            // These marks belong to the id, so no name may spell another's suffix with them.
            let place = clip(&place, MAX_QUALIFIER_BYTES).replace('[', "(").replace(']', ")").replace('#', "");
            let count = seen.entry(place.clone()).or_default();
            *count += 1;
            case.qualifier = Some(match *count {
                1 if !place.is_empty() => place,
                count => format!("{place} #{count}").trim_start().to_owned(),
            });
        }
    }
}

fn nested(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(NESTING)
}

fn enter(element: &BytesStart, open: &[Open], cases: &mut Vec<TestCase>) -> Result<Open, InvalidInput> {
    let get = |name: &str| attribute(element, name);
    let mark = |status| Ok(Open::Mark(Mark { status, message: get("message")?, body: String::new() }));
    let suite = |name: String, file: String| {
        let outer = if let Some(Open::Suite(outer)) = open.last() { &outer.path } else { "" };
        let path = clip(&nested(&[outer, &file, &name]), MAX_QUALIFIER_BYTES).into();
        Open::Suite(Suite { name, path, first_case: cases.len(), error: None })
    };
    match (element.local_name().as_ref(), open.last()) {
        ("testsuites", None | Some(Open::Suite(_))) => Ok(suite(String::new(), String::new())),
        ("testsuite", None | Some(Open::Suite(_))) => {
            Ok(suite(get("name")?.unwrap_or_default(), get("file")?.unwrap_or_default()))
        }
        (_, None) => Err("its root is neither <testsuites> nor <testsuite>".into()),
        ("testcase", Some(Open::Suite(suite))) => {
            let states = [get("status")?, get("result")?].map(|state| match state.as_deref() {
                Some("fail" | "failed" | "failure" | "error") => Status::Failed,
                Some("notrun" | "disabled" | "skipped" | "suppressed") => Status::Skipped,
                _ => Status::Passed,
            });
            cases.push(TestCase {
                class: get("classname")?.unwrap_or_else(|| suite.name.clone()),
                name: get("name")?.unwrap_or_default(),
                file: get("file")?,
                status: states[0].min(states[1]),
                message: None,
                suites: suite.path.clone(),
                qualifier: None,
            });
            Ok(Open::Case(cases.len() - 1))
        }
        ("failure" | "error", Some(Open::Case(_) | Open::Suite(_)))
        | ("rerunFailure" | "rerunError", Some(Open::Case(_))) => mark(Status::Failed),
        ("skipped", Some(Open::Case(_))) => {
            mark(if get("type")?.as_deref() == Some("pytest.xfail") { Status::Xfailed } else { Status::Skipped })
        }
        _ => Ok(Open::Other),
    }
}

fn add_to_body(open: &mut [Open], text: &str) {
    if let Some(Open::Mark(mark)) = open.last_mut() {
        mark.body.push_str(text);
    }
}

fn leave(open: &mut Vec<Open>, cases: &mut Vec<TestCase>) {
    match (open.pop(), open.last_mut()) {
        (Some(Open::Mark(mark)), Some(Open::Case(index))) => cases[*index].worsen(mark.status, mark.text()),
        (Some(Open::Mark(mark)), Some(Open::Suite(suite))) => drop(suite.error.get_or_insert(mark)),
        (Some(Open::Suite(Suite { name, path, first_case, error: Some(error) })), _) => {
            // An id of the error's own would be one that nobody required, so it fails the suite's tests.
            let message = error.text();
            if first_case == cases.len() {
                let (class, name, status) = (name, "(suite)".to_owned(), Status::Failed);
                cases.push(TestCase { class, name, file: None, status, message: None, suites: path, qualifier: None });
            }
            cases[first_case..].iter_mut().for_each(|case| case.worsen(Status::Failed, message.clone()));
        }
        _ => {}
    }
}

fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>, InvalidInput> {
    let Some(found) = element.try_get_attribute(name).map_err(InvalidInput::new)? else { return Ok(None) };
    let value = unescape(&found.value).map_err(|error| clip(&error.to_string(), 200))?;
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

    fn ids(report: &str) -> Vec<String> {
        read(report.as_bytes()).unwrap().iter().map(TestCase::id).collect()
    }

    /// From `node --test --test-reporter=junit` 20, without times and stacks. Two files each have a test `top`.
    const NODE: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="add" disabled="0" errors="0" tests="2" failures="0" skipped="0">
		<testcase name="works" classname="test"/>
		<testsuite name="big [n]" disabled="0" errors="0" tests="1" failures="0" skipped="0">
			<testcase name="works" classname="test"/>
		</testsuite>
	</testsuite>
	<testsuite name="sub" disabled="0" errors="0" tests="2" failures="1" skipped="0">
		<testcase name="works" classname="test" failure="1 == 2">
			<failure type="testCodeFailure" message="1 == 2">
Error [ERR_TEST_FAILURE]: 1 == 2
			</failure>
		</testcase>
		<testcase name="alone" classname="test"/>
	</testsuite>
	<testcase name="top" classname="test"/>
	<testcase name="top" classname="test"/>
	<!-- tests 6 -->
</testsuites>"#;

    #[test]
    fn nodes_tests_are_told_apart_by_their_suites_and_only_where_they_collide() {
        let works = ["test::works[add]", "test::works[add > big (n)]", "test::works[sub]"];
        assert_eq!(ids(NODE), [works, ["test::alone", "test::top[#1]", "test::top[#2]"]].concat());
        let cases = read(NODE.as_bytes()).unwrap();
        assert_eq!((cases[0].status, cases[2].status, cases[2].message.as_deref()), (Passed, Failed, Some("1 == 2")));
    }

    #[test]
    fn files_tell_tests_apart_and_so_does_order_across_reports() {
        let on_cases = "<testsuite name='s'><testcase name='t' file='a.js'/><testcase name='t' file='b.js'/>\
            <testcase name='t' file='b.js'/></testsuite>";
        assert_eq!(ids(on_cases), ["s::t[a.js]", "s::t[b.js]", "s::t[b.js #2]"]);
        let on_suites = "<testsuites><testsuite name='s' file='a.js'><testcase name='t'/></testsuite>\
            <testsuite name='s' file='b.js'><testcase name='t'/></testsuite></testsuites>";
        assert_eq!(ids(on_suites), ["s::t[a.js > s]", "s::t[b.js > s]"]);

        let report = || read(b"<testsuite name='s'><testcase name='t'/></testsuite>").unwrap();
        let mut both: Vec<_> = report().into_iter().chain(report()).collect();
        tell_apart(&mut both);
        assert_eq!(both.iter().map(TestCase::id).collect::<Vec<_>>(), ["s::t[#1]", "s::t[#2]"]);
    }

    #[test]
    fn a_failures_text_is_found_in_its_message_or_its_body() {
        for (mark, text) in [
            ("<failure>\n 1 &lt; 0 &#38; &odd; </failure>", Some("1 < 0 & &odd;")),
            ("<error><![CDATA[a <b>]]></error>", Some("a <b>")),
            ("<failure message='Failed'>got 3</failure>", Some("Failed\ngot 3")),
            ("<failure message='got 3'>trace: got 3</failure>", Some("got 3")),
            ("<failure/><system-out>noise</system-out>", None),
        ] {
            let report = format!("<testsuite><testcase name='t'>{mark}</testcase></testsuite>");
            assert_eq!(read(report.as_bytes()).unwrap()[0].message.as_deref(), text, "{mark}");
        }
    }

    #[test]
    fn a_suites_own_error_fails_its_tests_and_no_others() {
        let report = "<testsuites><testsuite name='sound'><testcase name='t'/></testsuite>\
            <testsuite name='torn'><testcase name='t'/><error>no teardown</error><testcase name='u'/></testsuite>\
            <testsuite name='empty'><failure message='no import'/></testsuite></testsuites>";
        let cases = read(report.as_bytes()).unwrap();
        let found: Vec<_> = cases.iter().map(|case| (case.id(), case.status, case.message.as_deref())).collect();
        let expected = [
            ("sound::t", Passed, None),
            ("torn::t", Failed, Some("no teardown")),
            ("torn::u", Failed, Some("no teardown")),
            ("empty::(suite)", Failed, Some("no import")),
        ];
        assert_eq!(found, expected.map(|(id, status, message)| (id.to_owned(), status, message)));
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
