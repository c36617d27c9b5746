//! ROCTx, through AMD's library and through ours.

use rocprof_e2e::domains::programs::{has_trixie, trixie_libraries};
use rocprof_e2e::domains::{Database, Lab, assert_says, on_one};
use rocprof_test_harness::Finished;

fn with_each_library(mode: &str, check: impl Fn(Finished, Database)) {
    on_one(|lab| {
        lab.run(lab.command(&lab.words("@markers")[0]).arg(mode))
            .succeeded();
        let (run, db) = lab.trace(&format!("--marker-trace -- @markers {mode}"));
        check(run, db);
        if has_trixie() {
            let library = trixie_libraries().join("libroctx64.so.4");
            let (run, db) = lab.trace(&format!(
                "--marker-trace --preload {} -- @markers-amd {mode}",
                library.display()
            ));
            check(run, db);
        }
    });
}

#[test]
fn ranges_nest_overlap_and_stop_on_other_threads() {
    with_each_library("basics", |run, db| {
        assert_eq!(
            db.names("true"),
            ["mark", "outer", "crossing", "inner", "overlapping"]
        );
        let by_end = db.rows("select text from happenings order by \"end\"");
        assert_eq!(
            by_end,
            ["mark", "inner", "outer", "crossing", "overlapping"]
        );
        assert_eq!(db.names("duration = 0"), ["mark"]);
        assert_eq!(
            db.names("parent = 'outer'"),
            ["crossing", "inner", "overlapping"]
        );
        assert!(db.number("select duration from happenings where text = 'inner'") >= 2_000_000);
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    });
}

#[test]
fn misuse_is_counted_and_texts_are_copied_at_the_call() {
    with_each_library("misuse", |run, db| {
        assert_eq!(
            db.names("true"),
            ["", "", "freed at once", &"x".repeat(8192), "never popped"]
        );
        assert_eq!(db.names("extdata ->> 'unfinished'"), ["never popped"]);
        for count in [
            "2 ROCTx calls passed a null",
            "1 ROCTx pops",
            "1 ROCTx stops",
            "1 marker texts",
            "1 call or range was",
        ] {
            assert_says(&run, count);
        }
        let stored =
            "select value ->> 'value' from rocpd_info_process, json_each(extdata, '$.facts')
             where value ->> 'key' = 'notice.null_marker_text'";
        assert_eq!(db.rows(stored), ["2"]);
    });
}

#[test]
fn a_pause_leaves_out_what_begins_in_it_and_threads_can_be_named() {
    on_one(|lab| {
        let (run, db) = lab.trace("--marker-trace -- @markers control");
        let recorded = [
            "roctxNameOsThread",
            "before",
            "across",
            "roctxProfilerPause",
            "roctxProfilerResume",
            "after",
        ];
        assert_eq!(db.names("true"), recorded);
        assert_eq!(
            db.names("parent = 'across' and duration = 0 and text not like 'roctx%'"),
            ["after"]
        );
        assert_eq!(
            db.rows("select tid, name from threads"),
            [format!("{} the solver", run.number("tid"))]
        );
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    });
}

#[test]
fn times_are_those_of_the_boot_clock() {
    const TOLERANCE_NS: u64 = 1000;
    on_one(|lab| {
        let (run, db) = lab.trace("--marker-trace -- @markers clocked 1000 20");
        let times = db.rows("select timestamp from samples order by timestamp");
        assert_eq!(times.len(), 1000);
        for ((time, before), after) in times
            .iter()
            .zip(run.numbers("before"))
            .zip(run.numbers("after"))
        {
            let allowed = before - TOLERANCE_NS..after + TOLERANCE_NS;
            assert!(
                allowed.contains(&time.parse().unwrap()),
                "{time} is not in {allowed:?}"
            );
        }
    });
}

#[test]
fn a_million_ranges_are_all_written_and_do_not_grow_the_program() {
    let peak_kib = |lab: &Lab, ranges: usize| {
        let run = lab.profile(&format!(
            "--marker-trace -o {ranges} -- @markers flood {ranges}"
        ));
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        let trace = lab.read(&format!("{ranges}_marker_api_trace.csv"));
        assert_eq!(trace.lines().count(), ranges + 2);
        run.number("VmHWM:")
    };
    // The records take 62 MiB, of which a launcher that lags leaves at most 8 in the program.
    on_one(|lab| assert!(peak_kib(lab, 1_000_000) < peak_kib(lab, 1) + 16 * 1024));
}

#[test]
fn our_header_is_c_and_the_program_runs_without_the_profiler() {
    on_one(|lab| {
        let run = lab.profile("--install-roctx here");
        assert_eq!(run.stdout, "here/include/roctx.h\nhere/lib/libroctx.so\n");
        lab.write("a.c", "#include <roctx.h>\nint main(void) { return roctxRangePush(\"a\") + roctxRangePop(); }\n");
        let build =
            "-std=c99 -Wall -Wextra -pedantic -Werror a.c -Ihere/include -Lhere/lib -lroctx";
        lab.run(lab.command("cc").args(build.split(' ')))
            .succeeded();
        lab.run(
            lab.command(lab.path("a.out"))
                .env("LD_LIBRARY_PATH", "here/lib"),
        )
        .succeeded();
    });
}
