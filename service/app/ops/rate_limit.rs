//! A token bucket for each of many callers.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Mutex, PoisonError},
    time::Instant,
};

use crate::app::{Fault, Result};

/// The number of buckets at which the full ones are first forgotten.
const FIRST_PRUNING: usize = 1024;

pub(in crate::app) struct RateLimit<K> {
    /// Zero is unlimited.
    per_second: f64,
    burst: f64,
    buckets: Mutex<Buckets<K>>,
}

struct Buckets<K> {
    by_key: HashMap<K, Bucket>,
    prune_at: usize,
}

struct Bucket {
    tokens: f64,
    at: Instant,
}

impl<K: Clone + Eq + Hash + std::fmt::Display> RateLimit<K> {
    pub fn new(per_second: u32, burst: u32) -> Self {
        let buckets = Mutex::new(Buckets { by_key: HashMap::new(), prune_at: FIRST_PRUNING });
        Self { per_second: per_second.into(), burst: burst.into(), buckets }
    }

    pub fn spend(&self, key: &K) -> Result<()> {
        let Self { per_second, burst, .. } = *self;
        if per_second == 0.0 {
            return Ok(());
        }
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let refilled = |bucket: &Bucket| burst.min(bucket.tokens + (now - bucket.at).as_secs_f64() * per_second);
        if buckets.by_key.len() >= buckets.prune_at {
            buckets.by_key.retain(|_, bucket| refilled(bucket) < burst);
            buckets.prune_at = FIRST_PRUNING.max(2 * buckets.by_key.len());
        }
        let bucket = buckets.by_key.entry(key.clone()).or_insert(Bucket { tokens: burst, at: now });
        *bucket = Bucket { tokens: refilled(bucket), at: now };
        if bucket.tokens < 1.0 {
            return Err(
                Fault::TooMany.because(format!("{key} is over the rate limit of {per_second} a second; slow down"))
            );
        }
        bucket.tokens -= 1.0;
        Ok(())
    }
}
