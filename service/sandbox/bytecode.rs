//! What the first container of an image compiled and imported, kept so that later ones start sooner.

use bytes::Bytes;
use quick_cache::{Weighter, sync::Cache};

use crate::domain::run::ContainerSpec;

const CACHE_BYTES: u64 = 32 << 20;

type Key = (String, &'static str);

#[derive(Clone)]
struct BySize;

impl Weighter<Key, Bytes> for BySize {
    fn weight(&self, _: &Key, bytecode: &Bytes) -> u64 {
        bytecode.len() as u64 + 1
    }
}

pub struct Bytecode(Cache<Key, Bytes, BySize>);

impl Default for Bytecode {
    fn default() -> Self {
        Self(Cache::with_weighter(16, CACHE_BYTES, BySize))
    }
}

impl Bytecode {
    /// Empty if there is none yet.
    pub fn get(&self, spec: &ContainerSpec) -> Bytes {
        self.0.get(&key(spec)).unwrap_or_default()
    }

    pub fn keep(&self, spec: &ContainerSpec, bytecode: Vec<u8>) {
        if !bytecode.is_empty() {
            self.0.insert(key(spec), bytecode.into_boxed_slice().into());
        }
    }
}

fn key(spec: &ContainerSpec) -> Key {
    (spec.image_id.clone(), spec.runner.as_str())
}
