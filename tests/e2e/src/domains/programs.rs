//! The programs of `fixtures/domains`, and the libraries that they are built against.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rocprof_test_harness::{Kind, Rocm, cache_root, fixture, fixture_from, product};

/// Where `rocprofv3 --install-roctx` has put our header and library.
static OWN_ROCTX: LazyLock<String> = LazyLock::new(|| {
    let rocprofv3 = product("rocprofv3");
    let prefix = rocprofv3.with_file_name("test-roctx");
    let run = Command::new(rocprofv3)
        .arg("--install-roctx")
        .arg(&prefix)
        .output()
        .unwrap();
    assert!(run.status.success(), "{run:?}");
    prefix.display().to_string()
});

/// The libraries that were unpacked from Debian 13.
pub fn trixie_libraries() -> PathBuf {
    cache_root().join("trixie/usr/lib/x86_64-linux-gnu")
}

/// Whether those are there. If not, the running test is reported as skipped.
pub fn has_trixie() -> bool {
    exists_or_skip(&cache_root().join("trixie/ready"), "ROCTx and RCCL")
}

pub fn has_kokkos() -> bool {
    exists_or_skip(Path::new("/usr/include/trilinos/Kokkos_Core.hpp"), "Kokkos")
}

fn exists_or_skip(path: &Path, what: &str) -> bool {
    if !path.exists() {
        rocprof_test_data::skip(&format!("{what} (run ./run setup)"));
    }
    path.exists()
}

/// Builds a program if need be. A name that is not of this folder is one of the harness's.
pub fn path(rocm: Rocm, name: &str) -> String {
    let (source, kind, options) = match name {
        "libroctx.so" => return format!("{}/lib/libroctx.so", *OWN_ROCTX),
        "work" => ("work.hip", Kind::Hip, String::new()),
        "runtime" => ("runtime.cpp", Kind::Hsa, String::new()),
        "workers.py" => ("workers.py", Kind::Script, String::new()),
        "cost" => ("cost.cpp", Kind::Host, String::new()),
        "callee.so" => ("callee.cpp", Kind::Host, "-shared -fPIC".to_owned()),
        "future.so" => ("future.cpp", Kind::Host, "-shared -fPIC".to_owned()),
        "newer-calls" => ("newer_calls.cpp", Kind::Hsa, String::new()),
        "markers" => ("markers.cpp", Kind::Host, own_roctx()),
        "markers-amd" => ("markers.cpp", Kind::Host, amd_roctx()),
        "hazards" => (
            "hazards.cpp",
            Kind::Host,
            own_roctx() + " " + &path(rocm, "callee.so"),
        ),
        "constructor.so" => ("plugin.cpp", Kind::Host, own_roctx() + " -shared -fPIC"),
        "media.so" => (
            "media.cpp",
            Kind::Host,
            "-shared -fPIC -DLIBRARY".to_owned(),
        ),
        "media" => ("media.cpp", Kind::Host, path(rocm, "media.so")),
        "kokkos" => ("kokkos.cpp", Kind::Host, KOKKOS.to_owned()),
        "rccl" => ("rccl.cpp", Kind::Host, rccl()),
        _ => return fixture(rocm, name).unwrap().display().to_string(),
    };
    // The options come before the source, where the linker would drop a library as unused.
    let options: Vec<_> = ["-Wl,--no-as-needed"]
        .into_iter()
        .chain(options.split_whitespace())
        .collect();
    let built = fixture_from(rocm, name, &format!("domains/{source}"), kind, &options);
    built.unwrap().display().to_string()
}

const KOKKOS: &str = "-O0 -isystem /usr/include/trilinos -ltrilinos_kokkoscore";

fn own_roctx() -> String {
    format!(
        "-I{0}/include -L{0}/lib -Wl,-rpath,{0}/lib -lroctx",
        *OWN_ROCTX
    )
}

/// Debian 13's C library lies beside it, so the program is not told to search that folder.
fn amd_roctx() -> String {
    let headers = cache_root().join("trixie/usr/include/roctracer");
    let library = trixie_libraries().join("libroctx64.so");
    format!("-isystem {} {}", headers.display(), library.display())
}

fn rccl() -> String {
    format!(
        "-D__HIP_PLATFORM_AMD__ -idirafter {} {} -lamdhip64 -Wl,--allow-shlib-undefined",
        cache_root().join("trixie/usr/include").display(),
        trixie_libraries().join("librccl.so").display()
    )
}
