//! Whose doing it was when a supervisor did not report an ending.

use std::{collections::HashMap, time::Duration};

use bollard::{
    errors::Error,
    models::{ContainerCpuStats, ContainerState, ContainerStatsResponse},
    query_parameters::{EventsOptions, StatsOptions},
};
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
/// With less of a CPU than this, a trial cannot use up its time limit in the wall time that it is given.
const MIN_CPU_SHARE: f64 = 0.2;
/// The share of its memory limit past which a container may be stalled by reclaiming its own pages.
const FULL_MEMORY: f64 = 0.9;

/// `said` is what the supervisor wrote to its standard error.
pub(crate) async fn ending(
    api: &bollard::Docker,
    name: &str,
    run: &Unfinished,
    said: &str,
) -> Result<Ending, SandboxError> {
    let failed = |what: &str| Err(SandboxError::Failed(format!("the container {what}: {}", run.cause)));
    let silent = matches!(run.cause, Break::Silent);
    let state = match settled_state(api, name, if silent { Duration::ZERO } else { SETTLING }).await {
        Err(error) if status(&error) == Some(404) => return failed("was removed from outside"),
        state => state?,
    };
    if state.running == Some(true) {
        // A supervisor that is cut off exits by itself, so one that is still there has been starved.
        let starved = silent && run.started && state.paused != Some(true) && !was_disturbed(api, name, false).await?;
        if !starved {
            return failed("is still there but out of reach");
        }
        return match usage(api, name).await? {
            Some(usage) if starves_itself(&usage) => Ok(Ending::Timeout),
            _ => failed("was starved by its host"),
        };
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

/// Two readings, about a second apart.
async fn usage(api: &bollard::Docker, name: &str) -> Result<Option<ContainerStatsResponse>, Error> {
    let mut readings = api.stats(name, Some(StatsOptions { stream: false, one_shot: false })).boxed();
    promptly(async { readings.next().await.transpose() }).await
}

/// A job can keep its supervisor from running only by using up the CPU or the memory that they share.
fn starves_itself(usage: &ContainerStatsResponse) -> bool {
    let growth = |read: fn(&ContainerCpuStats) -> Option<u64>| {
        let [before, after] = [&usage.precpu_stats, &usage.cpu_stats].map(|stats| stats.as_ref().and_then(read));
        after.unwrap_or(0).saturating_sub(before.unwrap_or(0)) as f64
    };
    let host_cpus = usage.cpu_stats.as_ref().and_then(|stats| stats.online_cpus).unwrap_or(1);
    let interval = growth(|stats| stats.system_cpu_usage) / f64::from(host_cpus);
    let used = growth(|stats| stats.cpu_usage.as_ref()?.total_usage);
    let throttled = growth(|stats| stats.throttling_data.as_ref()?.throttled_periods);
    let memory = usage.memory_stats.as_ref().and_then(|memory| memory.usage.zip(memory.limit));
    used >= MIN_CPU_SHARE * interval
        || throttled > 0.0
        || memory.is_some_and(|(held, limit)| held as f64 >= FULL_MEMORY * limit as f64)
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_silent_container_is_blamed_only_if_it_is_using_up_what_it_has() {
        let reading = |host_ms: u64, used_ms: u64, throttled: u64| {
            json!({
                "online_cpus": 4,
                "system_cpu_usage": host_ms * 1_000_000,
                "cpu_usage": {"total_usage": used_ms * 1_000_000},
                "throttling_data": {"throttled_periods": throttled},
            })
        };
        for (used_ms, throttled, memory, blamed) in
            [(900, 0, 10, true), (50, 10, 10, true), (0, 0, 99, true), (50, 0, 10, false), (0, 0, 10, false)]
        {
            let usage = json!({
                "precpu_stats": reading(80_000, 7000, 3),
                "cpu_stats": reading(84_000, 7000 + used_ms, 3 + throttled),
                "memory_stats": {"usage": memory, "limit": 100},
            });
            assert_eq!(starves_itself(&serde_json::from_value(usage.clone()).unwrap()), blamed, "{usage}");
        }
    }
}
