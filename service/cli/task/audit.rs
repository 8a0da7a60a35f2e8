//! `proctor task audit`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::sealing::{self, Candidate, Jobs};
use crate::{
    app::wire::NewAudit,
    cli::{
        context::Context,
        terminal::{Exit, Fields, Progress, count, one_line, refusal},
    },
    domain::task::{
        MANIFEST,
        audit::{AuditOptions, AuditResult},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A sealed task's id, or a task's folder, which is sealed first. Write a folder as a path, such as ./NAME
    task: String,
    /// By default the latest that is not revoked
    #[arg(long)]
    version: Option<i32>,
    /// The most mutants of the reference to try
    #[arg(long, value_name = "N", default_value_t = AuditOptions::DEFAULT.mutants)]
    mutants: u32,
    /// How often to run the reference, looking for flaky tests
    #[arg(long, value_name = "N", default_value_t = AuditOptions::DEFAULT.repeats)]
    repeats: u32,
    /// Chooses among the mutants
    #[arg(long, default_value_t = AuditOptions::DEFAULT.seed)]
    seed: u32,
    /// Mutate all writable source, and not only the functions that the reference changes
    #[arg(long)]
    everywhere: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { mut task, mut version, mutants, repeats, seed, everywhere } = args;
    let (client, folder) = (context.client()?, PathBuf::from(&task));
    // A folder often has its task's name. The sealed task wins, so that an audit never publishes edits unasked.
    let is_path = task.starts_with(['.', '/']) || task.ends_with('/');
    if folder.join(MANIFEST).is_file() && (is_path || client.tasks().await?.iter().all(|sealed| sealed.id != task)) {
        if version.is_some() {
            return Err(refusal(format!("{task} is a folder, and --version goes with a sealed task's id")));
        }
        let results = sealing::seal_all(&client, vec![Candidate::on_disk(folder)], Jobs { jobs: 1 }).await?;
        let Some(sealed) = results.iter().find(|sealed| sealed.exit() == Exit::Success) else {
            return sealing::report(context.out, &results, true);
        };
        (task, version) = (sealed.id.clone().unwrap_or(task), sealed.version);
    }
    let request = NewAudit { version, mutants: Some(mutants), repeats: Some(repeats), seed: Some(seed), everywhere };
    let progress = Progress::new("Auditing", 1);
    let audit = client.audit(&task, &request, |step| progress.step(step)).await?;
    drop(progress);
    let result = audit.result.as_ref().context("the audit has no result")?;
    context.out.result(&audit, || describe(&format!("{}@{}", audit.task, audit.version), result))?;
    Ok(match (&result.error, result.findings.len()) {
        (Some(_), _) => Exit::Error,
        (None, 0) => Exit::Success,
        (None, _) => Exit::Fail,
    })
}

fn describe(name: &str, result: &AuditResult) -> String {
    let heading = match (&result.error, result.findings.len()) {
        (Some(error), _) => return format!("{name} could not be audited: {error}"),
        (None, 0) => format!("{name}: nothing found"),
        (None, found) => format!("{name}: {}", count(found, "finding")),
    };
    let mut fields = Fields::default();
    for (name, value) in result.measures() {
        fields.add(name, value);
    }
    let mut sections = vec![fields.each("not checked", &result.not_checked).under(&heading)];
    for finding in &result.findings {
        let mut lines = vec![format!("{} at {}", finding.kind.as_str().replace('_', " "), one_line(&finding.place))];
        let diff = finding.diff.iter().flat_map(|diff| diff.lines().skip(1));
        lines.extend(finding.message.lines().chain(diff).map(str::to_owned));
        sections.push(lines.join("\n  "));
    }
    sections.join("\n\n")
}
