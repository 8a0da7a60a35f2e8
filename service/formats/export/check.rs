//! Verifying an export in one pass, on the word of the given keys alone.

use serde::Serialize;

use super::{Checkpoint, Line, Lines, Trailer, Transcript};
use crate::{
    domain::ledger::chain::{Entry, Finding, Link},
    formats::dsse::{Envelope, PublicKey, Unverified},
};

const MAX_FINDINGS: usize = 100;

#[derive(Debug, Serialize)]
pub struct Checked {
    /// The first hundred.
    pub findings: Vec<Finding>,
    pub more_findings: u64,
    pub entries: u64,
    pub head: Link,
    pub checkpoints: u64,
    /// Signed by keys that were not given, so they count for nothing.
    pub ignored_checkpoints: u64,
    pub trailer: Option<Trailer>,
}

struct Checker<'a> {
    keys: &'a [PublicKey],
    checked: Checked,
    /// Earlier links that the chain has yet to pass through.
    awaited: Vec<Link>,
    signed_through: i64,
    /// Once the chain has left what was signed, each later signature would say so again.
    diverged: bool,
    ended: bool,
    transcript: Transcript,
}

/// The export is sound if there are no findings. The chain must pass through each of `earlier`.
pub fn check(mut lines: Lines, keys: &[PublicKey], earlier: &[Link]) -> Checked {
    let mut checker = Checker {
        keys,
        checked: Checked {
            findings: Vec::new(),
            more_findings: 0,
            entries: 0,
            head: Link::origin(),
            checkpoints: 0,
            ignored_checkpoints: 0,
            trailer: None,
        },
        awaited: earlier.iter().filter(|link| **link != Link::origin()).cloned().collect(),
        signed_through: 0,
        diverged: false,
        ended: false,
        transcript: Transcript::default(),
    };
    loop {
        let problem = match lines.next_line() {
            Ok(None) => break,
            Ok(Some(line)) if !checker.ended => {
                checker.line(&line, lines.number);
                continue;
            }
            Ok(Some(_)) => "comes after the trailer, so nobody signed it".to_owned(),
            Err(error) => format!("cannot be read: {error}"),
        };
        checker.report(Finding::in_file(format!("line {} {problem}", lines.number)));
        break;
    }
    checker.finish()
}

impl Checker<'_> {
    fn report(&mut self, finding: Finding) {
        let Checked { findings, more_findings, .. } = &mut self.checked;
        match findings.len() {
            _ if findings.contains(&finding) => {}
            ..MAX_FINDINGS => findings.push(finding),
            _ => *more_findings += 1,
        }
    }

    fn line(&mut self, line: &[u8], number: u64) {
        match serde_json::from_slice(line) {
            Ok(Line::Header { .. }) => {}
            Ok(Line::Entry(entry)) => self.entry(&entry),
            Ok(Line::Checkpoint(envelope)) => self.checkpoint(&envelope),
            Ok(Line::Finding(finding)) => self.report(finding),
            Ok(Line::Trailer(envelope)) => self.trailer(&envelope),
            Err(_) => self.report(Finding::in_file(format!("line {number} is damaged"))),
        }
        self.transcript.add(line);
    }

    fn entry(&mut self, entry: &Entry) {
        if let Err(finding) = entry.follows(&self.checked.head) {
            self.report(finding);
        }
        // Going on from the stated hash keeps one edit from being blamed on every entry after it.
        self.checked.head = entry.link();
        self.checked.entries += 1;
        let reached: Vec<_> = self.awaited.extract_if(.., |link| link.seq == entry.seq).collect();
        if reached.iter().any(|link| link.hash != entry.hash) {
            let problem = "it is not the earlier checkpoint's hash: the history up to here was rewritten";
            self.report(Finding::in_ledger(entry.seq, "hash", problem));
        }
    }

    fn checkpoint(&mut self, envelope: &Envelope) {
        let head = self.checked.head.clone();
        let signed = match envelope.open::<Checkpoint>(self.keys) {
            Ok((checkpoint, _)) => checkpoint.ledger,
            Err(Unverified::OtherKey(_)) => return self.checked.ignored_checkpoints += 1,
            Err(cause) => return self.report(Finding::in_table("checkpoints", Some(head.seq), cause.to_string())),
        };
        self.checked.checkpoints += 1;
        if signed == head {
            (self.signed_through, self.diverged) = (head.seq, false);
        } else if signed.seq < head.seq {
            self.report(Finding::in_table("checkpoints", Some(signed.seq), "it is out of place"));
        } else if !std::mem::replace(&mut self.diverged, true) {
            self.report(match signed.seq == head.seq {
                true => Finding::rewritten(self.signed_through, signed.seq),
                false => Finding::missing(head.seq + 1, signed.seq),
            });
        }
    }

    fn trailer(&mut self, envelope: &Envelope) {
        self.ended = true;
        match envelope.open::<Trailer>(self.keys) {
            Ok((trailer, _)) if trailer.sha256 == self.transcript.sha256() => self.checked.trailer = Some(trailer),
            Ok(_) => {
                self.report(Finding::in_file("the file was changed after the export: the trailer signs other lines"))
            }
            Err(cause) => self.report(Finding::in_file(format!("the trailer is not verified: {cause}"))),
        }
    }

    fn finish(mut self) -> Checked {
        if !self.ended {
            self.report(Finding::in_file("the file is cut short: it has no trailer"));
        }
        for link in std::mem::take(&mut self.awaited) {
            self.report(Finding::in_table("ledger", Some(link.seq), "the earlier checkpoint's entry is missing"));
        }
        if self.signed_through < self.checked.head.seq && !self.diverged {
            let problem = "no checkpoint by a given key covers the entries from here on";
            self.report(Finding::in_table("ledger", Some(self.signed_through + 1), problem));
        }
        self.checked
    }
}
