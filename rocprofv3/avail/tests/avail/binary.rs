use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{assert_has, command, outcome, run, stdout, topology};

/// Compiles the test kernels, and returns the output's path and the compiler's remarks.
fn compile(folder: &Path, arguments: &str) -> Option<(PathBuf, String)> {
    let source = rocprof_test_data::checkout().join("sdk/binary/tests/code_object/kernels.hip");
    let output = folder.join("kernels.o");
    let mut clang = Command::new("clang-19");
    clang.args(
        "-x hip -nogpuinc -nogpulib -O2 -c"
            .split(' ')
            .chain(arguments.split(' ')),
    );
    let Ok(result) = clang.arg(source).arg("-o").arg(&output).output() else {
        rocprof_test_data::skip("clang-19");
        return None;
    };
    let remarks = String::from_utf8(result.stderr).unwrap();
    assert!(result.status.success(), "{remarks}");
    Some((output, remarks))
}

#[test]
fn a_compressed_file_is_described_and_checked_against_the_gpus() {
    let folder = tempfile::tempdir().unwrap();
    let Some((file, _)) = compile(
        folder.path(),
        "--offload-arch=gfx1030 --offload-arch=gfx90a:xnack+ --offload-compress",
    ) else {
        return;
    };
    let gpus = topology(&[100300, 100305, 90010, 110500]);
    let paths = [&file, gpus.path()];
    assert_has(
        &stdout("binary {} --topology {}", &paths),
        &[
            "gfx90a:xnack+ 3 kernels in 1 code object of version 5, compressed",
            "20000 0 0+0 64 256 3 of 8 LDS tiled\n",
            "4 of 8 VGPRs hungry(float*)\n",
            "GPU 0 (gfx1030) can run it",
            "GPU 1 (gfx1035) cannot run it: there is no code for gfx1035. Rebuild with --offload-arch=gfx1035. Without a rebuild, HSA_OVERRIDE_GFX_VERSION=10.3.0",
            "GPU 2 (gfx90a) cannot run it: the code is for gfx90a:xnack+. Rebuild with --offload-arch=gfx90a, or run with HSA_XNACK=1.",
            "Rebuild with --offload-arch=gfx1150.\n",
        ],
    );
    for (device, variable, value) in [
        (1, "HSA_OVERRIDE_GFX_VERSION", "10.3.0"),
        (2, "HSA_XNACK", "1"),
    ] {
        let mut check = command(
            &format!("binary {{}} --topology {{}} --check -d {device}"),
            &paths,
        );
        assert_eq!(outcome(&mut check).code, 1);
        assert_eq!(outcome(check.env(variable, value)).code, 0);
    }
    assert_has(
        &stdout("binary {} -s --arch MI210", &paths),
        &["gfx90a can run it"],
    );
    assert_has(
        &stdout("binary {} -s --arch gfx90a:xnack-", &paths),
        &["gfx90a:xnack- cannot run it"],
    );
    let csv = stdout(
        "binary {} --arch gfx90a -k tiled --workgroup-size 64 --format csv",
        &paths,
    );
    assert_eq!(csv.lines().count(), 3);
    assert_has(
        &csv,
        &[
            "\ngfx90a:xnack+,tiled,tiled,",
            ",20000,0,0,0,64,64,0.75,8,LDS\n",
        ],
    );
}

#[test]
fn occupancy_by_registers_is_what_the_compiler_reports() {
    let folder = tempfile::tempdir().unwrap();
    let chips = "gfx906 gfx908 gfx942 gfx1010 gfx1035 gfx1100 gfx1102 gfx1150 gfx1151 gfx1201";
    let builds = chips
        .split(' ')
        .map(str::to_owned)
        .chain(["gfx1100 -mwavefrontsize64".to_owned()]);
    for build in builds {
        let arguments = format!(
            "--cuda-device-only -Rpass-analysis=kernel-resource-usage --offload-arch={build}"
        );
        let Some((file, remarks)) = compile(folder.path(), &arguments) else {
            return;
        };
        let (_, hungry) = remarks.split_once("Name: _Z6hungry").unwrap();
        let (_, figure) = hungry.split_once("Occupancy [waves/SIMD]: ").unwrap();
        let reported: f64 = figure.split(' ').next().unwrap().parse().unwrap();
        let words = "binary {} -k hungry --workgroup-size 32 --arch gfx90a --format json";
        let report: Value = serde_json::from_str(&stdout(words, &[&file])).unwrap();
        assert_eq!(
            report["targets"][0]["kernels"][0]["waves_per_simd"], reported,
            "{build}"
        );
    }
}

