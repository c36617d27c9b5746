//! `--doctor`: whether this machine can be profiled, what to do if not, and facts for a bug report.

mod counters;
mod probe;

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::{env, process};

use anyhow::{Context, Result, anyhow, ensure};
use rocprof_binary::disassembly::Disassembler;
use rocprof_formats::recording::Manifest;
use rocprof_launcher::{Ending, Plan, Run, Sighting, Tracing, signal_name};
use rocprof_metrics::counting::PowerLevel;
use rocprof_metrics::topology::Node;
use rocprof_protocol::request::Counting;
use rocprof_text::printable;

use self::probe::{Absent, Findings};
use crate::options::Options;

const JOIN_GROUPS: &str = "add yourself to the groups that own it (sudo usermod -aG render,video $USER) and log in again; \
    in a container, pass --device /dev/kfd --device /dev/dri";
/// Those that change what the runtime sees or loads.
const VARIABLES: &str = "ROCM_PATH LD_LIBRARY_PATH LD_PRELOAD ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES \
    HSA_OVERRIDE_GFX_VERSION HSA_TOOLS_LIB ROCP_TOOL_LIBRARIES ROCPROF_TMPDIR";

enum Verdict {
    Fine,
    /// Tracing works, and something else will not. With the remedy.
    Limited(String),
    Broken(String),
}

struct Check(&'static str, String, Verdict);

pub fn run(options: &Options) -> Result<()> {
    let nodes = rocprof_metrics::topology::read(Path::new(rocprof_metrics::topology::SYSTEM_ROOT));
    let gpus: Vec<_> = nodes
        .iter()
        .flatten()
        .filter(|node| node.is_gpu())
        .collect();
    let mut checks = system();
    checks.push(driver(nodes.as_ref().err(), gpus.len()));
    checks.push(access("/dev/kfd"));
    checks.extend(gpus.iter().flat_map(|node| gpu(node)));
    checks.extend(storage());
    checks.extend(runtime(options).unwrap_or_else(|error| {
        let remedy =
            "see whether a HIP program runs without the profiler; if so, please report this";
        vec![Check(
            "runtime",
            format!("{error:#}"),
            Verdict::Broken(remedy.to_owned()),
        )]
    }));

    let mut out = io::stdout().lock();
    for Check(subject, finding, verdict) in &checks {
        let (mark, remedy) = match verdict {
            Verdict::Fine => ("ok", None),
            Verdict::Limited(remedy) => ("warn", Some(remedy)),
            Verdict::Broken(remedy) => ("FAIL", Some(remedy)),
        };
        writeln!(out, "{mark:<5} {subject:<16} {}", printable(finding))?;
        remedy
            .iter()
            .try_for_each(|remedy| writeln!(out, "{:22} remedy: {}", "", printable(remedy)))?;
    }
    let broken = checks
        .iter()
        .filter(|check| matches!(check.2, Verdict::Broken(_)))
        .count();
    ensure!(
        broken == 0,
        "{broken} of {} checks failed; include all of the above in a bug report",
        checks.len()
    );
    Ok(writeln!(
        out,
        "Tracing works here. Include all of the above in a bug report."
    )?)
}

/// Runs in the traced child, and leaves its findings in the file that `--output-file` names.
pub fn probe(options: &Options) -> Result<()> {
    let findings = probe::look(options.rocm_root.as_deref());
    let path = options
        .output_file
        .as_ref()
        .context("no file for the findings")?;
    Ok(fs::write(path, serde_json::to_vec(&findings)?)?)
}

fn line_of(path: &str) -> Option<String> {
    fs::read_to_string(path)
        .ok()
        .map(|text| text.trim().to_owned())
}

fn system() -> Vec<Check> {
    let release = line_of("/etc/os-release").unwrap_or_default();
    let name = release
        .lines()
        .find_map(|line| line.strip_prefix("PRETTY_NAME="))
        .unwrap_or("Linux");
    let kernel = line_of("/proc/sys/kernel/osrelease").unwrap_or_default();
    let set = VARIABLES
        .split(' ')
        .filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?)));
    let facts = [
        (
            "rocprofv3",
            format!("rocprof-rs {}", env!("CARGO_PKG_VERSION")),
        ),
        (
            "system",
            format!("{}, kernel {kernel}", name.trim_matches('"')),
        ),
    ];
    let facts = facts
        .into_iter()
        .chain(set.map(|variable| ("environment", variable)));
    facts
        .map(|(subject, fact)| Check(subject, fact, Verdict::Fine))
        .collect()
}

