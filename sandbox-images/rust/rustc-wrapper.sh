#!/bin/sh
# Compiles the workspace's own unoptimised libraries incrementally, if a folder for that is named.
# Cargo's setting would also slow every test target, which no earlier build has seen.
case "${PROCTOR_RUSTC_CACHE:+$CARGO_PRIMARY_PACKAGE} $* " in
    *" opt-level="*) ;;
    "1 "*" --crate-type lib "*) exec "$@" -C "incremental=$PROCTOR_RUSTC_CACHE" ;;
esac
exec "$@"
