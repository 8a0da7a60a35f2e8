#!/usr/bin/env bash
# Installs the last commit from `cargo package` output and from a git URL, and runs `proctor demo` with each.
# The unpacked package is deleted before it runs, so a binary that still needs its sources fails.
set -euo pipefail

repository=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Shared with other builds, so that the dependencies compile once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}

git clone --quiet "$repository" clone
(cd clone && cargo package --locked --no-verify --target-dir "$scratch/packed")
mkdir unpacked
tar -xzf packed/package/proctor-*.crate -C unpacked --strip-components 1

cargo install --locked --debug --root from-package --path unpacked
cargo install --locked --debug --root from-git --git "file://$scratch/clone" proctor
rm -rf clone packed unpacked

for root in from-package from-git; do
    echo "== $root"
    env -u DATABASE_URL -u PROCTOR_URL -u PROCTOR_TOKEN "$root/bin/proctor" demo
done
