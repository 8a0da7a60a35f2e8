//! How much callers may ask of this server at once. Every limit that one principal could use up is split by principal,
//! so that its requests queue behind each other and not in front of anyone else's.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use quick_cache::sync::Cache;
use tokio::{sync::Semaphore, time::timeout};

use super::{rate_limit::RateLimit, settings::ClientSettings};
use crate::{
    app::{Caller, Result, error::database_unavailable},
    domain::Digest,
};

/// One principal's requests that work at once. Each can keep a core busy, and holds a database connection.
const TURNS: usize = 3;
/// One principal's tokens that are being looked up at once, and likewise all tokens not seen before.
const LOOKUPS: usize = 2;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const REMEMBERED_CREDENTIALS: usize = 20_000;
/// One principal's bodies that are being spooled, or wait on disk for their turn.
const UPLOADS: usize = 32;
/// Large bodies and workspaces that are in memory at once, of which one principal has at most one.
const TRANSFERS: usize = 3;
/// A page costs more than a call of the API, and nobody reads this many.
const PAGES_PER_SECOND: u32 = 50;

pub struct Traffic {
    requests: RateLimit<String>,
    pages: RateLimit<String>,
    anonymous_pages: RateLimit<IpAddr>,
    accounts: Mutex<HashMap<String, Arc<Account>>>,
    /// Whose credentials these were when last looked up. It decides only where a lookup queues.
    owners: Cache<Digest, Arc<Account>>,
    strangers: Arc<Account>,
    pub(in crate::app) transfers: Arc<Semaphore>,
    /// The connections that the server can hold, and how many of them requests have taken.
    pub(in crate::app) capacity: AtomicUsize,
    pub(in crate::app) places: AtomicUsize,
    pub(in crate::app) max_bytes: u64,
    pub(in crate::app) bytes: AtomicU64,
    draining: AtomicBool,
}

/// What one principal has in use.
pub(in crate::app) struct Account {
    lookups: Semaphore,
    pub turns: Arc<Semaphore>,
    pub uploads: Arc<Semaphore>,
    pub transfers: Arc<Semaphore>,
    pub places: AtomicUsize,
    pub received_bytes: AtomicU64,
    pub unsent_bytes: AtomicU64,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            lookups: Semaphore::new(LOOKUPS),
            turns: Arc::new(Semaphore::new(TURNS)),
            uploads: Arc::new(Semaphore::new(UPLOADS)),
            transfers: Arc::new(Semaphore::new(1)),
            places: AtomicUsize::new(0),
            received_bytes: AtomicU64::new(0),
            unsent_bytes: AtomicU64::new(0),
        }
    }
}

impl Traffic {
    #[cfg(test)]
    pub(crate) fn with_default_settings() -> Arc<Self> {
        #[derive(clap::Parser)]
        struct Flags {
            #[command(flatten)]
            clients: ClientSettings,
        }
        Arc::new(Self::new(&<Flags as clap::Parser>::parse_from([""]).clients))
    }

    pub(in crate::app) fn new(settings: &ClientSettings) -> Self {
        let rate = settings.rate_limit;
        let burst = settings.rate_burst.unwrap_or(rate.saturating_mul(10));
        let (page_rate, page_burst) = (rate.min(PAGES_PER_SECOND), burst.min(10 * PAGES_PER_SECOND));
        Self {
            requests: RateLimit::new(rate, burst),
            pages: RateLimit::new(page_rate, page_burst),
            anonymous_pages: RateLimit::new(page_rate, page_burst),
            accounts: Mutex::default(),
            owners: Cache::new(REMEMBERED_CREDENTIALS),
            strangers: Arc::default(),
            transfers: Arc::new(Semaphore::new(TRANSFERS)),
            capacity: AtomicUsize::new(settings.max_connections as usize),
            places: AtomicUsize::new(0),
            max_bytes: u64::from(settings.max_in_flight_mb) << 20,
            bytes: AtomicU64::new(0),
            draining: AtomicBool::new(false),
        }
    }

    /// For a server that can hold fewer connections than its settings ask for.
    pub fn set_capacity(&self, connections: usize) {
        self.capacity.store(connections, Relaxed);
    }

    pub fn spend_request(&self, caller: &Caller) -> Result<()> {
        self.requests.spend(&caller.principal.name)
    }

    pub fn spend_page(&self, caller: &Caller) -> Result<()> {
        self.pages.spend(&caller.principal.name)
    }

    /// For a browser that is not signed in.
    pub fn spend_anonymous_page(&self, address: IpAddr) -> Result<()> {
        self.anonymous_pages.spend(&address)
    }

    pub(in crate::app) fn account(&self, caller: &Caller) -> Arc<Account> {
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        accounts.entry(caller.name().to_owned()).or_default().clone()
    }

    /// Runs the query that finds who holds a credential. That comes before any limit on a principal can apply.
    pub(in crate::app) async fn look_up(
        &self,
        credential: Digest,
        query: impl Future<Output = Result<Option<Caller>>>,
    ) -> Result<Option<Caller>> {
        let owner = self.owners.get(&credential);
        let queued = async {
            let _turn = owner.as_ref().unwrap_or(&self.strangers).lookups.acquire().await;
            query.await
        };
        let caller = timeout(LOOKUP_TIMEOUT, queued).await.map_err(|_| database_unavailable())??;
        match (&caller, owner) {
            (Some(caller), None) => self.owners.insert(credential, self.account(caller)),
            (None, Some(_)) => drop(self.owners.remove(&credential)),
            _ => {}
        }
        Ok(caller)
    }

    /// From now on the server is not ready, and takes no new work.
    pub fn drain(&self) {
        self.draining.store(true, Relaxed);
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    pub(in crate::app) fn bytes_in_flight(&self) -> u64 {
        self.bytes.load(Relaxed)
    }
}
