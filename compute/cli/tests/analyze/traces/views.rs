//! The printed report.

use rocprof_formats::Format;

use super::program::{COLLECTIVE, Program, save};
use crate::support::{analyze, assert_has, command, outcome};

#[test]
fn it_fits_the_terminal_and_names_stay_text() {
    let long =
        "void ns::a_kernel_with_a_name_that_goes_on_and_on_and_on_and_on_for_ever<float>(float*)";
    let rank = |rank| {
        Program::of_rank(rank).repeat(30, |it| {
            it.range("step\x1b]0;title\x07", |it| {
                it.copy("hipMemcpy", 1 << 20, 90, true)
                    .kernel(long, 100 + 90 * u64::from(rank));
                it.kernel("wipe\x1b[2J", 5)
                    .kernel(COLLECTIVE, 50)
                    .synchronise()
                    .think(1500)
            })
        })
    };
    let folder = save(&[rank(0), rank(1)], Format::Json);
    for (width, extra) in [
        (80, "--ascii"),
        (80, "--all"),
        (120, "--all"),
        (200, "--ascii"),
    ] {
        let mut command = command();
        command
            .arg(folder.path())
            .arg(extra)
            .env("COLUMNS", width.to_string());
        let text = outcome(&mut command).stdout;
        assert!(
            text.lines().all(|line| line.chars().count() <= width),
            "{width}:\n{text}"
        );
        assert!(!text.contains(['\x1b', '\x07']));
        assert!(text.is_ascii() || extra != "--ascii", "{text}");
        assert_has(&text, "wipe\\x1b[2J");
        assert_has(&text, "straggler");
    }
}

#[test]
fn kernels_of_one_name_are_told_apart_and_the_runtimes_are_labelled() {
    let mut program = Program::new();
    program.kernel("void at::each<4, at::Add<float>>(int)", 30);
    program.kernel("void at::each<4, at::Gelu<float>>(int)", 20);
    program.kernel("__amd_rocclr_fillBufferAligned", 10);
    let text = analyze(program.save(), &[]).stdout;
    assert_has(&text, "0 each [Add] 1 30.0 us");
    assert_has(&text, "1 each [Gelu] 1 20.0 us");
    assert_has(&text, "__amd_rocclr_fillBufferAligned (runtime) 1");
    assert_has(&text, "3 dispatches of 3 kernels");
}

#[test]
fn times_come_in_the_unit_asked_for() {
    let folder = Program::new().repeat(2, |it| it.kernel("k", 1500)).save();
    assert_has(
        &analyze(&folder, &["-t", "us", "--decimal", "0", "--list-stats"]).stdout,
        "0 k 2 3,000 us",
    );
}
