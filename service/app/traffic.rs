//! How much callers may ask of this server at once: requests per principal, and bytes in flight.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use super::{Caller, Fault, Result, settings::ClientSettings};

/// The start of each body is not counted, so that large uploads never shut out ordinary requests.
const FREE_BYTES: u64 = 64 << 10;

tokio::task_local! {
    static IN_HAND: Share;
}

pub struct Traffic {
    per_second: u32,
    burst: u32,
    buckets: Mutex<HashMap<String, Bucket>>,
    most_bytes: u64,
    bytes: AtomicU64,
    draining: AtomicBool,
}

struct Bucket {
    tokens: f64,
    at: Instant,
}

impl Traffic {
    pub(super) fn new(settings: &ClientSettings) -> Self {
        Self {
            per_second: settings.rate_limit,
            burst: settings.rate_burst.unwrap_or(settings.rate_limit.saturating_mul(10)),
            buckets: Mutex::default(),
            most_bytes: u64::from(settings.max_in_flight_mb) << 20,
            bytes: AtomicU64::new(0),
            draining: AtomicBool::new(false),
        }
    }

    /// Spends one of the principal's requests.
    pub fn admit(&self, caller: &Caller) -> Result<()> {
        let (rate, burst) = (f64::from(self.per_second), f64::from(self.burst));
        if self.per_second == 0 {
            return Ok(());
        }
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let bucket = buckets.entry(caller.name().to_owned()).or_insert(Bucket { tokens: burst, at: now });
        *bucket = Bucket { tokens: burst.min(bucket.tokens + (now - bucket.at).as_secs_f64() * rate), at: now };
        if bucket.tokens < 1.0 {
            let name = caller.name();
            return Err(Fault::TooMany.because(format!("{name} is over the rate limit of {rate} a second; slow down")));
        }
        bucket.tokens -= 1.0;
        Ok(())
    }

    /// From now on the server is not ready, and takes no new work.
    pub fn drain(&self) {
        self.draining.store(true, Relaxed);
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    pub(super) fn bytes_in_flight(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share(Arc::new(Held { traffic: self.clone(), received: AtomicU64::new(0) }))
    }
}

/// One request's part of the bytes in flight.
#[derive(Clone)]
pub struct Share(Arc<Held>);

struct Held {
    traffic: Arc<Traffic>,
    received: AtomicU64,
}

impl Share {
    /// Counts bytes as they arrive, since a declared length would let a client reserve room for nothing.
    pub fn grow(&self, bytes: u64) -> Result<()> {
        let Held { traffic, received } = &*self.0;
        let before = received.fetch_add(bytes, Relaxed);
        let own = (before + bytes).saturating_sub(FREE_BYTES);
        let added = own - before.saturating_sub(FREE_BYTES);
        let all = traffic.bytes.fetch_add(added, Relaxed) + added;
        // A body that is alone goes on, or one larger than the whole allowance could never be sent.
        if added > 0 && all > traffic.most_bytes && all > own {
            self.0.release();
            return Err(Fault::Unavailable.because("too many large requests are in flight; try again shortly"));
        }
        Ok(())
    }

    pub async fn held_during<T>(self, work: impl Future<Output = T>) -> T {
        IN_HAND.scope(self, work).await
    }
}

/// Says that the current request has stored its body, so that its wait takes no room from others.
pub(super) fn body_is_stored() {
    IN_HAND.try_with(|share| share.0.release()).ok();
}

impl Held {
    fn release(&self) {
        self.traffic.bytes.fetch_sub(self.received.swap(0, Relaxed).saturating_sub(FREE_BYTES), Relaxed);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.release();
    }
}
