use std::collections::BTreeMap;
use std::process::Stdio;

use rocprofv3_avail::{Kinds, list_counters};
use serde_json::{Value, json};

use crate::{assert_has, command, run, stdout, topology};

fn csv_rows(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn csv_and_json_hold_the_same_counters() {
    let text = stdout("list --arch gfx1030 --format csv", &[]);
    assert!(text.starts_with("name,kind,block,event,expression,description,"));
    let objects: Vec<Value> =
        serde_json::from_str(&stdout("list --arch gfx1030 --format json", &[])).unwrap();
    let rows = csv_rows(&text);
    assert_eq!(rows.len(), objects.len());
    for (row, object) in rows.iter().zip(&objects) {
        for (field, cell) in row {
            match &object[field] {
                Value::Null => assert_eq!(cell, ""),
                Value::String(text) => assert_eq!(cell, text),
                other => assert_eq!(*cell, other.to_string()),
            }
        }
    }
    assert_has(
        &text,
        &[
            "\nGL2C_HIT,basic,GL2C,42,,L2 requests that found",
            "\nL2CacheHit,derived,,,\"100 * reduce(GL2C_HIT,sum) / (reduce(GL2C_HIT,sum) + reduce(GL2C_MISS,sum))\",",
            "\nsimd_count,constant,,,,",
        ],
    );
}

#[test]
fn patterns_and_kinds_narrow_the_list() {
    let names = |words: &str| {
        let rows = csv_rows(&stdout(
            &format!("list --arch MI300X --format csv {words}"),
            &[],
        ));
        rows.iter()
            .map(|row| row["name"].as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(names("tcc_hit"), "TCC_HIT TCC_HIT_sum");
    assert_eq!(names("tcc_hit --kind derived"), "TCC_HIT_sum");
    assert_eq!(names("TOTAL_?2_*"), "TOTAL_32_OPS");
    assert_has(
        &run("list --arch gfx1030 TCC_HIT", &[]).err,
        &["warning: nothing on gfx1030", "the equivalent is GL2C_HIT"],
    );
    assert_has(
        &stdout("list --arch gfx1035 GL2C_HIT", &[]),
        &[
            "Basic counters of GL2C, 4 in a pass",
            "(requests) [id inherited]",
        ],
    );
}

#[test]
fn the_gpus_present_are_listed_once_for_each_target() {
    let mixed = topology(&[100300, 90010, 100300, 80003]);
    let outcome = run("list --topology {} L2CacheHit", &[mixed.path()]);
    assert_has(
        &outcome.out,
        &["gfx1030 (RDNA 2), GPUs 0, 2\n", "gfx90a (CDNA 2), GPU 1\n"],
    );
    assert_has(
        &outcome.err,
        &["warning: GPU 3: gfx803 has no counter definitions"],
    );
    assert!(stdout("-d 1 list --topology {}", &[mixed.path()]).starts_with("gfx90a"));
    assert_has(
        &run("list -d 4 --topology {}", &[mixed.path()]).err,
        &["error: there is no GPU 4: 4 GPUs found"],
    );
    let none = run("list --topology {}", &[topology(&[]).path()]);
    assert_eq!(none.code, 1);
    assert_has(&none.err, &["no AMD GPU is present; name one with --arch"]);

    for (dump, heading, simds) in [
        ("mi210", "gfx90a (CDNA 2), GPUs 0-7\n", "(416)"),
        ("mi300x-cpx", "gfx942 (CDNA 3), GPUs 0-62\n", "(152)"),
    ] {
        let Some(root) = rocprof_test_data::data(&format!("traces/kfd-{dump}")) else {
            return;
        };
        assert_has(
            &stdout("list --topology {} simd_count", &[&root]),
            &[heading, simds],
        );
    }
}

#[test]
fn info_resolves_a_formula_down_to_events() {
    assert_has(
        &stdout("info FETCH_SIZE --arch gfx90a:xnack-", &[]),
        &[
            "unit KiB",
            "resolved (32 * reduce(TCC_EA_RDREQ_32B,sum) + 64 * (reduce(TCC_EA_RDREQ,sum)",
            "event TCC_EA_RDREQ: TCC event 38, from AMD's counter_defs.yaml",
            "passes 1 pass, using 2 of 4 TCC slots",
        ],
    );
    assert_has(
        &stdout("info L2CacheHit --arch gfx1012", &[]),
        &[
            "inherited from a related chip in Linux's navi10",
            "in doubt GL2C_HIT: ",
        ],
    );
    let absent = run("info TCC_HIT --arch gfx1030", &[]);
    assert_eq!((absent.code, absent.out.as_str()), (1, ""));
    assert_eq!(
        absent.err,
        "rocprofv3-avail: error: TCC_HIT: gfx1030 has no TCC block; the equivalent is GL2C_HIT\n"
    );
}

#[test]
fn the_matrix_shows_where_each_metric_exists() {
    let rows = csv_rows(&stdout("matrix L2CacheHit MfmaUtil --format csv", &[]));
    assert_eq!(rows[0].len(), 31);
    let cells = |target: &str| [rows[0][target].as_str(), rows[1][target].as_str()];
    assert_eq!(
        ["gfx942", "gfx1035", "gfx1201"].map(cells),
        [["yes", "yes"], ["inherited", "no"], ["doubtful", "no"]]
    );
    assert_has(
        &stdout("matrix L2CacheHit MfmaUtil", &[]),
        &["L2CacheHit MfmaUtil\n", "\ngfx1030 x -\n"],
    );
    assert_has(
        &stdout("matrix", &[]),
        &["gfx900 gfx902 gfx906", "\nWavefronts x i x x x i"],
    );
    let some: Value = serde_json::from_str(&stdout(
        "matrix *C_HIT --arch gfx90a,gfx1100 --format json",
        &[],
    ))
    .unwrap();
    assert_eq!(
        some,
        json!({"GL2C_HIT": {"gfx90a": "no", "gfx1100": "yes"}, "TCC_HIT": {"gfx90a": "yes", "gfx1100": "no"}})
    );
    let unknown = run("matrix L2CachHit", &[]);
    assert_eq!(unknown.code, 1);
    assert_has(&unknown.err, &["did you mean L2CacheHit?"]);
}

#[test]
fn pmc_check_counts_passes_and_refuses_unknown_names() {
    assert_has(
        &stdout("pmc-check --arch gfx1030 SQ_WAVES,L2CacheHit", &[]),
        &["1 pass\n", "pass 1: SQ_WAVES L2CacheHit\n"],
    );
    assert_has(
        &stdout(
            "pmc-check --arch gfx1030 FETCH_SIZE WRITE_SIZE L2CacheHit",
            &[],
        ),
        &["2 passes\n", "pass 2: WRITE_SIZE L2CacheHit\n"],
    );
    assert_has(
        &stdout(
            "pmc-check --arch gfx90a accumulate(SQ_LEVEL_WAVES,HIGH_RES),SQ_WAVES",
            &[],
        ),
        &["3 of 8 SQ slots"],
    );
    let mixed = topology(&[100300, 90010]);
    assert_has(
        &stdout(
            "pmc-check --topology {} GL2C_HIT:device=0 TCC_HIT:device=1",
            &[mixed.path()],
        ),
        &["pass 1: GL2C_HIT\n", "pass 1: TCC_HIT\n"],
    );
    let unknown = run("pmc-check --arch gfx1030 SQ_WAVE TCC_MISS", &[]);
    assert_eq!((unknown.code, unknown.err.lines().count()), (1, 2));
    assert_has(
        &unknown.err,
        &["did you mean SQ_WAVES", "the equivalent is GL2C_MISS"],
    );
}

#[test]
fn the_files_that_killed_amds_listing_only_lose_the_formulas_that_do_not_apply() {
    let Some(file) = rocprof_test_data::data("counters/legacy-xml/rocm-5.1.1/metrics.xml") else {
        return;
    };
    let outcome = run("list --arch gfx1030 -E {} --format csv", &[&file]);
    assert_eq!(outcome.code, 0);
    assert_has(
        &outcome.out,
        &["\nL2CacheHit,derived,,,\"100 * reduce(GL2C_HIT,sum)"],
    );
    assert_has(
        &outcome.err,
        &["L2CacheHit does not apply: L2CacheHit -> TCC_HIT: gfx1030 has no TCC block"],
    );
    let text = std::fs::read_to_string(&file).unwrap();
    let global = text
        .split("<global>")
        .nth(1)
        .unwrap()
        .split("name=\"")
        .skip(1);
    let names: Vec<&str> = global.map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(names.len(), 23);
    for name in names {
        let is_listed = outcome.out.contains(&format!("\n{name},"));
        assert!(
            is_listed || outcome.err.contains(&format!(": {name} does not apply")),
            "{name}"
        );
    }
}

#[test]
fn a_users_text_stays_text() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "<global><metric name=Mine expr=1 descr=\"=cmd() \x1b[2J\"/><metric name=\x1bBad expr=1/></global>").unwrap();
    for words in ["list Mine", "info Mine", "list Mine --format csv"] {
        let outcome = run(&format!("{words} --arch gfx942 -E {{}}"), &[file.path()]);
        assert_has(
            &outcome.out,
            &[if words.ends_with("csv") {
                ",'=cmd() \\x1b[2J"
            } else {
                "=cmd() \\x1b[2J"
            }],
        );
        assert_has(&outcome.err, &["\\x1bBad is not usable"]);
    }
}

#[test]
fn failures_have_their_exit_codes() {
    for (words, code, message) in [
        (
            "list --arch gfx9999",
            1,
            "error: \"gfx9999\" is not a known gfx target or product",
        ),
        (
            "list --arch gfx942 -E absent.yaml",
            1,
            "error: absent.yaml: No such file",
        ),
        (
            "list --topology absent",
            1,
            "error: absent/nodes: No such file",
        ),
        ("list --arch gfx942 --format xml", 2, "invalid value"),
        ("-d 0 list --arch gfx942", 2, "cannot be used with"),
        ("pmc-check --arch gfx942", 2, "required"),
    ] {
        let outcome = run(words, &[]);
        assert_eq!(outcome.code, code, "{words}");
        assert_has(&outcome.err, &[message]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command("list --arch gfx950", &[])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn the_library_writes_amds_records() {
    let listing = |kinds| {
        let mut out = Vec::new();
        list_counters(kinds, Some("gfx1201"), &[], &mut out, &mut |warning| {
            panic!("{warning}")
        })
        .unwrap();
        String::from_utf8(out).unwrap()
    };
    let (basic, derived) = (listing(Kinds::Basic), listing(Kinds::Derived));
    assert!(
        basic.starts_with("Name:gfx1201\n")
            && !basic.contains("Expression")
            && !derived.contains("Block  ")
    );
    assert!(basic.contains("Counter_Name        :\tSQ_WAVES\nDescription         :\tWaves launched.\nBlock               :\tSQ\n"));
    assert!(derived.contains("Expression          :\tsimd_count / simd_per_cu\n"));
}
