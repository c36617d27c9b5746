//! Runs the Python tests beside this file on the module as it is built now.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use rocprof_formats::Format;
use rocprof_test_harness::{Rig, Rocm, library, product, synthetic};

fn pytest(file: &str, prepare: impl FnOnce(&Rig)) {
    let (Some(rocm), Some(data)) = (Rocm::first_choice(), rocprof_test_data::data("")) else {
        return;
    };
    if !synthetic::python().exists() {
        return rocprof_test_data::skip("polars and Jupyter (run ./run setup)");
    }
    let (rig, here) = (
        Rig::new(rocm, &["gfx90a"]),
        Path::new(env!("CARGO_MANIFEST_DIR")),
    );
    let package = rig.folder().join("site/rocprof");
    fs::create_dir_all(&package).unwrap();
    for entry in fs::read_dir(here.join("rocprof"))
        .unwrap()
        .map(Result::unwrap)
    {
        symlink(entry.path(), package.join(entry.file_name())).unwrap();
    }
    symlink(library("_rocprof"), package.join("_rocprof.abi3.so")).unwrap();
    prepare(&rig);
    let mut command = rig.command(synthetic::python());
    command
        .args([
            "-B",
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
        ])
        .arg(here.join("tests").join(file));
    command
        .env("PYTHONPATH", rig.folder().join("site"))
        .env("DATA", data);
    command
        .env("ROCPROFV3", product("rocprofv3"))
        .env("ANALYZER", product("rocprof-compute"));
    let run = rig.run(command.env("PLUGIN", rig.fixture("plugin.so")));
    assert!(run.status.success(), "{}", run.stdout);
}

#[test]
fn runs_give_what_the_command_gives() {
    pytest("test_run.py", |_| ());
}

#[test]
fn programs_are_marked_and_long_work_can_be_stopped() {
    pytest("test_running.py", |rig| {
        synthetic::write(Format::Csv, &rig.folder().join("long"), 0, 200_000, true).unwrap();
    });
}

#[test]
fn the_notebook_goes_from_a_trace_to_its_fix() {
    pytest("test_notebook.py", |_| ());
}
