//! The process's allocator.

/// glibc keeps what each thread has freed, up to tens of megabytes a thread. A stream of 15 MiB submissions left a
/// server with over 300 MB that it no longer used.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
