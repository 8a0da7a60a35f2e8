//! `proctor task list`.

use anyhow::Result;

use crate::cli::{
    context::Context,
    terminal::{Exit, table, time},
};

pub(crate) async fn run(context: &Context) -> Result<Exit> {
    let tasks = context.client()?.tasks().await?;
    context.out.result(&tasks, || {
        if tasks.is_empty() {
            return "No task is sealed yet. Start one with `proctor task new DIR`.".to_owned();
        }
        let rows = tasks.iter().map(|task| {
            [
                task.id.clone(),
                task.version.to_string(),
                task.state.to_string(),
                task.verifier.to_string(),
                task.isolation.to_string(),
                task.slice.to_string(),
                time(task.sealed_at),
            ]
        });
        table(["TASK", "VERSION", "STATE", "VERIFIER", "ISOLATION", "SLICE", "SEALED"], rows)
    })?;
    Ok(Exit::Success)
}
