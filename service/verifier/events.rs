//! The JSON lines that runners write to their event channel. `proctor_runner/events.py` is the other end.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::domain::{
    run::{Ending, Output},
    text::clip,
    verdict::{Reason, Results, Status, TestResult},
};

const MESSAGE_BYTES: usize = 500;
const NOTE_BYTES: usize = 4000;
const NOTES: usize = 20;

#[derive(Deserialize)]
struct Line {
    nonce: String,
    #[serde(flatten)]
    event: Event,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Tools {
        versions: BTreeMap<String, String>,
    },
    Test {
        id: String,
        status: Status,
        files: Vec<String>,
        message: Option<String>,
    },
    Note {
        text: String,
    },
    BuildFailed {
        text: String,
        #[serde(default)]
        unit: String,
    },
    Probes {
        hits: String,
    },
    Weak {
        id: String,
    },
    Advice {
        text: String,
    },
    Finished,
}

/// Reads a run's events. Lines that are malformed or lack the nonce are someone else's, and are passed over.
///
/// `Crashed` outranks `BuildFailed`, since a failed build of one file is forgivable and an unfinished run is not.
pub(super) fn read(output: &Output, nonce: &str) -> Results {
    let lines = output.events.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    let events = lines.filter_map(|line| serde_json::from_slice::<Line>(line).ok()).filter(|line| line.nonce == nonce);
    let mut results = Results::default();
    let mut finished = false;
    for Line { event, .. } in events {
        finished = matches!(event, Event::Finished);
        match event {
            Event::Tools { versions } => {
                results.tools.extend(versions.iter().take(16).map(|(name, text)| (clip(name, 50), clip(text, 200))));
            }
            Event::Test { id, status, files, message } => {
                let files = files.iter().map(|file| without_nul(file)).collect();
                let message = message.map(|text| clip(&text, MESSAGE_BYTES));
                results.record(without_nul(&id), TestResult { status, files, message });
            }
            Event::Note { text } => note(&mut results, &text),
            Event::Probes { hits } => {
                for (number, test) in hits.lines().filter_map(|line| line.split_once(' ')) {
                    results.probes.entry(test.to_owned()).or_default().extend(number.parse::<usize>());
                }
            }
            Event::BuildFailed { text, unit } => {
                results.unbuilt.insert(clip(&unit, MESSAGE_BYTES), clip(&text, NOTE_BYTES));
                results.fault = Some(Reason::BuildFailed);
                note(&mut results, &text);
            }
            Event::Weak { id } => drop(results.weak.insert(without_nul(&id))),
            Event::Advice { text } if results.advice.len() < NOTES => {
                results.advice.insert(clip(&text, NOTE_BYTES));
            }
            Event::Advice { .. } | Event::Finished => {}
        }
    }
    if !finished || output.ending != Ending::Exited(0) {
        results.fault = Some(Reason::Crashed);
        if let Ending::Exited(status) = output.ending {
            results.notes.push(format!("the run ended with status {status} before it had finished"));
        }
    }
    results
}

fn note(results: &mut Results, text: &str) {
    let text = clip(text, NOTE_BYTES);
    if results.notes.len() < NOTES && !results.notes.contains(&text) {
        results.notes.push(text);
    }
}

/// Runners spell NUL this way themselves; this keeps it out of the database whatever they send.
fn without_nul(name: &str) -> String {
    name.replace('\0', "\u{fffd}0000")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const PASSED: &str = r#"{"nonce":"n","event":"test","id":"t","status":"passed","files":["t.py"]}"#;
    const FAILED: &str = r#"{"nonce":"n","event":"test","id":"t","status":"failed","files":[],"message":"a\u0000"}"#;
    const BROKEN: &str = r#"{"nonce":"n","event":"build_failed","text":"no such module"}"#;
    const FINISHED: &str = r#"{"nonce":"n","event":"finished"}"#;

    fn results(events: impl Into<Vec<u8>>, status: i32) -> Results {
        let ending = Ending::Exited(status);
        read(&Output { ending, events: events.into(), log: Vec::new(), elapsed: Duration::ZERO }, "n")
    }

    #[test]
    fn a_run_is_finished_only_if_its_last_event_says_so_and_it_exits_cleanly() {
        let foreign = FINISHED.replace(r#""n""#, r#""other""#);
        for (lines, status, fault) in [
            (vec![PASSED, FINISHED], 0, None),
            (vec!["noise", PASSED, "{", FINISHED, "[]"], 0, None),
            (vec![BROKEN, PASSED, FINISHED], 0, Some(Reason::BuildFailed)),
            (vec![BROKEN, PASSED], 0, Some(Reason::Crashed)),
            (vec![PASSED, &foreign], 0, Some(Reason::Crashed)),
            (vec![FINISHED, PASSED], 0, Some(Reason::Crashed)),
            (vec![PASSED, FINISHED], 139, Some(Reason::Crashed)),
        ] {
            let results = results(lines.join("\n"), status);
            assert_eq!((results.fault, results.status("t")), (fault, Status::Passed), "{lines:?}");
        }
    }

    #[test]
    fn the_worst_result_wins_and_its_message_holds_no_nul() {
        let results = results([PASSED, FAILED, PASSED, FINISHED].join("\n"), 0);
        assert_eq!(results.status("t"), Status::Failed);
        assert_eq!(results.tests["t"].message.as_deref(), Some("a\u{fffd}"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn damaged_events_never_make_a_pass(edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..8)) {
            let mut events = [FAILED, BROKEN, FINISHED].join("\n").into_bytes();
            for (at, byte) in edits {
                *at.get_mut(&mut events) = byte;
            }
            prop_assert_ne!(results(events, 0).status("t"), Status::Passed);
        }
    }
}
