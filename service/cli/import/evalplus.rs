//! `proctor import evalplus`.

use std::sync::Arc;

use anyhow::Result;
use tokio::runtime::Handle;

use super::destination::Item;
use crate::{
    cli::{
        context::Context,
        ops::stopping::StopSignals,
        terminal::{Exit, input},
    },
    formats::records::{self, Row},
    importers::evalplus::{Problem, ReferenceRunner, SOURCE_LABEL},
    sandbox::{Docker, Sandbox},
};

#[derive(clap::Args)]
#[group(id = "evalplus")]
pub struct Args {
    #[command(flatten)]
    common: super::Args,
    /// The image that solutions run in. The built-in one has only the standard library and pytest
    #[arg(long, value_name = "NAME", default_value = "python")]
    image: String,
}

pub(crate) async fn run(Args { common, image }: Args, context: &Context) -> Result<Exit> {
    let rows = input::rows_with(&common.file, records::read_with_text)?;
    let docker = Docker::for_command().await?;
    docker.check().await?;
    let runner = Arc::new(ReferenceRunner::new(docker, image.clone()));
    let to_stop = runner.clone();
    StopSignals::catch()?.exit_after(async move { to_stop.shutdown().await });
    let item = |(row, json): (Row, String)| {
        let (id, problem) = (row.value["task_id"].as_str().map(str::to_owned), Problem::new(&row, json));
        let digest = problem.as_ref().ok().map(|problem| problem.source_digest(&image));
        let (runner, image, runtime) = (runner.clone(), image.clone(), Handle::current());
        let make = move || {
            let problem = problem.as_ref().map_err(Clone::clone)?;
            Ok(problem.task(&image, &runtime.block_on(runner.measure(problem))?))
        };
        Item::of_row(id, row.line, make).unless_sealed_with(digest.map(|digest| (SOURCE_LABEL, digest)))
    };
    let exit = common.destination.deliver(rows.into_iter().map(item).collect(), context).await;
    runner.shutdown().await;
    exit
}
