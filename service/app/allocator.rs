//! The process's allocator, set to give memory back. glibc's keeps what each thread has freed, tens of megabytes a thread.

use std::{
    cell::Cell,
    io,
    time::{Duration, Instant},
};

use tokio::runtime::Builder;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COLLECT_EVERY: Duration = Duration::from_millis(200);
/// As large as the main thread's. An unoptimised build copies futures on the stack, and can overflow the usual 2 MiB.
const STACK_BYTES: usize = 8 << 20;

/// Runs the program on a runtime whose threads return freed memory to the system.
pub fn run<T>(program: impl Future<Output = T>) -> io::Result<T> {
    // With mimalloc's usual delay, a stream of large requests doubles the peak.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    let runtime = Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .on_thread_park(collect_if_due)
        .build()?;
    Ok(runtime.block_on(async {
        let mut program = Box::pin(program);
        loop {
            match tokio::time::timeout(COLLECT_EVERY, &mut program).await {
                Ok(result) => return result,
                Err(_) => collect_if_due(),
            }
        }
    }))
}

/// What one thread allocates and another frees stays resident until the first collects it, which an idle one never does.
fn collect_if_due() {
    thread_local!(static LAST: Cell<Instant> = Cell::new(Instant::now()));
    if LAST.get().elapsed() >= COLLECT_EVERY {
        mimalloc::collect(true);
        LAST.set(Instant::now());
    }
}
