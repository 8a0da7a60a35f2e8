//! Requests about many trials.

use std::fmt;

use axum::{Json, body::Body, extract::State, http::HeaderMap};
use serde::{
    Deserialize, Deserializer,
    de::{Error as _, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    body,
    extract::{JsonBody, Query, TaskCaller},
};
use crate::app::{
    App, Result,
    wire::{Awaited, BatchItem, BatchView, MOST_IN_BATCH, NewBatch, Problem, TrialView, Wait},
};

/// Submit many trials
#[utoipa::path(post, path = "/v1/trials/batch", request_body = NewBatch,
    params(Wait, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry safe")),
    responses((status = 200, body = BatchView)))]
pub async fn submit_batch(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    request: Body,
) -> Result<Json<BatchView>> {
    let Items(items) = body::json(request, app.settings.trial_body_limit()).await?;
    let parse = move || items.into_iter().map(|item| body::parse(item.get().as_bytes())).collect();
    let items = tokio::task::spawn_blocking(parse).await?;
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    app.submit_batch(&caller, items, key.as_deref(), wait).await.map(view)
}

/// Show many trials, or wait for them
#[utoipa::path(post, path = "/v1/trials/wait", request_body = Awaited, params(Wait), responses((status = 200, body = BatchView)))]
pub async fn await_trials(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Query(wait): Query<Wait>,
    JsonBody(awaited): JsonBody<Awaited>,
) -> Result<Json<BatchView>> {
    app.await_trials(&caller, awaited, wait).await.map(view)
}

fn view(results: Vec<Result<TrialView>>) -> Json<BatchView> {
    let item = |result: Result<TrialView>| match result.map_err(Problem::from) {
        Ok(trial) => {
            BatchItem { status: if trial.verdict.is_some() { 200 } else { 202 }, trial: Some(trial), problem: None }
        }
        Err(problem) => BatchItem { status: problem.status, trial: None, problem: Some(problem) },
    };
    Json(BatchView { items: results.into_iter().map(item).collect() })
}

/// A batch's items, not yet read as trials, so that a bad one spoils no other.
struct Items(Vec<Box<RawValue>>);

impl<'de> Deserialize<'de> for Items {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        source.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Items {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of trials")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> std::result::Result<Self, A::Error> {
        while let Some(item) = list.next_element()? {
            if self.0.len() == MOST_IN_BATCH {
                return Err(A::Error::custom(format!("a batch has at most {MOST_IN_BATCH} trials; split it")));
            }
            self.0.push(item);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<Self, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Wrapped {
            trials: Items,
        }
        Wrapped::deserialize(serde::de::value::MapAccessDeserializer::new(map)).map(|wrapped| wrapped.trials)
    }
}
