//! `proctor verify`.

use std::{
    fs::File,
    io::{self, Seek},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde::Serialize;

use crate::{
    app::wire::Attestation,
    cli::{
        context::Context,
        terminal::{Exit, Fields, input, one_line, refusal, time},
        trial::view::score,
    },
    domain::ledger::chain::{Finding, Link},
    formats::{
        dsse::{Envelope, Payload, PublicKey},
        export::{self, Checked, Checkpoint, Signed},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A signed verdict or an exported ledger; `-` is standard input [default: the server's ledger]
    file: Option<PathBuf>,
    /// Public keys to trust, such as the server's keys/signing.pub or keys/trusted.pub. Repeat it for several
    #[arg(long, required = true, value_name = "FILE")]
    key: Vec<PathBuf>,
    /// An earlier export, signed verdict or checkpoint, which the ledger must extend. Repeat it for several
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Subject {
    Ledger(Checked),
    Verdict {
        key_id: String,
        attestation: Box<Attestation>,
    },
    Checkpoint {
        key_id: String,
        checkpoint: Checkpoint,
    },
    /// An envelope that did not verify, so nothing in it is shown.
    Envelope {
        findings: Vec<Finding>,
    },
}

#[derive(Serialize)]
struct Report<'a> {
    verified: bool,
    #[serde(flatten)]
    subject: &'a Subject,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let read_key = |path: &PathBuf| {
        PublicKey::all_in(&input::text(path)?).map_err(|cause| refusal(format!("{}: {cause}", path.display())))
    };
    let keys = args.key.iter().map(read_key).collect::<Result<Vec<_>>>()?.concat();
    let read_link = |path: &PathBuf| {
        let unsound = |finding| refusal(format!("{} cannot serve as a checkpoint: {finding}", path.display()));
        Subject::of(open(path)?, &keys, &[]).link().cloned().map_err(unsound)
    };
    let earlier = args.checkpoint.iter().map(read_link).collect::<Result<Vec<_>>>()?;
    let signed = match &args.file {
        Some(path) => open(path)?,
        None => download(context).await?,
    };
    if matches!(signed, Signed::Envelope(_)) && !earlier.is_empty() {
        return Err(refusal("only a ledger can extend a --checkpoint, and this file is an envelope"));
    }
    let subject = Subject::of(signed, &keys, &earlier);
    let verified = subject.link().is_ok();
    context.out.result(&Report { verified, subject: &subject }, || subject.describe(&earlier))?;
    Ok(if verified { Exit::Success } else { Exit::Fail })
}

fn open(path: &Path) -> Result<Signed> {
    let signed = if path == "-" { Signed::read(io::stdin()) } else { File::open(path).and_then(Signed::read) };
    signed.map_err(|error| refusal(format!("cannot read {}: {error}", path.display())))
}

async fn download(context: &Context) -> Result<Signed> {
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    context.client()?.export(&mut file).await?;
    file.rewind()?;
    match Signed::read(file) {
        Ok(ledger @ Signed::Ledger(_)) => Ok(ledger),
        _ => anyhow::bail!("{} did not answer with a ledger that this binary can read", context.url),
    }
}

impl Subject {
    fn of(signed: Signed, keys: &[PublicKey], earlier: &[Link]) -> Self {
        match signed {
            Signed::Ledger(lines) => Self::Ledger(export::check(lines, keys, earlier)),
            Signed::Envelope(envelope) => Self::in_envelope(&envelope, keys),
        }
    }

    fn in_envelope(envelope: &Envelope, keys: &[PublicKey]) -> Self {
        let opened = if envelope.payload_type == Checkpoint::TYPE {
            envelope.open(keys).map(|(checkpoint, key_id)| Self::Checkpoint { key_id, checkpoint })
        } else {
            envelope
                .open(keys)
                .map(|(attestation, key_id)| Self::Verdict { key_id, attestation: Box::new(attestation) })
        };
        opened.unwrap_or_else(|cause| Self::Envelope { findings: vec![Finding::in_file(cause.to_string())] })
    }

    /// The place in the chain that is proven, or else the first finding.
    fn link(&self) -> Result<&Link, &Finding> {
        match self {
            Self::Ledger(checked) => checked.findings.first().map_or(Ok(&checked.head), Err),
            Self::Verdict { attestation, .. } => Ok(&attestation.ledger),
            Self::Checkpoint { checkpoint, .. } => Ok(&checkpoint.ledger),
            Self::Envelope { findings } => Err(&findings[0]),
        }
    }

    fn describe(&self, earlier: &[Link]) -> String {
        let mut fields = Fields::default();
        let place = |link: &Link| format!("seq {}, hash {}", link.seq, link.hash);
        match self {
            Self::Envelope { findings } => failed("envelope", findings, 0),
            Self::Ledger(checked) if self.link().is_err() => failed("ledger", &checked.findings, checked.more_findings),
            Self::Ledger(checked) => fields
                .add("entries", checked.entries)
                .add("head", place(&checked.head))
                .add(
                    "checkpoints",
                    format!("{}, and {} by other keys", checked.checkpoints, checked.ignored_checkpoints),
                )
                .each("extends", earlier.iter().map(place))
                .each("exported", checked.trailer.as_ref().map(|trailer| time(trailer.exported_at)))
                .under("The ledger is verified"),
            Self::Checkpoint { key_id, checkpoint } => fields
                .add("ledger", place(&checkpoint.ledger))
                .add("signed", time(checkpoint.signed_at))
                .add("key", key_id)
                .under("The checkpoint is verified"),
            Self::Verdict { key_id, attestation } => {
                let (verdict, provenance) = (&attestation.verdict, &attestation.verdict.provenance);
                fields
                    .add("trial", attestation.trial)
                    .add("task", format!("{}@{}", provenance.task, provenance.version))
                    .each("revoked", attestation.revoked.then_some("yes, so reports drop this verdict"))
                    .add("submitted", format!("by {}, attempt {}", provenance.submitted_by, attestation.attempt))
                    .add("submission", &provenance.submission_hash)
                    .each("deliverable", &attestation.deliverable)
                    .add(
                        "verdict",
                        score(
                            verdict.outcome,
                            verdict.reason,
                            (!verdict.counts_withheld).then_some((verdict.passed, verdict.required)),
                        ),
                    )
                    .add("class", format!("{}, with {} isolation", verdict.class, verdict.isolation))
                    .add("ledger", place(&attestation.ledger))
                    .add("key", key_id)
                    .under("The signature is verified")
            }
        }
    }
}

fn failed(what: &str, findings: &[Finding], more: u64) -> String {
    let lines = findings.iter().map(|finding| one_line(&finding.to_string()));
    let lines = lines.chain((more > 0).then(|| format!("and {more} more")));
    format!("The {what} is NOT verified{}", lines.map(|line| format!("\n  {line}")).collect::<String>())
}
