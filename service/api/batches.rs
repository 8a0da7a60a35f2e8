//! Requests about many trials.

use std::{
    fmt,
    io::{Seek, Write},
    sync::Arc,
};

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use serde::{
    Deserialize, Deserializer,
    de::{Error as _, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;
use tempfile::{SpooledData, SpooledTempFile};

use super::{
    extract::{JsonBody, Query, TaskCaller, idempotency_key},
    reply::{self, Spooled},
    server::{body, json_size::JsonSize},
};
use crate::app::{
    App, Batch, Caller, Error, Result, UnreadTrial, no_room,
    wire::{Awaited, BatchItem, BatchView, MAX_IN_BATCH, NewBatch, Problem, TrialView, Wait},
};

const JSON: &str = "application/json";
const REPLY_IN_MEMORY_BYTES: usize = 2 << 20;

/// Submit many trials
#[utoipa::path(post, path = "/v1/trials/batch", request_body = NewBatch,
    params(Wait, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry safe")),
    responses((status = 200, body = BatchView)))]
pub(crate) async fn submit_batch(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    request: Body,
) -> Result<Response> {
    // The items stay text, and each is counted when its turn comes.
    let Items(items) = body::json(request, app.settings.trial_body_limit(), JsonSize::UNLIMITED).await?;
    let size = JsonSize::of_submission(&app.settings);
    let unread = |item: Box<RawValue>| -> UnreadTrial {
        Arc::new(move || size.check(item.get().as_bytes()).and_then(|_| body::parse(item.get().as_bytes())))
    };
    let key = idempotency_key(&headers);
    let batch = app.submit_batch(&caller, items.into_iter().map(unread).collect(), key.as_deref(), wait).await?;
    view(&app, &caller, batch).await
}

/// Show many trials, or wait for them
#[utoipa::path(post, path = "/v1/trials/wait", request_body = Awaited, params(Wait), responses((status = 200, body = BatchView)))]
pub(crate) async fn await_trials(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Query(wait): Query<Wait>,
    JsonBody(awaited): JsonBody<Awaited>,
) -> Result<Response> {
    view(&app, &caller, app.await_trials(&caller, awaited, wait).await?).await
}

/// A `BatchView`, written item by item: a thousand large trials do not fit in memory.
async fn view(app: &App, caller: &Caller, batch: Batch) -> Result<Response> {
    let (mut file, mut separator) = (SpooledTempFile::new(REPLY_IN_MEMORY_BYTES), "");
    file.write_all(br#"{"items":["#).map_err(no_room)?;
    let write = |result| {
        let item = serde_json::to_string(&item(result)).map_err(Error::internal)?;
        write!(file, "{}{item}", std::mem::replace(&mut separator, ",")).map_err(no_room)
    };
    app.show_batch(caller, batch, write).await?;
    let bytes = file.write_all(b"]}").and_then(|()| file.stream_position()).map_err(no_room)?;
    Ok(match file.into_inner() {
        SpooledData::InMemory(json) => ([(header::CONTENT_TYPE, JSON)], json.into_inner()).into_response(),
        SpooledData::OnDisk(file) => {
            (Extension(Spooled(bytes)), reply::from_file(JSON, Arc::new(file), bytes)).into_response()
        }
    })
}

pub(super) fn item(result: Result<TrialView>) -> BatchItem {
    match result.map_err(Problem::from) {
        Ok(trial) => {
            BatchItem { status: if trial.verdict.is_some() { 200 } else { 202 }, trial: Some(trial), problem: None }
        }
        Err(problem) => BatchItem { status: problem.status, trial: None, problem: Some(problem) },
    }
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
            if self.0.len() == MAX_IN_BATCH {
                return Err(A::Error::custom(format!("a batch has at most {MAX_IN_BATCH} trials; split it")));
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
