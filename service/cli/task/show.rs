//! `proctor task show`.

use anyhow::Result;

use crate::{
    app::wire::TaskView,
    cli::{
        context::Context,
        terminal::{Exit, Fields, limits, time},
    },
    domain::{task::Verifier, text::some_of},
};

#[derive(clap::Args)]
pub struct Args {
    /// The task's id
    task: String,
    /// By default the latest that is not revoked
    #[arg(long)]
    version: Option<i32>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let task = context.client()?.task(&args.task, args.version).await?;
    context.out.result(&task, || format!("{}\n\n{}", settings(&task), task.prompt.as_deref().unwrap_or_default()))?;
    Ok(Exit::Success)
}

fn settings(task: &TaskView) -> String {
    let by = task.sealed_by.as_ref().map(|author| format!(" by {author}")).unwrap_or_default();
    let revoked = task.revocation.as_ref();
    let completion = task.completion.as_ref();
    let versions = task.versions.iter().flatten();
    Fields::default()
        .add("sealed", time(task.sealed_at) + &by)
        .each("revoked", revoked.map(|it| format!("{} by {}: {}", time(it.revoked_at), it.revoked_by, it.reason)))
        .add("verifier", task.verifier)
        .add("isolation", task.isolation)
        .add("feedback", task.feedback)
        .add("slice", task.slice)
        .add("attempts", if task.max_attempts == 0 { "unlimited".to_owned() } else { task.max_attempts.to_string() })
        .each("writable", task.writable.iter().flatten())
        .each("protected", &task.protected)
        .each("completion", completion.map(|it| format!("{} {}", if it.append { "ends" } else { "replaces" }, it.file)))
        .each("language", task.languages.iter().map(|(name, file)| format!("{name}, in {file}")))
        .each("limits", (task.verifier != Verifier::Answer).then(|| limits(task.limits)))
        .each("image", &task.image_id)
        .each("covers", task.covers.iter().flatten())
        .each("label", task.labels.iter().flatten().map(|(name, value)| format!("{name}={value}")))
        .each("required", task.tests.as_ref().map(|tests| some_of(tests.keys())))
        .each("note", task.notes.iter().flatten())
        .each("version", versions.map(|it| format!("{} {} ({})", it.version, it.state, time(it.sealed_at))))
        .under(&format!("{}@{} ({})", task.id, task.version, task.state))
}
