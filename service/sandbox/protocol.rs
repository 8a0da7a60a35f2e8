//! The conversation with a container's supervisor, over any engine's byte streams.
//!
//! A frame is a kind byte, a 32-bit big-endian length and a payload; `wire.py` is the other end.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    pin::Pin,
    time::Duration,
};

use serde::Deserialize;
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter},
    time::{Instant, timeout, timeout_at},
};

use super::{bytecode::Bytecode, package};
use crate::domain::{
    Digest, File, FileKind, Tree, TreePath,
    run::{ContainerSpec, Ending, Job, Limits, Output},
};

/// The supervisor's exit status when its streams failed.
pub const CUT_OFF: i64 = 75;
/// The time allowed to get ready, and again to take a job's files.
const TRANSFER: Duration = Duration::from_secs(120);
/// How long past the time limit the supervisor's own report may come.
const GRACE: Duration = Duration::from_secs(15);
/// A container takes no further run of a trial this long after the first began, which bounds its life.
const REUSE: Duration = Duration::from_secs(120);
const CHUNK: usize = 1 << 16;
const MAX_BYTECODE_BYTES: usize = 16 << 20;
const MAX_EVENT_BYTES: usize = 256 << 20;

mod kind {
    pub const SPEC: u8 = b'S';
    pub const FILE: u8 = b'F';
    pub const EXECUTABLE: u8 = b'X';
    pub const LINK: u8 = b'L';
    pub const JUDGE: u8 = b'J';
    pub const SUBJECT: u8 = b'Y';
    pub const PLACEHOLDER: u8 = b'P';
    pub const REMOVE: u8 = b'M';
    pub const DATA: u8 = b'D';
    pub const GO: u8 = b'G';
    pub const AGAIN: u8 = b'A';
    pub const NEXT_TRIAL: u8 = b'T';
    pub const DONE: u8 = b'Q';

    pub const BYTECODE: u8 = b'C';
    pub const READY: u8 = b'R';
    pub const REFUSED: u8 = b'N';
    pub const UNCONFINED: u8 = b'U';
    pub const STARTED: u8 = b'B';
    pub const WAITED: u8 = b'W';
    pub const EVENTS: u8 = b'E';
    pub const LOG: u8 = b'O';
    pub const ENDING: u8 = b'Z';
}

/// Why a conversation ended early. Only the engine can say whose doing that was.
#[derive(Debug, thiserror::Error)]
pub enum Break {
    #[error("its stream ended ({0})")]
    Closed(#[from] io::Error),
    #[error("it did not answer in time")]
    Silent,
    #[error("{0}")]
    Refused(String),
    /// A limit does not hold in this container, through no fault of the task.
    #[error("{0}")]
    Unconfined(String),
    #[error("the host was too busy, or too short of memory, for the run to be judged")]
    Disturbed,
}

/// A job with no report of its ending.
pub struct Unfinished {
    pub cause: Break,
    /// Whether the job's own code may have run.
    pub started: bool,
    /// What arrived before the break.
    pub output: Output,
}

#[derive(Deserialize)]
#[serde(tag = "ending", rename_all = "snake_case")]
enum Report {
    Exited { status: i32, seconds: f64 },
    Timeout { seconds: f64 },
    OutOfMemory { seconds: f64 },
    TooLarge,
    Disturbed,
}

/// The longest that a container lives, if it may wait `idle` for its job.
pub fn lifetime(limits: &Limits, idle: Duration) -> Duration {
    2 * TRANSFER + idle + REUSE + time_limit(limits) + max_excused(limits) + GRACE
}

fn time_limit(limits: &Limits) -> Duration {
    duration(limits.timeout_seconds)
}

/// How much waiting for a CPU may stretch the time limit. Past that, a run is tried again.
fn max_excused(limits: &Limits) -> Duration {
    (4 * time_limit(limits)).max(Duration::from_secs(40))
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(1e9)).unwrap_or_default()
}

/// A supervisor that is ready for its first job, and has seen no task material.
pub struct Supervisor {
    reader: BufReader<Pin<Box<dyn AsyncRead + Send>>>,
    writer: BufWriter<Pin<Box<dyn AsyncWrite + Send>>>,
    limits: Limits,
    first_began: Option<Instant>,
    pub trial_number: u32,
    /// An exchange was cut short, so the stream may be in the middle of it.
    is_spent: bool,
    has_two_users: bool,
    /// The files of a workspace that the container already has. `kept.py` is the other end.
    in_place: BTreeMap<TreePath, (FileKind, Digest)>,
    /// The judge has a placeholder for each of those.
    has_placeholders: bool,
}

