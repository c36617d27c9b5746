# shellcheck shell=bash
# What the task scripts share. Sourced by ./run.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TARGET=${CARGO_TARGET_DIR:-$CHECKOUT/target}
# The same folder as in tests/harness/src/cache.rs.
CACHE=${ROCPROF_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rocprof-rs-tests}
export CHECKOUT TARGET CACHE

say() { printf 'run: %s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

has() { command -v "$1" > /dev/null; }
