//! Compiles the programs in `fixtures/` for a ROCm release.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::stdout_of;
use crate::{Machine, Rocm, cache};

/// How a fixture is built.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Host and device code for every GPU that the release knows, linked with HIP.
    Hip,
    /// Device code for gfx90a alone.
    CodeObject,
    /// Host code linked with HSA.
    Hsa,
    /// Host code with loops that LLVM's OpenMP runtime offloads to gfx90a.
    OpenMp,
    /// Host code that links no runtime.
    Host,
    /// Used as it is.
    Script,
}

const LIBRARY: [&str; 2] = ["-shared", "-fPIC"];

/// Name, source, kind and further options.
const FIXTURES: &[(&str, &str, Kind, &[&str])] = &[
    ("sample", "hip/sample.hip", Kind::Hip, &[]),
    (
        "libamdhip64.so",
        "hip/timed_runtime.cpp",
        Kind::Host,
        &LIBRARY,
    ),
    ("tutorial", "hip/tutorial.hip", Kind::Hip, &[]),
    ("fork_join", "hip/fork_join.hip", Kind::Hip, &[]),
    ("pairs", "hip/pairs.hip", Kind::Hip, &["-gline-tables-only"]),
    ("job", "hip/job.hip", Kind::Hip, &[]),
    ("vcopy", "hip/vcopy.hip", Kind::Hip, &[]),
    ("steps", "hip/steps.hip", Kind::Hip, &[]),
    (
        "counters",
        "hip/counters.hip",
        Kind::Hip,
        &["-lhsa-runtime64"],
    ),
    ("host_time", "hip/host_time.hip", Kind::Hip, &[]),
    ("textbook", "hip/textbook.hip", Kind::Hip, &[]),
    ("plugin.so", "hip/plugin.hip", Kind::Hip, &LIBRARY),
    (
        "own-profiler.so",
        "hip/plugin.hip",
        Kind::Hip,
        &["-shared", "-fPIC", "-DOWN_PROFILER"],
    ),
    (
        "module-a.co",
        "hip/module.hip",
        Kind::CodeObject,
        &["-DNAME=module_a"],
    ),
    (
        "module-b.co",
        "hip/module.hip",
        Kind::CodeObject,
        &["-DNAME=module_b"],
    ),
    (
        "module-large.co",
        "hip/module.hip",
        Kind::CodeObject,
        &["-DNAME=module_a", "-DLARGE"],
    ),
    ("packets", "hsa/packets.cpp", Kind::Hsa, &[]),
    (
        "newer-runtime.so",
        "hsa/newer_runtime.cpp",
        Kind::Host,
        &LIBRARY,
    ),
    (
        "opencl",
        "clients/opencl.cpp",
        Kind::Host,
        &["-Wl,--no-as-needed", "-l:libOpenCL.so.1"],
    ),
    ("openmp", "clients/openmp.cpp", Kind::OpenMp, &[]),
    ("launch.py", "python/launch.py", Kind::Script, &[]),
    ("loop.py", "sampling/loop.py", Kind::Script, &[]),
    ("train.py", "python/train.py", Kind::Script, &[]),
];

/// The path of the fixture `name`, which is built if its sources have changed.
pub fn fixture(rocm: Rocm, name: &str) -> Result<PathBuf> {
    let found = FIXTURES.iter().find(|fixture| fixture.0 == name);
    let &(_, source, kind, options) = found.with_context(|| {
        let names: Vec<_> = FIXTURES.iter().map(|fixture| fixture.0).collect();
        format!("there is no fixture {name}, only {}", names.join(", "))
    })?;
    fixture_from(rocm, name, source, kind, options)
}

/// The same for a fixture that is listed elsewhere. `source` is relative to `fixtures/`.
pub fn fixture_from(
    rocm: Rocm,
    name: &str,
    source: &str,
    kind: Kind,
    options: &[&str],
) -> Result<PathBuf> {
    let root = rocprof_test_data::checkout().join("fixtures");
    if kind == Kind::Script {
        return Ok(root.join(source));
    }
    ensure!(
        rocm.is_installed(),
        "ROCm {rocm} is not installed: run ./run setup"
    );
    // Paths are relative, so that checkouts with equal sources share what is built.
    let mut words = compiler(rocm, kind)?;
    words.extend(options.iter().chain([&source]).map(OsString::from));
    words.extend(libraries(rocm, kind));
    let inputs = (&words, sources(&root.join(source))?);
    let folder = cache::entry(&format!("{name}-{rocm}"), inputs, |folder| {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg("-o").arg(folder.join(name));
        // The compiler of ROCm 7 needs the libraries that were unpacked with it.
        let libraries = rocm.libraries().filter(|_| rocm == Rocm::V7_2);
        command.envs(libraries.map(|folder| ("LD_LIBRARY_PATH", folder)));
        stdout_of(command.current_dir(&root).env("HIP_PLATFORM", "amd")).map(drop)
    })?;
    Ok(folder.join(name))
}

