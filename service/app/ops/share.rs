//! What one request holds of the server, from its head to the last byte of its reply.
//!
//! A request works only during one of its principal's turns. It gives the turn up while it waits for anything but the
//! database, and it never waits for another permit while it has one.

use std::{
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, atomic::Ordering::Relaxed},
    time::Duration,
};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

use super::traffic::{Account, Traffic};
use crate::app::{Caller, Error, Fault, Result};

/// The start of each body is not counted, so that large uploads never shut out ordinary requests.
const FREE_BYTES: u64 = 64 << 10;
/// A principal whose unread replies come to this gets no more until it reads some.
const MAX_UNSENT_BYTES: u64 = 32 << 20;
const UNSENT_POLL: Duration = Duration::from_millis(20);
const FIRST_TURN_TIMEOUT: Duration = Duration::from_secs(60);

tokio::task_local! {
    static CURRENT: Share;
}

#[derive(Clone)]
pub struct Share(Arc<Holdings>);

struct Holdings {
    traffic: Arc<Traffic>,
    /// Set once the caller is known.
    account: OnceLock<Arc<Account>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    places: usize,
    received_bytes: u64,
    unsent_bytes: u64,
    turn: Option<OwnedSemaphorePermit>,
    upload: Option<OwnedSemaphorePermit>,
    transfer: Option<[OwnedSemaphorePermit; 2]>,
    is_waiting: bool,
}

async fn permit(semaphore: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_owned().await.expect("these semaphores are never closed")
}

impl Share {
    pub fn new(traffic: &Arc<Traffic>) -> Self {
        Self(Arc::new(Holdings { traffic: traffic.clone(), account: OnceLock::new(), state: Mutex::default() }))
    }

    /// The share of the request that is being handled.
    ///
    /// # Panics
    /// Outside `held_during`.
    pub fn current() -> Self {
        CURRENT.get()
    }

    pub async fn held_during<T>(self, work: impl Future<Output = T>) -> T {
        CURRENT.scope(self, work).await
    }

    /// Counts the request as its caller's. `first_turn` comes next.
    pub fn admit(&self, caller: &Caller) -> Result<()> {
        self.0.account.get_or_init(|| self.0.traffic.account(caller));
        self.take_places(1)
    }

    /// A principal may take a place only while it has fewer than are free. So one has at most half, a second at most
    /// half of the rest, and there is room for the next.
    pub(in crate::app) fn take_places(&self, count: usize) -> Result<()> {
        let (traffic, Some(account)) = (&self.0.traffic, self.0.account.get()) else { return Ok(()) };
        let mut state = self.0.state();
        let free = traffic.capacity.load(Relaxed).saturating_sub(traffic.places.load(Relaxed));
        // Its only request goes on, however small the server.
        let own = account.places.load(Relaxed);
        if own > state.places && own + count > free {
            return Err(too_many_open());
        }
        state.places += count;
        account.places.fetch_add(count, Relaxed);
        traffic.places.fetch_add(count, Relaxed);
        Ok(())
    }

    pub async fn first_turn(&self) -> Result<()> {
        timeout(FIRST_TURN_TIMEOUT, self.take_turn()).await.map_err(|_| too_many_open())
    }

    async fn take_turn(&self) {
        let Some(account) = self.0.account.get() else { return };
        let turn = permit(&account.turns).await;
        while account.unsent_bytes.load(Relaxed) >= MAX_UNSENT_BYTES {
            sleep(UNSENT_POLL).await;
        }
        self.0.state().turn = Some(turn);
    }

    pub async fn outside_turn<T>(&self, pause: impl Future<Output = T>) -> T {
        self.0.state().turn = None;
        let result = pause.await;
        self.take_turn().await;
        result
    }

    /// For a `?wait=`, which needs no database and so outlasts one that has frozen.
    pub(in crate::app) async fn waiting<T>(&self, wait: impl Future<Output = T>) -> T {
        self.body_is_stored();
        self.0.state().is_waiting = true;
        let result = self.outside_turn(wait).await;
        self.0.state().is_waiting = false;
        result
    }

