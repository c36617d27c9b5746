//! The source view, on real samples.

use rocprof_test_data::unpacked;

use super::User;

#[test]
fn one_key_leads_from_a_finding_to_its_instruction() {
    let Some(folder) = unpacked("instructions/pc-sampling/samples.tar.xz") else {
        return;
    };
    let mut user = User::of(&folder.path().join("viewer-gfx9")).sized(160, 50);
    user.press("a")
        .sees("▶ Instructions")
        .sees("from 4,690 stochastic samples")
        .sees("in a loop of");
    user.press("s").sees("▶ Source");
    user.press("s /endpgm Enter n").sees("s_endpgm");
}

#[test]
fn the_arrows_go_through_the_kernels_of_a_thread_trace() {
    let Some(folder) = unpacked("instructions/thread-trace-mi355x/trace.tar.xz") else {
        return;
    };
    let mut user = User::of(folder.path()).sized(160, 50);
    let first = user.press("a").sees("from a thread trace of").screen();
    assert_ne!(user.press("Right").screen(), first);
    assert_eq!(user.press("Left").screen(), first);
}
