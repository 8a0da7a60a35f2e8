//! `proctor trial annotate`.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::{
    app::wire::NewAnnotation,
    cli::{
        context::Context,
        terminal::{Exit, input, refusal},
    },
    domain::TrialId,
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("said").required(true).multiple(true).args(["comment", "cause", "secondary", "field"]))]
pub struct Args {
    /// The trial's id
    trial: TrialId,
    /// A remark in your own words
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// The main cause of the failure, such as F04 or wrong_root_cause
    #[arg(long)]
    cause: Option<String>,
    /// A further cause; at most two
    #[arg(long, value_name = "CAUSE")]
    secondary: Vec<String>,
    /// Any other field. The value is JSON, or else text
    #[arg(long, value_name = "NAME=VALUE", value_parser = input::label)]
    field: Vec<(String, String)>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let typed =
        args.field.into_iter().map(|(name, text)| (name, serde_json::from_str(&text).unwrap_or(Value::String(text))));
    let named = [
        ("comment", args.comment.map(Value::from)),
        ("primary_failure", args.cause.map(Value::from)),
        ("secondary_failures", (!args.secondary.is_empty()).then(|| args.secondary.into())),
    ];
    let mut fields = Map::new();
    for (name, value) in typed.chain(named.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)))) {
        if fields.insert(name.clone(), value).is_some() {
            return Err(refusal(format!("the field {name} is given twice")));
        }
    }
    let annotation = context.client()?.annotate(args.trial, &NewAnnotation(fields)).await?;
    context.out.result(&annotation, || format!("Annotated trial {} as {}.", annotation.trial, annotation.author))?;
    Ok(Exit::Success)
}
