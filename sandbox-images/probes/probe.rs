#[allow(warnings, unused_extern_crates, unused_qualifications, unused_results)]
{
    extern crate std as proctor_std;
    proctor_std::thread_local!(static SEEN: proctor_std::cell::Cell<bool> = proctor_std::cell::Cell::new(false));
    if !SEEN.try_with(|seen| seen.replace(true)).unwrap_or(true) {
        let _ = proctor_std::env::var("PROCTOR_TEST_TARGET").map(|proctor_target| {
            let proctor_thread = proctor_std::thread::current();
            let proctor_hit = proctor_std::format!("NUMBER {}::{}\n", proctor_target, proctor_thread.name().unwrap_or(""));
            proctor_std::fs::OpenOptions::new()
                .append(true)
                .create(true)
                .open("HITS_FILE")
                .and_then(|mut hits| proctor_std::io::Write::write_all(&mut hits, proctor_hit.as_bytes()))
        });
    }
};
