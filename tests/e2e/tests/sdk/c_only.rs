//! What only the C API has.

use std::collections::BTreeMap;

use rocprof_e2e::domains::{assert_says, on_one, on_release};
use rocprof_e2e::sdk::{Api, Probes, probed};
use rocprof_test_harness::Rocm;

#[test]
fn every_kind_has_a_name_and_is_served_or_says_that_it_is_not() {
    on_one(|lab| {
        let log = probed(lab, Api::C, "survey buffer=1", "-- @markers basics");
        let (served, lacking): (Vec<_>, Vec<_>) = log
            .of("kind")
            .partition(|it| it.text("status") == "success");
        assert!(
            lacking
                .iter()
                .all(|it| it.text("status") == "not implemented")
        );
        assert_eq!((served.len(), lacking.len()), (16, 16));
        let operations = BTreeMap::from_iter(
            served
                .iter()
                .map(|it| (it.text("name"), it.number("operations"))),
        );
        assert_eq!(
            ["HIP_RUNTIME_API", "HSA_AMD_EXT_API", "MEMORY_COPY"].map(|kind| operations[kind]),
            [477, 74, 5]
        );

        let docs =
            std::fs::read_to_string(rocprof_test_data::checkout().join("sdk/c/README.md")).unwrap();
        let (_, listed) = docs.split_once("## Not implemented").unwrap();
        for name in lacking.iter().map(|it| it.text("name")) {
            assert!(
                listed.contains(if name.starts_with("KFD_") {
                    "KFD_"
                } else {
                    name
                }),
                "{name}"
            );
        }
        let statuses = log.of("status").map(|it| {
            it.text("name")
                .trim_start_matches("ROCPROFILER_STATUS_ERROR_")
        });
        let wanted = "OPERATION_NOT_FOUND CONTEXT_NOT_FOUND INVALID_ARGUMENT SERVICE_ALREADY_CONFIGURED \
            BUFFER_NOT_FOUND CONTEXT_ID_NOT_ZERO CONFIGURATION_LOCKED NOT_IMPLEMENTED";
        assert_eq!(Vec::from_iter(statuses).join(" "), wanted);
        assert_eq!(
            log.of("finish").next().unwrap().text("late"),
            "configuration locked"
        );
    });
}

#[test]
fn arguments_lie_where_the_headers_say_and_user_data_lasts_from_phase_to_phase() {
    on_one(|lab| {
        let log = probed(
            lab,
            Api::C,
            "hip dispatches copies",
            "-- @steps shapes copies",
        );
        let launches = Vec::from_iter(log.calls("hipLaunchKernel"));
        assert_eq!(
            [launches[0].number("blocks_z"), launches[3].number("shared")],
            [3, 2048]
        );
        for kind in ["dispatch", "copy"] {
            assert!(log.count(kind) > 0);
            assert_eq!(log.numbers(kind, "kept"), log.numbers(kind, "correlation"));
        }
    });
}

#[test]
fn external_ids_can_be_given_on_request() {
    on_one(|lab| {
        let log = probed(
            lab,
            Api::C,
            "request hip dispatches copies buffer=9",
            "-- @steps launch=3 copies",
        );
        for kind in ["call", "dispatch", "copy"] {
            let wanted = Vec::from_iter(
                log.numbers(kind, "correlation")
                    .iter()
                    .map(|id| id + 1_000_000),
            );
            assert!(
                !wanted.is_empty() && log.numbers(kind, "external") == wanted,
                "{kind}"
            );
        }
    });
}

#[test]
fn a_buffer_is_delivered_on_the_thread_assigned_to_it() {
    on_one(|lab| {
        let log = probed(
            lab,
            Api::C,
            "dispatches buffer=2 thread",
            "-- @steps launch=5 sync",
        );
        // That thread, and the tool's own.
        assert_eq!(log.count("thread"), 2);
        let (mut threads, program) = (
            log.numbers("batch", "thread"),
            log.numbers("dispatch", "thread")[0],
        );
        threads.dedup();
        assert!(threads.len() == 1 && threads[0] != program);
    });
}

#[test]
fn a_discarding_buffer_counts_what_it_drops() {
    on_one(|lab| {
        let probes = Probes(lab, &[(Api::C, "dispatches buffer=2 discard slow")]);
        let run = probes.run("-- @steps launch=900,0 sync").succeeded();
        let (log, dropped) = (
            probes.log(0),
            *probes.log(0).numbers("batch", "dropped").last().unwrap(),
        );
        assert!(dropped > 0 && dropped + log.count("dispatch") as u64 == 900);
        assert_says(
            &run,
            &format!("{dropped} records were discarded by a full buffer"),
        );
    });
}

#[test]
fn a_tool_can_finish_early_and_alone() {
    on_one(|lab| {
        let probes = Probes(
            lab,
            &[
                (Api::C, "dispatches buffer=50 early"),
                (Api::C, "dispatches"),
            ],
        );
        probes
            .run("-- @steps launch=3 sync launch=4 sync")
            .succeeded();
        assert_eq!(
            [0, 1].map(|at| ["dispatch", "finish"].map(|kind| probes.log(at).count(kind))),
            [[3, 1], [7, 1]]
        );
    });
}

#[test]
fn scratch_memory_is_reported() {
    on_release(Rocm::V6_3_3, |lab| {
        let log = probed(lab, Api::C, "scratch buffer=5", "-- @runtime scratch");
        assert_eq!(
            [
                log.numbers("scratch", "operation"),
                log.numbers("scratch", "agent")
            ],
            [[1, 2], [1, 1]]
        );

        let probes = Probes(lab, &[(Api::C, "scratch buffer=5")]);
        let (run, log) = (probes.run("-- @runtime scratch").succeeded(), probes.log(0));
        assert_eq!(log.numbers("scratch", "bytes")[0], run.number("bytes"));
    });
}
