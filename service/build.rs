//! Rebuilds the binary when a folder that it embeds changes.

fn main() {
    for folder in ["migrations", "sandbox-images", "examples"] {
        println!("cargo:rerun-if-changed={folder}");
    }
}
