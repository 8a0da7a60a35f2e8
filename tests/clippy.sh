#!/bin/sh
# Compiles this package's own targets with clippy, so that one build both lints them and makes the tests.
exec clippy-driver "$@" --deny warnings