impl Supervisor {
    /// Sends the runner package to a container running [`package::BOOTSTRAP`], and waits until it is ready.
    ///
    /// The first container of an image fills `bytecode`, before it has seen any task material. Later ones are sent it.
    /// `pod` is what the supervisor must itself enforce or prove, where the engine cannot.
    pub async fn greet(
        reader: Pin<Box<dyn AsyncRead + Send>>,
        writer: Pin<Box<dyn AsyncWrite + Send>>,
        spec: &ContainerSpec,
        idle: Duration,
        bytecode: &Bytecode,
        pod: Option<serde_json::Value>,
    ) -> Result<Self, Break> {
        let (reader, writer) = (BufReader::new(reader), BufWriter::with_capacity(CHUNK, writer));
        let mut this = Self {
            reader,
            writer,
            limits: spec.limits,
            first_began: None,
            trial_number: 1,
            is_spent: false,
            has_two_users: spec.runner.has_two_users(),
            in_place: BTreeMap::new(),
            has_placeholders: false,
        };
        let settings = json!({
            "runner": spec.runner.as_str(),
            "two_users": spec.runner.has_two_users(),
            "reusable": spec.reused_by.is_some(),
            "workdir": spec.workdir,
            "memory_mb": spec.limits.memory_mb,
            "cpus": spec.limits.cpus,
            "max_excused": max_excused(&spec.limits).as_secs(),
            "pod": pod,
            "pooled": !idle.is_zero(),
            "wait_seconds": (2 * TRANSFER + idle).as_secs(),
        });
        let greeting = async {
            for part in [&package::RUNNER[..], &bytecode.get(spec)] {
                this.writer.write_u32(part.len() as u32).await?;
                this.writer.write_all(part).await?;
            }
            this.send(kind::SPEC, settings.to_string().as_bytes()).await?;
            this.writer.flush().await?;
            let mut compiled = Vec::new();
            loop {
                match this.receive().await? {
                    (kind::BYTECODE, part) if compiled.len() < MAX_BYTECODE_BYTES => compiled.extend(part),
                    frame => break expected(kind::READY, frame).map(|()| compiled),
                }
            }
        };
        let compiled = timeout(TRANSFER, greeting).await.unwrap_or(Err(Break::Silent))?;
        bytecode.keep(spec, compiled);
        Ok(this)
    }

    /// Puts files in place before a job comes.
    pub async fn lay(&mut self, workspace: &Tree) {
        let lay = async {
            self.send_tree(workspace, true).await?;
            if self.has_two_users && self.first_began.is_none() && !self.has_placeholders {
                self.send(kind::JUDGE, &[]).await?;
                self.send_paths(kind::PLACEHOLDER, Vec::from_iter(self.in_place.keys().cloned()).iter()).await?;
                self.has_placeholders = true;
            }
            self.send(kind::SUBJECT, &[]).await?;
            self.writer.flush().await
        };
        let is_laid = matches!(timeout(TRANSFER, lay).await, Ok(Ok(())));
        self.is_spent |= !is_laid;
    }

    pub async fn run(&mut self, job: &Job) -> Result<Output, Unfinished> {
        let mut output = Output { ending: Ending::Lost, events: Vec::new(), log: Vec::new(), elapsed: Duration::ZERO };
        self.first_began.get_or_insert_with(Instant::now);
        if let Err(cause) = timeout(TRANSFER, self.hand_over(job)).await.unwrap_or(Err(Break::Silent)) {
            return Err(Unfinished { cause, started: false, output });
        }
        let began = Instant::now();
        match self.collect(&mut output, job.log_limit).await {
            Ok(()) => Ok(output),
            Err(cause) => {
                Err(Unfinished { cause, started: true, output: Output { elapsed: began.elapsed(), ..output } })
            }
        }
    }

    /// Has the container emptied for another job. False if something of the last one would be left.
    pub async fn reset(&mut self) -> bool {
        let is_young = self.first_began.is_none_or(|began| began.elapsed() < REUSE);
        is_young && self.get_ready(kind::AGAIN).await
    }

    /// The same for another trial.
    pub async fn next_trial(&mut self) -> bool {
        self.first_began = None;
        self.trial_number += 1;
        self.get_ready(kind::NEXT_TRIAL).await
    }

    async fn get_ready(&mut self, order: u8) -> bool {
        if self.is_spent {
            return false;
        }
        let ask = async {
            self.send(order, &[]).await?;
            self.writer.flush().await?;
            let (reply, kept) = self.receive().await?;
            if kept.is_empty() {
                self.in_place.clear();
            }
            expected(kind::READY, (reply, kept))
        };
        self.is_spent = !matches!(timeout(TRANSFER, ask).await, Ok(Ok(())));
        !self.is_spent
    }

    /// Lets the supervisor exit.
    pub async fn dismiss(&mut self) {
        let tell = async {
            self.send(kind::DONE, &[]).await?;
            self.writer.flush().await
        };
        timeout(GRACE, tell).await.ok();
    }

