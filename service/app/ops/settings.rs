//! The service's settings. Each is a flag and an environment variable.

use std::{path::PathBuf, time::Duration};

use clap::{Args, value_parser};

use crate::{
    domain::{InvalidInput, TreeLimit},
    sandbox::PoolConfig,
    worker::WorkerConfig,
};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7780";

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Limits")]
pub struct Settings {
    /// A task's size, unpacked
    #[arg(long, env = "PROCTOR_MAX_TASK_MB", default_value_t = 1024, value_name = "MIB")]
    pub max_task_mb: u32,
    /// Files in a task
    #[arg(long, env = "PROCTOR_MAX_TASK_FILES", default_value_t = 200_000, value_name = "N")]
    pub max_task_files: u32,
    /// A submission's size, unpacked
    #[arg(long, env = "PROCTOR_MAX_SUBMISSION_MB", default_value_t = 256, value_name = "MIB", value_parser = value_parser!(u32).range(1..=512))]
    pub max_submission_mb: u32,
    /// Files in a submission
    #[arg(long, env = "PROCTOR_MAX_SUBMISSION_FILES", default_value_t = 50_000, value_name = "N")]
    pub max_submission_files: u32,
    /// Any other request's body
    #[arg(long, env = "PROCTOR_MAX_BODY_MB", default_value_t = 16, value_name = "MIB")]
    pub max_body_mb: u32,
    /// A trial's stored log, as head and tail
    #[arg(long, env = "PROCTOR_MAX_LOG_KB", default_value_t = 1024, value_name = "KIB", value_parser = value_parser!(u32).range(1..))]
    pub max_log_kb: u32,
    /// Unfinished trials per principal
    #[arg(long, env = "PROCTOR_MAX_QUEUED_TRIALS", default_value_t = 100_000, value_name = "N")]
    pub max_queued_trials: u32,
    /// The size of a principal's unfinished submissions
    #[arg(long, env = "PROCTOR_MAX_QUEUED_MB", default_value_t = 8192, value_name = "MIB")]
    pub max_queued_mb: u32,

    /// How long a log is kept after its verdict [default: for good]
    #[arg(long, env = "PROCTOR_KEEP_LOGS_DAYS", value_name = "DAYS", help_heading = "Retention", value_parser = positive)]
    pub keep_logs_days: Option<f64>,
    /// How long a submission is kept after its verdict [default: for good]
    #[arg(long, env = "PROCTOR_KEEP_SUBMISSIONS_DAYS", value_name = "DAYS", help_heading = "Retention", value_parser = positive)]
    pub keep_submissions_days: Option<f64>,

    #[command(flatten)]
    pub clients: ClientSettings,

    /// The zone of weeks, and of times given with no offset
    #[arg(long, env = "PROCTOR_TIME_ZONE", default_value = "UTC", value_name = "ZONE", help_heading = "Reports")]
    pub time_zone: chrono_tz::Tz,

    /// CPUs that trials may use at once [default: all of the engine's]
    #[arg(long, env = "PROCTOR_WORKER_CPUS", value_name = "N", help_heading = "Worker", value_parser = positive)]
    pub worker_cpus: Option<f64>,
    /// Memory that trials may use at once [default: four fifths of the engine's]
    #[arg(long, env = "PROCTOR_WORKER_MEMORY_MB", value_name = "MIB", help_heading = "Worker")]
    pub worker_memory_mb: Option<u32>,
    /// Started containers that may wait for trials; 0 starts each on demand [default: one for each CPU]
    #[arg(long, env = "PROCTOR_POOL_SIZE", value_name = "N", help_heading = "Worker")]
    pub pool_size: Option<u16>,
    /// How long a started container waits for a trial
    #[arg(long, env = "PROCTOR_POOL_IDLE_SECONDS", default_value_t = 600, value_name = "S", help_heading = "Worker", value_parser = value_parser!(u32).range(1..))]
    pub pool_idle_seconds: u32,
    /// Trials that a container takes, one after another. Above 1 they are one principal's, and none is held out
    #[arg(long, env = "PROCTOR_TRIALS_PER_CONTAINER", default_value_t = 1, value_name = "N", help_heading = "Worker", value_parser = value_parser!(u32).range(1..=10_000))]
    pub trials_per_container: u32,
    /// How long a silent worker keeps its jobs
    #[arg(long, env = "PROCTOR_LEASE_SECONDS", default_value_t = 30, value_name = "S", help_heading = "Worker", value_parser = value_parser!(u32).range(1..))]
    pub lease_seconds: u32,
    /// How long running jobs may go on after SIGTERM, before they return to the queue
    #[arg(long, env = "PROCTOR_DRAIN_SECONDS", default_value_t = 20, value_name = "S", help_heading = "Worker")]
    pub drain_seconds: u32,
    /// How long an image that this installation built is kept, if no sealed version needs it
    #[arg(long, env = "PROCTOR_KEEP_UNUSED_IMAGES_DAYS", default_value_t = 1.0, value_name = "DAYS", help_heading = "Worker", value_parser = positive)]
    pub keep_unused_images_days: f64,
}

