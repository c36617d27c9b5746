# shellcheck shell=bash
# Draws docs/images from recordings of real GPUs. Sourced by ./run.
# docs/images/README.md credits each recording; use none without a stated licence.

# Presses keys in the interface, which runs in tmux, and has it export its screen.
# Usage: screenshot NAME COLUMNS ROWS 'KEYS' RUN...
screenshot() (
    local file=$PICTURES/$1.svg keys tries
    read -r -a keys <<< "$4"
    terminal() { tmux -u -f /dev/null -S "$TARGET/pictures.socket" "$@"; }
    await() {
        for ((tries = 0; tries < 600; tries++)); do
            sleep 0.1
            [[ $(terminal capture-pane -p) == *"$1"* && $(terminal capture-pane -p) != *Working* ]] && return
        done
        die "the interface did not show '$1' for $file"
    }
    rm -f "$file"
    terminal new-session -d -x "$2" -y "$3" -c "$PICTURES" env -u NO_COLOR TERM=xterm-256color \
        LC_ALL=C.UTF-8 "$ANALYZER" analyze --tui "${@:5}" \; set-option status off
    trap 'terminal kill-server' EXIT
    for key in "${keys[@]}"; do
        await Overview
        terminal send-keys -- "$key"
    done
    await Overview
    terminal send-keys x C-u "$1.svg" Enter
    await Wrote
)

task_pictures() {
    local PICTURES=$CHECKOUT/docs/images ANALYZER=$TARGET/debug/rocprof-compute traces
    traces=$(realpath -e "${ROCPROF_TEST_DATA:-$CHECKOUT/../shared/data}/traces") ||
        die "the recordings are missing; see ROCPROF_TEST_DATA in tests/README.md"
    local pytorch=$traces/v3-7x-json-pytorch twins=$traces/compute-64-bank-conflict
    local monte_carlo=$traces/compute-62-monte-carlo
    setup_rust
    has tmux || apt_install tmux
    cargo build --locked --package rocprof-compute

    screenshot tui-overview 150 44 '1' "$pytorch" --start 12.7s
    screenshot tui-timeline 150 40 '3 / attn_fwd Enter Escape n n n n + + + + + + + + + + z' "$pytorch"
    screenshot tui-compare 100 26 '7' "$twins/conflict" "$twins/no_conflict"
    screenshot tui-memory 132 36 '5' "$twins/conflict"
    screenshot tui-roofline 150 36 '4' "$monte_carlo"
    "$ANALYZER" analyze "$monte_carlo" -b 4 --plot "$PICTURES/roofline.svg" > /dev/null
    "$ANALYZER" analyze "$twins/conflict" -b 3 --plot "$PICTURES/memory-chart.svg" > /dev/null
}