    async fn hand_over(&mut self, job: &Job) -> Result<(), Break> {
        if self.is_spent {
            return Err(io::Error::other("it did not take its workspace").into());
        }
        let has_placeholders = std::mem::take(&mut self.has_placeholders);
        let laid: BTreeSet<TreePath> = self.in_place.keys().filter(|_| has_placeholders).cloned().collect();
        let absent = self.in_place.extract_if(.., |path, _| !job.tree.contains(path.as_str()));
        let absent = Vec::from_iter(absent.map(|(path, _)| path));
        self.send_paths(kind::REMOVE, absent.iter()).await?;
        self.send_tree(&job.tree, false).await?;
        if let Some(judge) = &job.judge {
            let wanted = BTreeSet::from_iter(judge.placeholders.iter().cloned());
            self.send(kind::JUDGE, &[]).await?;
            self.send_paths(kind::REMOVE, laid.difference(&wanted)).await?;
            self.send_paths(kind::PLACEHOLDER, wanted.difference(&laid)).await?;
            for (path, file) in judge.files.iter() {
                self.send_file(path, file, false).await?;
            }
        }
        let order = json!({
            "runner": job.runner,
            "has_judge": job.judge.is_some(),
            "env": job.env,
            "params": job.params,
            "timeout_seconds": job.timeout_seconds.unwrap_or(f64::INFINITY).min(self.limits.timeout_seconds),
            "log_limit": job.log_limit,
        });
        self.send(kind::GO, order.to_string().as_bytes()).await?;
        self.writer.flush().await?;
        expected(kind::STARTED, self.receive().await?)
    }

    /// Sends the files that are not in place. With `are_kept`, they stay for later runs.
    async fn send_tree(&mut self, tree: &Tree, are_kept: bool) -> io::Result<()> {
        for (path, file) in tree.iter() {
            let identity = (file.kind, file.digest());
            if self.in_place.get(path) == Some(&identity) {
                continue;
            }
            let stays = are_kept && file.kind != FileKind::Link;
            match stays {
                true => self.in_place.insert(path.clone(), identity),
                false => self.in_place.remove(path),
            };
            self.send_file(path, file, stays).await?;
        }
        Ok(())
    }

    async fn send_file(&mut self, path: &TreePath, file: &File, stays: bool) -> io::Result<()> {
        let (path, digest) = (path.as_str().as_bytes(), file.digest());
        let kind = match file.kind {
            FileKind::Link => return self.send(kind::LINK, &[path, file.content()].join(&0)).await,
            FileKind::Executable => kind::EXECUTABLE,
            FileKind::Regular => kind::FILE,
        };
        self.send(kind, &[path, if stays { &digest.0 } else { &[] }].join(&0)).await?;
        for chunk in file.content().chunks(CHUNK) {
            self.send(kind::DATA, chunk).await?;
        }
        Ok(())
    }

    async fn send_paths(&mut self, kind: u8, paths: impl Iterator<Item = &TreePath>) -> io::Result<()> {
        for path in paths {
            self.send(kind, path.as_str().as_bytes()).await?;
        }
        Ok(())
    }

    async fn collect(&mut self, output: &mut Output, log_limit: usize) -> Result<(), Break> {
        let mut deadline = Instant::now() + time_limit(&self.limits) + GRACE;
        let latest = deadline + max_excused(&self.limits);
        loop {
            match timeout_at(deadline, self.receive()).await.map_err(|_| Break::Silent)?? {
                (kind::WAITED, _) => deadline = latest.min(deadline + Duration::from_secs(1)),
                (kind::EVENTS, bytes) if output.events.len() + bytes.len() <= MAX_EVENT_BYTES => {
                    output.events.extend(bytes);
                }
                (kind::LOG, bytes) if output.log.len() + bytes.len() <= log_limit => output.log.extend(bytes),
                (kind::ENDING, bytes) => {
                    (output.ending, output.elapsed) = match serde_json::from_slice(&bytes).map_err(io::Error::from)? {
                        Report::Exited { status, seconds } => (Ending::Exited(status), duration(seconds)),
                        Report::Timeout { seconds } => (Ending::Timeout, duration(seconds)),
                        Report::OutOfMemory { seconds } => (Ending::OutOfMemory, duration(seconds)),
                        Report::TooLarge => (Ending::TooLarge, Duration::ZERO),
                        Report::Disturbed => return Err(Break::Disturbed),
                    };
                    return Ok(());
                }
                (other, _) => return Err(unexpected(other).into()),
            }
        }
    }

    async fn send(&mut self, kind: u8, payload: &[u8]) -> io::Result<()> {
        self.writer.write_u8(kind).await?;
        self.writer.write_u32(payload.len().try_into().map_err(io::Error::other)?).await?;
        self.writer.write_all(payload).await
    }

    async fn receive(&mut self) -> io::Result<(u8, Vec<u8>)> {
        let (kind, length) = (self.reader.read_u8().await?, self.reader.read_u32().await? as usize);
        if length > CHUNK {
            return Err(unexpected(kind));
        }
        let mut payload = vec![0; length];
        self.reader.read_exact(&mut payload).await?;
        Ok((kind, payload))
    }
}

fn expected(wanted: u8, frame: (u8, Vec<u8>)) -> Result<(), Break> {
    match frame {
        (kind, _) if kind == wanted => Ok(()),
        (kind::REFUSED, why) => Err(Break::Refused(String::from_utf8_lossy(&why).into_owned())),
        (kind::UNCONFINED, why) => Err(Break::Unconfined(String::from_utf8_lossy(&why).into_owned())),
        (other, _) => Err(unexpected(other).into()),
    }
}

fn unexpected(kind: u8) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("an unexpected frame of kind {:?}", kind as char))
}
