//! Whose doing it was when a supervisor did not report an ending.

use std::{collections::HashMap, time::Duration};

use bollard::{errors::Error, models::ContainerState, query_parameters::EventsOptions};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, timeout};

use super::client::{promptly, status};
use crate::{
    domain::run::Ending,
    sandbox::{
        SandboxError,
        protocol::{Break, CUT_OFF, Unfinished},
    },
};

/// A container's streams close a moment before the engine records its exit.
const SETTLING: Duration = Duration::from_secs(5);

/// `said` is what the supervisor wrote to its standard error.
pub async fn ending(api: &bollard::Docker, name: &str, run: &Unfinished, said: &str) -> Result<Ending, SandboxError> {
    let failed = |what: &str| Err(SandboxError::Failed(format!("the container {what}: {}", run.cause)));
    let silent = matches!(run.cause, Break::Silent);
    let state = match settled_state(api, name, if silent { Duration::ZERO } else { SETTLING }).await {
        Err(error) if status(&error) == Some(404) => return failed("was removed from outside"),
        state => state?,
    };
    if state.running == Some(true) {
        // A supervisor that is cut off exits by itself, so one that is still there has been starved by its job.
        let starved = silent && run.started && state.paused != Some(true) && !was_disturbed(api, name, false).await?;
        return if starved { Ok(Ending::Timeout) } else { failed("is still there but out of reach") };
    }
    match state.exit_code {
        Some(0 | CUT_OFF) => failed("lost its connection"),
        _ if state.oom_killed == Some(true) => Ok(Ending::OutOfMemory),
        _ if !run.started => Err(SandboxError::Failed(format!("the container stopped before its job began\n{said}"))),
        _ if was_disturbed(api, name, true).await? => failed("was stopped from outside"),
        _ => Ok(Ending::Lost),
    }
}

async fn settled_state(api: &bollard::Docker, name: &str, patience: Duration) -> Result<ContainerState, Error> {
    let began = Instant::now();
    loop {
        let state = promptly(api.inspect_container(name, None)).await?.state.unwrap_or_default();
        if state.running != Some(true) || began.elapsed() >= patience {
            return Ok(state);
        }
        sleep(Duration::from_millis(50)).await;
    }
}

/// Whether someone killed or paused the container, or the engine restarted and so forgot that it `died`.
///
/// The exit status cannot tell: a job can have the kernel kill its supervisor by lowering a resource limit.
async fn was_disturbed(api: &bollard::Docker, name: &str, died: bool) -> Result<bool, Error> {
    let filters = [("container", vec![name]), ("event", vec!["kill", "pause", "die"])];
    let filters = filters.map(|(key, values)| (key.to_owned(), values.into_iter().map(str::to_owned).collect()));
    let options = EventsOptions { since: Some("1".to_owned()), until: None, filters: Some(HashMap::from(filters)) };
    match timeout(SETTLING, api.events(Some(options)).boxed().next()).await {
        Ok(Some(event)) => Ok(event?.action.as_deref() != Some("die")),
        Ok(None) => Ok(true),
        Err(_) => promptly(api.ping()).await.map(|_| died),
    }
}
