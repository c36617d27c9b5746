//! What an earlier release stored has to open in every later one, so never make these fixtures again.
//!
//! `version-1` is one run of `rocprofv3 --runtime-trace` on ROCm 6.3.3 and a virtual gfx90a, of three programs
//! of `fixtures/domains`: `work calls`, `runtime scratch` and `markers misuse`. Its paths are replaced.
//!
//! `version-2` is from ROCm 7.2. `stopped` has `job overrun` and a killed `job hang` on a virtual gfx942, with
//! samples and the driver's events, and `exported` the same in three formats. `ring` is a flight recorder's.

use std::path::{Path, PathBuf};

use rocprof_events::Ending;

use crate::support::Read;

#[test]
fn a_recording_of_format_version_1_opens() {
    let read = Read::of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1")).unwrap();
    let commands: Vec<_> = read
        .processes
        .iter()
        .map(|process| process.command.join(" "))
        .collect();
    assert_eq!(
        commands,
        ["./work calls", "./runtime scratch", "./markers misuse"]
    );
    assert!(
        read.processes
            .iter()
            .all(|process| process.ending == Ending::Exited)
    );
    for part in [
        "hipSetDevice(-7) = 101",
        "{x=7, y=5, z=3}, {x=8, y=4, z=2}",
        "first(BusyFor) [56, 20, 6] on gfx90a",
        "HostToDevice of Some(3145728)",
        "hipFree(0x",
        "Scratch Allocate of 54525952",
        "ThreadRange \"freed at once\"",
    ] {
        assert_eq!(
            read.events
                .iter()
                .filter(|event| event.contains(part))
                .count(),
            1,
            "{part}"
        );
    }
    let frees = |event: &String| event.ends_with(" Free of 4194304");
    assert!(read.events.iter().any(frees));
    let misuse = [
        "null_marker_text",
        "unmatched_pops",
        "truncated_texts",
        "unfinished_calls",
        "unmatched_stops",
    ];
    assert_eq!(read.notices(), misuse);
}

fn version_2(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/version-2")
        .join(name)
}

#[test]
fn samples_code_and_work_in_flight_of_format_version_2_open_in_every_format() {
    let exported = Vec::from_iter(
        version_2("exported")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    let files = |ending: &str| {
        Vec::from_iter(
            exported
                .iter()
                .filter(|path| path.to_string_lossy().ends_with(ending))
                .cloned(),
        )
    };
    for (paths, has_listings) in [
        (vec![version_2("stopped")], true),
        (files("json.gz"), true),
        (files("db.gz"), true),
        (files("pftrace.gz"), false),
    ] {
        let mut read = Read::default();
        assert_eq!(rocprof_formats::read(&paths, &mut read).unwrap(), [""; 0]);
        let count = |part: &str| {
            read.events
                .iter()
                .filter(|event| event.contains(part))
                .count()
        };
        let parts = [
            "busy(BusyFor) [64, 1, 1]",
            "ProcessRange \"spin_lock",
            "ProcessRange \"barrier",
            "\"memory fault\"",
            "QUEUE_EVICT_USERPTR",
        ];
        assert_eq!(parts.map(count), [150, 1, 1, 1, 1], "{paths:?}");
        if has_listings {
            assert_eq!(count("instruction: \"s_load_dwordx2"), 14, "{paths:?}");
            let listings = read.processes.iter().flat_map(|process| &process.listings);
            assert_eq!(
                listings
                    .filter(|listing| listing.symbol == "_Z4busy7BusyFor")
                    .count(),
                2,
                "{paths:?}"
            );
        }
    }
}

#[test]
fn a_flight_recorder_of_format_version_2_opens() {
    let read = Read::of(&version_2("ring")).unwrap();
    assert_eq!(read.events.len(), 38);
    assert!(
        read.events
            .iter()
            .all(|event| event.contains("busy(BusyFor)"))
    );
}