fn driver(error: Option<&rocprof_metrics::topology::Error>, gpus: usize) -> Check {
    let version =
        line_of("/sys/module/amdgpu/version").unwrap_or_else(|| "of this kernel".to_owned());
    let (finding, remedy) = match error {
        Some(error) => (
            error.to_string(),
            "load the amdgpu driver (sudo modprobe amdgpu), and see dmesg if that fails",
        ),
        None if gpus == 0 => (
            "amdgpu lists no GPU".to_owned(),
            "see dmesg for why; on a cluster, ask the scheduler for a GPU",
        ),
        None => return Check("driver", format!("amdgpu {version}"), Verdict::Fine),
    };
    Check("driver", finding, Verdict::Broken(remedy.to_owned()))
}

fn access(device: &str) -> Check {
    match OpenOptions::new().read(true).write(true).open(device) {
        Ok(_) => Check(
            "permissions",
            format!("{device} can be opened"),
            Verdict::Fine,
        ),
        Err(cause) => {
            let missing =
                "load the amdgpu driver; in a container, pass --device /dev/kfd --device /dev/dri";
            let remedy = if cause.kind() == io::ErrorKind::NotFound {
                missing
            } else {
                JOIN_GROUPS
            };
            Check(
                "permissions",
                format!("{device}: {cause}"),
                Verdict::Broken(remedy.to_owned()),
            )
        }
    }
}

fn gpu(node: &Node) -> [Check; 4] {
    let number = |name| node.property(name).unwrap_or(0);
    let (target, minor) = (
        node.gfx_target().unwrap_or_default(),
        number("drm_render_minor"),
    );
    let facts = format!(
        "node {}: {target}, device {:#06x}, firmware {}",
        node.id,
        number("device_id"),
        number("fw_version")
    );
    let sampling = match node.sampling_offers() {
        Ok(offers) => Vec::from_iter(offers.iter().map(ToString::to_string)).join("; "),
        Err(cause) => format!("not offered: {cause}"),
    };
    let level = PowerLevel::of(node)
        .level
        .unwrap_or_else(|| "unknown".to_owned());
    [
        Check("GPU", facts, Verdict::Fine),
        access(&format!("/dev/dri/renderD{minor}")),
        Check(
            "power level",
            format!("node {}: {level}", node.id),
            Verdict::Fine,
        ),
        Check(
            "PC sampling",
            format!("node {}: {sampling}", node.id),
            Verdict::Fine,
        ),
    ]
}

fn storage() -> [Check; 2] {
    let check = |subject, found: Result<std::path::PathBuf>, remedy: &str| match found {
        Ok(path) => Check(subject, path.display().to_string(), Verdict::Fine),
        Err(error) => Check(
            subject,
            format!("{error:#}"),
            Verdict::Broken(remedy.to_owned()),
        ),
    };
    [
        check(
            "tracing library",
            rocprof_launcher::unpack_library(),
            "set XDG_CACHE_HOME to a folder of your own",
        ),
        check(
            "live files",
            rocprof_launcher::live_parent(&mut |_| {}),
            "set ROCPROF_TMPDIR to a local folder",
        ),
    ]
}