#[test]
fn a_file_without_gpu_code_is_an_error_that_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let empty = folder.path().join("empty");
    std::fs::write(&empty, "").unwrap();
    for (file, message) in [
        (Path::new("/bin/sh"), "/bin/sh carries no AMD GPU code"),
        (&empty, "empty: not an ELF file"),
        (folder.path(), "a folder without .hsaco files"),
        (Path::new("absent"), "absent: No such file"),
    ] {
        let outcome = run("binary {}", &[file]);
        assert_eq!(outcome.code, 1);
        assert_has(&outcome.err, &[message]);
    }
}

const BARE: &str = "--cuda-device-only --no-gpu-bundle-output --offload-arch=gfx90a";

#[test]
fn a_listing_has_each_instruction_under_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let Some((file, _)) = compile(folder.path(), &format!("{BARE} -gline-tables-only")) else {
        return;
    };
    let listed = stdout("binary {} --arch gfx90a --listing -k tiled", &[&file]);
    assert_has(
        &listed,
        &[
            "tiled on gfx90a",
            "; kernels.hip:",
            " ds_write",
            " s_endpgm",
        ],
    );
    assert!(!listed.contains("hungry"));
}

#[test]
fn a_kernel_in_tritons_cache_has_the_lds_and_the_waves_of_its_launch() {
    let folder = tempfile::tempdir().unwrap();
    let Some((file, _)) = compile(folder.path(), BARE) else {
        return;
    };
    let entry = folder.path().join("cache/4F2K");
    std::fs::create_dir_all(&entry).unwrap();
    std::fs::rename(file, entry.join("tiled.hsaco")).unwrap();
    std::fs::write(
        entry.join("tiled.json"),
        r#"{"name": "tiled", "shared": 20000, "num_warps": 2}"#,
    )
    .unwrap();
    let csv = stdout(
        "binary {} --arch gfx90a -k tiled --format csv",
        &[&folder.path().join("cache")],
    );
    assert_has(&csv, &[",40000,0,0,0,64,128,0.5,8,LDS\n"]);
}

#[test]
fn a_kpack_archive_is_read_and_a_damaged_one_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let Some((file, _)) = compile(folder.path(), BARE) else {
        return;
    };
    let code = std::fs::read(file).unwrap();
    let index = rmp_serde::to_vec(&serde_json::json!({
        "toc": {"lib/libtiles.so": {"gfx90a": {"ordinal": 0}}},
        "compression_scheme": "none",
        "blobs": [{"offset": 16, "size": code.len()}],
    }));
    let start = [
        b"KPAK",
        &1u32.to_le_bytes()[..],
        &(16 + code.len() as u64).to_le_bytes(),
    ]
    .concat();
    let (whole, path) = (
        [start, code, index.unwrap()].concat(),
        folder.path().join("tiles.kpack"),
    );
    std::fs::write(&path, &whole).unwrap();
    assert_has(
        &stdout("binary {} --arch gfx90a", &[&path]),
        &["LDS tiled\n", "gfx90a can run it"],
    );
    for length in (4..16).chain((whole.len() - 90..whole.len()).step_by(7)) {
        std::fs::write(&path, &whole[..length]).unwrap();
        let outcome = run("binary {} --arch gfx90a", &[&path]);
        assert_eq!(outcome.code, 1);
        assert_has(&outcome.err, &["tiles.kpack"]);
    }
}