    pub fn is_waiting(&self) -> bool {
        self.0.state().is_waiting
    }

    /// Waits, outside its turn, until the request may spool a body to disk.
    pub async fn begin_upload(&self) {
        let Some(account) = self.0.account.get().filter(|_| self.0.state().upload.is_none()) else { return };
        let upload = permit(&account.uploads).await;
        self.0.state().upload = Some(upload);
    }

    /// Waits, outside its turn, until the request may hold something large in memory.
    pub async fn begin_transfer(&self) {
        let Some(account) = self.0.account.get().filter(|_| !self.is_transferring()) else { return };
        let permits = [permit(&account.transfers).await, permit(&self.0.traffic.transfers).await];
        self.0.state().transfer = Some(permits);
    }

    pub(in crate::app) fn is_transferring(&self) -> bool {
        self.0.state().transfer.is_some()
    }

    /// Counts bytes as they arrive, since a declared length would let a client reserve room for nothing.
    pub fn receive(&self, bytes: u64) -> Result<()> {
        let (traffic, Some(account)) = (&self.0.traffic, self.0.account.get()) else { return Ok(()) };
        let mut state = self.0.state();
        let before = state.received_bytes.saturating_sub(FREE_BYTES);
        state.received_bytes += bytes;
        let own = state.received_bytes.saturating_sub(FREE_BYTES);
        let added = own - before;
        let all = traffic.bytes.fetch_add(added, Relaxed) + added;
        let principals = account.received_bytes.fetch_add(added, Relaxed) + added;
        drop(state);
        // A principal's only body goes on, or another principal could keep it from ever being sent.
        if added > 0 && all > traffic.max_bytes && principals > own {
            self.body_is_stored();
            return Err(Fault::Unavailable.because("too many large requests are in flight; try again shortly"));
        }
        Ok(())
    }

    pub(in crate::app) fn body_is_stored(&self) {
        self.0.release_body();
    }

    /// Ends the request's work. Its reply counts as `bytes` until the share is dropped.
    pub fn replying(&self, bytes: u64) {
        let Some(account) = self.0.account.get() else { return };
        self.body_is_stored();
        account.unsent_bytes.fetch_add(bytes, Relaxed);
        let mut state = self.0.state();
        state.unsent_bytes += bytes;
        state.turn = None;
    }

    /// Runs `work` off the async threads. It cannot be stopped, so it keeps the share even if the caller hangs up.
    pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let share = Self::current();
        let keeping_share = move || {
            let _share = share;
            work()
        };
        Ok(tokio::task::spawn_blocking(keeping_share).await?)
    }
}

fn too_many_open() -> Error {
    Fault::TooMany.because("too many of your requests are open at once; wait for some, or send many trials as a batch")
}

impl Holdings {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn release_body(&self) {
        let Some(account) = self.account.get() else { return };
        let mut state = self.state();
        let counted = std::mem::take(&mut state.received_bytes).saturating_sub(FREE_BYTES);
        self.traffic.bytes.fetch_sub(counted, Relaxed);
        account.received_bytes.fetch_sub(counted, Relaxed);
        (state.upload, state.transfer) = (None, None);
    }
}

impl Drop for Holdings {
    fn drop(&mut self) {
        self.release_body();
        let Some(account) = self.account.get() else { return };
        let state = self.state();
        self.traffic.places.fetch_sub(state.places, Relaxed);
        account.places.fetch_sub(state.places, Relaxed);
        account.unsent_bytes.fetch_sub(state.unsent_bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_principal_holds_one_large_body_at_a_time_and_others_go_on() {
        let traffic = Traffic::with_default_settings();
        let (own, other) = (Arc::<Account>::default(), Arc::<Account>::default());
        let [first, second, anothers] = [&own, &own, &other].map(|account| {
            let share = Share::new(&traffic);
            share.0.account.get_or_init(|| account.clone());
            share
        });
        let may_begin = |share: &Share| share.begin_transfer().now_or_never().is_some();
        assert_eq!([&first, &second, &anothers].map(may_begin), [true, false, true]);
        first.body_is_stored();
        assert!(may_begin(&second));
    }
}
