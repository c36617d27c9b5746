//! As much of a container as a process can notice by its ids.

use std::process::Command;

/// The words that make a command process 1 of a namespace of its own. Its group and session stay
/// outside. `None`, and the test is skipped, where the kernel does not allow that.
pub fn in_container() -> Option<[&'static str; 5]> {
    let words = [
        "unshare",
        "--map-root-user",
        "--pid",
        "--fork",
        "--mount-proc",
    ];
    let trial = Command::new(words[0])
        .args(&words[1..])
        .arg("true")
        .output();
    if !trial.is_ok_and(|output| output.status.success()) {
        rocprof_test_data::skip("a user namespace in which to have a container");
        return None;
    }
    Some(words)
}
