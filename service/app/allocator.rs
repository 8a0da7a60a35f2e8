//! The process's allocator. glibc's keeps what each thread has freed, up to tens of megabytes a thread.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Gives freed memory back to the system at once. With mimalloc's usual delay, a stream of large requests doubles the peak.
pub fn purge_at_once() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}
