//! Runs the real command.

mod binary;
mod counters;

use std::path::Path;
use std::process::Command;

struct Outcome {
    code: i32,
    out: String,
    err: String,
}

fn command(words: &str, paths: &[&Path]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rocprofv3-avail"));
    let mut paths = paths.iter();
    for word in words.split(' ') {
        command.arg(if word == "{}" {
            paths.next().unwrap().as_os_str()
        } else {
            word.as_ref()
        });
    }
    command
        .env_remove("HSA_XNACK")
        .env_remove("HSA_OVERRIDE_GFX_VERSION");
    command
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome {
        code: output.status.code().unwrap(),
        out,
        err,
    }
}

/// Each `{}` among the words stands for the next path.
fn run(words: &str, paths: &[&Path]) -> Outcome {
    outcome(&mut command(words, paths))
}

/// The output of a command that must succeed without a warning.
fn stdout(words: &str, paths: &[&Path]) -> String {
    let outcome = run(words, paths);
    assert_eq!((outcome.code, outcome.err.as_str()), (0, ""), "{words}");
    outcome.out
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let text = text
        .split(' ')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// A KFD topology of a CPU and a GPU for each `gfx_target_version`.
fn topology(versions: &[u32]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    let gpus = versions
        .iter()
        .map(|version| format!("simd_count 24\ngfx_target_version {version}\ncapability 0\n"));
    for (id, properties) in ["simd_count 0\n".to_owned()]
        .into_iter()
        .chain(gpus)
        .enumerate()
    {
        let node = root.path().join(format!("nodes/{id}"));
        std::fs::create_dir_all(&node).unwrap();
        std::fs::write(node.join("properties"), properties).unwrap();
    }
    root
}