/// The text of `source` and of the headers beside it.
fn sources(source: &Path) -> Result<Vec<Vec<u8>>> {
    let mut paths = vec![source.to_owned()];
    for entry in fs::read_dir(source.parent().unwrap_or(source))? {
        paths.extend(Some(entry?.path()).filter(|path| path.extension() == Some("h".as_ref())));
    }
    paths.sort();
    let read = |path: &PathBuf| fs::read(path).with_context(|| path.display().to_string());
    paths.iter().map(read).collect()
}

fn compiler(rocm: Rocm, kind: Kind) -> Result<Vec<OsString>> {
    let split = |text: &str| text.split(' ').map(OsString::from).collect::<Vec<_>>();
    let option = |name: &str, path: PathBuf| OsString::from(format!("{name}{}", path.display()));
    let mut words = match (kind, rocm.folder()) {
        (Kind::Hsa, Some(folder)) if rocm == Rocm::V7_2 => {
            vec!["c++".into(), option("-isystem", folder.join("usr/include"))]
        }
        (Kind::Hsa | Kind::Host, _) => split("c++"),
        (Kind::OpenMp, _) => split(
            "clang++-19 -fopenmp --offload-arch=gfx90a -Wl,-rpath,/usr/lib/llvm-19/lib \
             --rocm-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode",
        ),
        (_, None) => split("/usr/bin/hipcc"),
        (_, Some(folder)) if rocm == Rocm::V7_2 => vec![
            folder.join("bin/clang++").into(),
            "-xhip".into(),
            option("--rocm-path=", folder.join("usr")),
            option("--rocm-device-lib-path=", folder.join("bitcode")),
            option("-isystem", folder.join("usr/include")),
        ],
        // conda-forge has no HIP headers. What the fixtures use of Debian's is the same in 6.x.
        (_, Some(folder)) => {
            let mut words = split("clang++-19 -x hip --rocm-path=/usr -include hip/hip5_headers.h");
            let bitcode = folder.join("device-libs/lib/amdgcn/bitcode");
            words.push(option("--rocm-device-lib-path=", bitcode));
            words
        }
    };
    words.extend(split(
        "-std=c++17 -O2 -Wall -Wextra -Werror -Wno-unused-command-line-argument",
    ));
    match kind {
        Kind::Hip => {
            let option = |gpu| format!("--offload-arch={gpu}").into();
            words.extend(Machine::models(rocm)?.iter().map(option));
        }
        Kind::CodeObject => {
            words.extend(split(
                "--offload-arch=gfx90a --cuda-device-only --no-gpu-bundle-output -c",
            ));
        }
        Kind::Hsa | Kind::OpenMp | Kind::Host | Kind::Script => {}
    }
    Ok(words)
}

fn libraries(rocm: Rocm, kind: Kind) -> Vec<OsString> {
    let library = match kind {
        Kind::Hip => "-lamdhip64",
        Kind::Hsa => "-lhsa-runtime64",
        Kind::CodeObject | Kind::OpenMp | Kind::Host | Kind::Script => return Vec::new(),
    };
    let mut words = Vec::new();
    if let Some(folder) = rocm.libraries() {
        // These libraries need a newer libstdc++ than the one that the linker sees.
        words.push("-Wl,--allow-shlib-undefined".into());
        words.extend(
            ["-L", "-Wl,-rpath,"].map(|option| format!("{option}{}", folder.display()).into()),
        );
    }
    if rocm == Rocm::V7_2 {
        // The libraries have no run path of their own, so they need that of the program.
        words.push("-Wl,--disable-new-dtags".into());
    }
    words.extend([library, "-pthread", "-ldl"].map(OsString::from));
    words
}