#[derive(Clone, Debug, Args)]
pub struct ClientSettings {
    /// Requests a second from one principal; 0 is unlimited
    #[arg(long, env = "PROCTOR_RATE_LIMIT", default_value_t = 5000, value_name = "N", help_heading = "Clients")]
    pub rate_limit: u32,
    /// Requests that a rested principal may send at once [default: ten seconds' worth]
    #[arg(long, env = "PROCTOR_RATE_BURST", value_name = "N", help_heading = "Clients", value_parser = value_parser!(u32).range(1..))]
    pub rate_burst: Option<u32>,
    /// Request bodies being received or stored at once
    #[arg(
        long,
        env = "PROCTOR_MAX_IN_FLIGHT_MB",
        default_value_t = 1024,
        value_name = "MIB",
        help_heading = "Clients"
    )]
    pub max_in_flight_mb: u32,
    /// Connections open at once
    #[arg(long, env = "PROCTOR_MAX_CONNECTIONS", default_value_t = 4096, value_name = "N", help_heading = "Clients", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub max_connections: u32,
    /// How long a connection may take to bring the whole head of its next request
    #[arg(long, env = "PROCTOR_IDLE_SECONDS", default_value_t = 75, value_name = "S", help_heading = "Clients", value_parser = value_parser!(u32).range(1..))]
    pub idle_seconds: u32,
    /// How long a body may stop arriving, or a reply go unread
    #[arg(long, env = "PROCTOR_STALL_SECONDS", default_value_t = 60, value_name = "S", help_heading = "Clients", value_parser = value_parser!(u32).range(1..))]
    pub stall_seconds: u32,
    /// The least that a body must bring each second; 0 is no least
    #[arg(long, env = "PROCTOR_MIN_UPLOAD_KB", default_value_t = 4, value_name = "KIB", help_heading = "Clients")]
    pub min_upload_kb: u32,
}

impl ClientSettings {
    pub fn idle(&self) -> Duration {
        Duration::from_secs(self.idle_seconds.into())
    }

    pub fn stall(&self) -> Duration {
        Duration::from_secs(self.stall_seconds.into())
    }
}

fn positive(text: &str) -> Result<f64, InvalidInput> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
        .ok_or("give a number above zero".into())
}

fn mebibytes(count: u32) -> u64 {
    u64::from(count) << 20
}

impl Settings {
    pub fn task_limit(&self) -> TreeLimit {
        TreeLimit { bytes: mebibytes(self.max_task_mb), files: self.max_task_files.into() }
    }

    pub fn submission_limit(&self) -> TreeLimit {
        TreeLimit { bytes: mebibytes(self.max_submission_mb), files: self.max_submission_files.into() }
    }

    pub fn body_limit(&self) -> u64 {
        mebibytes(self.max_body_mb)
    }

    /// Base64 makes a submission a third larger on its way.
    pub fn trial_body_limit(&self) -> u64 {
        mebibytes(self.max_submission_mb) * 4 / 3 + (1 << 20)
    }

    pub fn queued_bytes(&self) -> i64 {
        mebibytes(self.max_queued_mb) as i64
    }

    pub fn unused_image_age(&self) -> Duration {
        Duration::try_from_secs_f64(self.keep_unused_images_days * 86_400.0).unwrap_or(Duration::MAX)
    }

    pub fn worker(&self) -> WorkerConfig {
        let cpus =
            self.worker_cpus.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from) as f64);
        WorkerConfig {
            cpus: self.worker_cpus,
            memory_mb: self.worker_memory_mb,
            lease: Duration::from_secs(self.lease_seconds.into()),
            drain: Duration::from_secs(self.drain_seconds.into()),
            submission_limit: self.submission_limit(),
            log_limit: self.max_log_kb as usize * 1024,
            pool: PoolConfig {
                trials_per_container: self.trials_per_container,
                size: self.pool_size.map_or(cpus.ceil() as usize, usize::from),
                idle: Duration::from_secs(self.pool_idle_seconds.into()),
            },
        }
    }
}

/// `proctor` in the user's data folder.
pub fn default_data_dir() -> PathBuf {
    let home = || std::env::home_dir().unwrap_or_default().join(".local/share");
    std::env::var_os("XDG_DATA_HOME").filter(|path| !path.is_empty()).map_or_else(home, PathBuf::from).join("proctor")
}
