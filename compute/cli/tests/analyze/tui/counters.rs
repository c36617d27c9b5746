use rocprof_test_data::data;
use rocprof_tui::Settings;

use super::{Runs, User};
use crate::fixture::{AGENT_INFO, counter_collection, folder};

#[test]
fn each_dispatch_shows_its_own_metrics() {
    let runs = Runs::usual();
    let mut user = runs.open(&["counters"]);
    user.press("6 /2.1 Space l2_hit_rate Enter")
        .sees("L2 Cache Hit Rate 18 %");
    user.press(">")
        .sees("› dispatch 0")
        .sees("L2 Cache Hit Rate 90 %");
    user.press(">")
        .sees("› dispatch 2")
        .sees("L2 Cache Hit Rate 10 %");
    user.press("e")
        .sees("l2_hit_rate =")
        .sees("TCC_MISS_sum 810");
}

#[test]
fn counts_follow_the_normalisation() {
    let runs = Runs::usual();
    let mut user = runs.open(&["counters"]);
    user.press("6 /10.1.0 Enter")
        .sees("VALU 2,000,000")
        .press("p")
        .sees("counts per wave")
        .sees("VALU 20 ");
}

#[test]
fn a_finding_leads_to_its_metrics_and_their_formulas() {
    let runs = Runs::usual();
    let mut user = runs.open(&["counters"]).sized(200, 60);
    user.sees("▶ Limit Memory bandwidth copy").press("Enter");
    user.sees("counters › copy")
        .sees("Evidence for: Memory bandwidth")
        .sees("TCC_EA_RDREQ_sum 1,000,000");
}

#[test]
fn moving_between_points_selects_the_kernel_for_the_memory_chart() {
    let runs = Runs::usual();
    let mut user = runs.open(&["counters"]);
    user.press("4")
        .sees("FP32 roofline")
        .sees("640 GFLOP/s")
        .sees("● HBM 200");
    user.press("m m").sees("FLOP/byte at L2").misses("HBM");
    user.press("m m m t")
        .sees("Instruction roofline")
        .press("Down")
        .sees("counters › copy")
        .sees("◀ #1");
    user.press("Enter")
        .sees("▶Fabric and HBM")
        .sees("62% of peak")
        .sees("BOTTLENECK");
}

#[test]
fn a_hot_channel_stands_out_without_colour() {
    let runs = Runs::usual();
    let mut user = runs.open(&["counters"]);
    user.press("6 /18.3 Enter")
        .sees("3.8x in 5")
        .sees("0 ▒ ▒ ▒ ▒ ▒ █ ▒ ▒ ▒ · ▒");
}

#[test]
fn a_pinned_dispatch_is_the_baseline_of_every_view() {
    let runs = Runs::usual();
    let mut user = runs.open(&["counters"]);
    user.press("> b >").sees("against dispatch 0 of gemm");
    user.press("6 /2.1 Space l2_hit_rate Enter")
        .sees("L2 Cache Hit Rate 10 % 90 -89%");
    user.press("5").sees("hit 10% was 90%");
    user.press("4")
        .sees("427 GFLOP/s")
        .sees("○ was 1.28 TFLOP/s -67%");
    user.press("7").sees("100 us → 300 us +200%");
    user.press("< b").sees("There is no baseline");
}

#[test]
fn a_view_without_data_names_the_command_that_records_it() {
    let runs = Runs::usual();
    let (mut counters, mut trace) = (runs.open(&["counters"]), runs.open(&["trace"]));
    for view in ["3", "8"] {
        counters.press(view).sees("rocprofv3 --runtime-trace");
    }
    for view in ["4", "5", "6"] {
        trace
            .press(view)
            .sees("rocprof-compute profile -n NAME -k gemm -- ./app");
    }
    trace.press("9").sees("rocprof-sys-sample");
    trace.press("7").sees("--tui BEFORE AFTER");
}

#[test]
fn a_radeon_has_its_own_chart_and_its_counters_by_name() {
    let counts = [
        ("GRBM_GUI_ACTIVE", 2000.0),
        ("GL2C_HIT", 1000.0),
        ("GL2C_MISS", 3000.0),
    ];
    let counts = counter_collection(1, &[(1, "k", &counts)]);
    let run = folder(&[
        ("1_agent_info.csv", AGENT_INFO),
        ("1_counter_collection.csv", &counts),
    ]);
    let mut user = User::of(run.path());
    user.press("5")
        .sees("Workgroup processors")
        .sees("GL1")
        .sees("Infinity Cache");
    user.press("Down Down Down e").sees("l2 hit rate 25%");
    user.press("Esc 6").sees("GL2C_MISS 3,000");
}

#[test]
fn the_twins_differ_in_their_bank_conflicts() {
    let Some(twins) = data("traces/compute-64-bank-conflict") else {
        return;
    };
    let runs = ["conflict", "no_conflict"].map(|it| (twins.join(it), Default::default()));
    let mut user = User::new(Settings {
        runs: runs.into(),
        ..Settings::default()
    });
    user.sees("Gone: LDS bank conflicts")
        .sees("lds conflicts per access 15.5 0 -100%");
}