fn runtime(options: &Options) -> Result<Vec<Check>> {
    let (findings, route) = run_probe(options, None, hook_route)?;
    let is_started = matches!(findings.hsa, Ok((_, 0)));
    let mut checks = libraries(findings);
    checks.push(
        match Disassembler::find(
            options
                .rocm_root
                .as_ref()
                .map(|root| root.join("lib"))
                .as_deref(),
        ) {
            Ok(disassembler) => Check("disassembler", disassembler.path, Verdict::Fine),
            Err(cause) => Check(
                "disassembler",
                cause.to_string(),
                Verdict::Limited(
                    "only listings of kernels need this; a program's own copy is found as it runs"
                        .to_owned(),
                ),
            ),
        },
    );
    checks.extend(is_started.then_some(route));
    checks.extend(counters::checks(options, is_started));
    Ok(checks)
}

/// Traces a child that starts the runtime, which tries the very route that a real run takes.
/// `inspect` sees the run before its recording is discarded.
fn run_probe<T>(
    options: &Options,
    counting: Option<Counting>,
    inspect: impl FnOnce(&Run) -> T,
) -> Result<(Findings, T)> {
    let folder = tempfile::Builder::new()
        .prefix(&format!("rocprofv3-doctor-{}-", process::id()))
        .tempdir()?;
    let file = folder.path().join("findings.json");
    let mut command: Vec<OsString> = vec![
        env::current_exe()?.into(),
        "--doctor-probe".into(),
        "-o".into(),
        file.clone().into(),
    ];
    command.extend(
        options
            .rocm_root
            .iter()
            .flat_map(|root| ["--rocm-root".into(), root.into()]),
    );
    let plan = Plan {
        command,
        tracing: Tracing::KERNELS,
        counting,
        output_folder: folder.path().to_owned(),
        ..Plan::default()
    };
    let run = rocprof_launcher::run(&plan, &mut |_| {})?;
    let inspected = inspect(&run);
    rocprof_launcher::discard(
        &run.recording,
        &Manifest::read(&run.recording).map_err(|cause| anyhow!(cause))?,
        false,
    );
    let findings = fs::read(file).map_err(|_| match run.ending {
        Ending::Exit(status) => anyhow!("a program that starts it exits with status {status}"),
        Ending::Signal(signal) | Ending::LeftRunning(signal) => {
            anyhow!("a program that starts it dies of {}", signal_name(signal))
        }
    })?;
    Ok((serde_json::from_slice(&findings)?, inspected))
}

fn libraries(findings: Findings) -> Vec<Check> {
    let find = "install ROCm, or name its folder with --rocm-root; a program that brings its own is traced all the same";
    let absent = |subject, why| Check(subject, why, Verdict::Limited(find.to_owned()));
    vec![
        match findings.hsa {
            Ok((file, 0)) => Check("HSA runtime", file, Verdict::Fine),
            Ok((file, status)) => {
                let remedy = "mend the failures above; if there are none, check that this ROCm supports the GPU";
                Check(
                    "HSA runtime",
                    format!("{file}: hsa_init failed with {status:#x}"),
                    Verdict::Broken(remedy.to_owned()),
                )
            }
            Err(Absent(why)) => absent("HSA runtime", why),
        },
        match findings.hip {
            Ok((file, 0)) => Check("HIP runtime", file, Verdict::Fine),
            Ok((file, version)) => {
                let (major, minor) = (version / 10_000_000, version / 100_000 % 100);
                Check(
                    "HIP runtime",
                    format!("{major}.{minor}, {file}"),
                    Verdict::Fine,
                )
            }
            Err(Absent(why)) => absent("HIP runtime", why),
        },
    ]
}

fn hook_route(run: &Run) -> Check {
    let (finding, remedy) = if run.saw(Sighting::RuntimeHooked) {
        return Check(
            "hook route",
            "the runtime loads the tracing library, and its tables are known".to_owned(),
            Verdict::Fine,
        );
    } else if run.saw(Sighting::RuntimeRefused) {
        (
            "the runtime's tables have an unknown layout",
            "update this profiler, or report the runtime's version",
        )
    } else {
        (
            "the runtime did not load the tracing library",
            "check that nothing removes LD_PRELOAD or HSA_TOOLS_LIB, then report this",
        )
    };
    Check(
        "hook route",
        finding.to_owned(),
        Verdict::Broken(remedy.to_owned()),
    )
}
