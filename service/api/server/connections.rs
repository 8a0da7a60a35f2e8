//! Places for connections. Only a request with a valid token or session keeps its place: when all are taken, the
//! connection that has gone longest without one is closed to make room.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::app::{Caller, Result, Share};

/// Time for a new connection to show its token, however fast others arrive.
const GRACE: Duration = Duration::from_millis(250);

/// Since when a connection has been idle, and its number.
type Ticket = (Instant, u64);

pub struct Connections {
    places: Arc<Semaphore>,
    idle: Mutex<BTreeMap<Ticket, CancellationToken>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Connections {
    pub fn new(places: usize) -> Arc<Self> {
        Arc::new(Self { places: Arc::new(Semaphore::new(places)), idle: Mutex::default() })
    }

    pub async fn open(self: &Arc<Self>, number: u64, peer: IpAddr) -> Connection {
        let (place, evicted) = (self.place().await, CancellationToken::new());
        let connection =
            Connection(Arc::new(Open { all: self.clone(), number, peer, place, evicted, ticket: Mutex::default() }));
        connection.0.become_idle();
        connection
    }

    /// `None` if every connection is in use.
    async fn place(&self) -> Option<OwnedSemaphorePermit> {
        loop {
            if let Ok(place) = self.places.clone().try_acquire_owned() {
                return Some(place);
            }
            let retry_at = {
                let mut idle = locked(&self.idle);
                let oldest = idle.first_entry()?;
                match oldest.key().0 + GRACE {
                    of_age if of_age > Instant::now() => of_age,
                    _ => {
                        oldest.remove().cancel();
                        Instant::now() + GRACE
                    }
                }
            };
            if let Ok(place) = timeout_at(retry_at, self.places.clone().acquire_owned()).await {
                return place.ok();
            }
        }
    }
}

/// Each request carries its connection as an extension.
#[derive(Clone)]
pub struct Connection(Arc<Open>);

struct Open {
    all: Arc<Connections>,
    number: u64,
    peer: IpAddr,
    place: Option<OwnedSemaphorePermit>,
    evicted: CancellationToken,
    /// `None` while it is in use.
    ticket: Mutex<Option<Ticket>>,
}

impl Connection {
    pub fn peer(&self) -> IpAddr {
        self.0.peer
    }

    /// It found no place, and is accepted only to be told so.
    pub(in crate::api) fn is_surplus(&self) -> bool {
        self.0.place.is_none()
    }

    pub(in crate::api) async fn evicted(&self) {
        self.0.evicted.cancelled().await;
    }

    /// Counts the current request as this caller's, and waits for its turn.
    pub async fn admit(&self, caller: &Caller) -> Result<()> {
        let share = Share::current();
        share.admit(caller)?;
        self.0.stop_idling();
        share.first_turn().await
    }
}

/// Lasts as long as a request and its reply.
pub struct InUse(pub Connection);

impl Drop for InUse {
    fn drop(&mut self) {
        self.0.0.become_idle();
    }
}

impl Open {
    /// One that never stopped idling keeps its age, so requests with no token do not save it.
    fn become_idle(&self) {
        let mut ticket = locked(&self.ticket);
        if ticket.is_none() && self.place.is_some() {
            locked(&self.all.idle).insert(*ticket.insert((Instant::now(), self.number)), self.evicted.clone());
        }
    }

    fn stop_idling(&self) {
        if let Some(ticket) = locked(&self.ticket).take() {
            locked(&self.all.idle).remove(&ticket);
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.stop_idling();
    }
}
