//! Seeded random keys, clicks and sizes: nothing may panic, leave the screen, or act on the terminal.

use std::time::Instant;

use fastrand::Rng;
use rocprof_events::Span;
use rocprof_tui::{Input, Key, Mouse, Settings};

use super::{HOSTILE, Runs, User, training};
use crate::fixture::{Dispatch, counter_collection, folder, workload};
use crate::traces::program::Program;

/// All but those that quit or write a file.
const LETTERS: &str = "1234567891234567890hjklgGHL+++--fvVwnN{}[]<>drpbBFeisStmz/? é日";
const KEYS: [Key; 14] = [
    Key::Up,
    Key::Down,
    Key::Down,
    Key::Left,
    Key::Right,
    Key::Right,
    Key::PageUp,
    Key::PageDown,
    Key::Enter,
    Key::Enter,
    Key::Escape,
    Key::Backspace,
    Key::Tab,
    Key::BackTab,
];
const MOUSE: [Mouse; 5] = [
    Mouse::Press,
    Mouse::Drag,
    Mouse::Release,
    Mouse::WheelUp,
    Mouse::WheelDown,
];

/// `ROCPROF_TEST_KEYS` makes the walks longer.
fn walk(settings: Settings, seed: u64) {
    let steps = std::env::var("ROCPROF_TEST_KEYS").map_or(400, |it| it.parse().unwrap());
    let (mut random, is_ascii) = (Rng::with_seed(seed), settings.is_ascii);
    let (mut user, letters) = (
        User::new(settings).loaded(),
        Vec::from_iter(LETTERS.chars()),
    );
    for step in 0..steps {
        if random.u8(..12) == 0 {
            let odd = [
                (random.u16(40..140), random.u16(12..40)),
                (random.u16(..45), random.u16(..14)),
            ];
            user.size = random
                .choice([
                    (80, 24),
                    (40, 12),
                    (132, 32),
                    (160, 48),
                    odd[0],
                    odd[0],
                    odd[1],
                ])
                .unwrap();
        }
        let (width, height) = user.size;
        // Now and then an answer has not come yet.
        user.session
            .wait_until((random.u8(..4) == 0).then(Instant::now));
        user.session.handle(match random.u8(..10) {
            0 => Input::Mouse(
                random.choice(MOUSE).unwrap(),
                random.u16(..=width),
                random.u16(..=height),
            ),
            1..5 => Input::Key(random.choice(KEYS).unwrap()),
            _ => Input::Key(Key::Char(*random.choice(&letters).unwrap())),
        });
        let screen = user.screen();
        let is_active = |c: char| c != '\n' && (c.is_control() || c == '\u{202e}');
        let is_sound = !screen.contains(is_active)
            && !screen.contains("NaN")
            && (!is_ascii || screen.is_ascii());
        assert!(is_sound, "step {step} of seed {seed}:\n{screen}");
        assert!(user.session.take_ending().is_none());
    }
}

#[test]
fn on_traces() {
    let runs = Runs::usual();
    walk(runs.settings(&["trace", "faster"]), 1);
}

#[test]
fn on_stacks() {
    let runs = Runs::usual();
    walk(runs.settings(&["trace", "sampled"]), 6);
}

#[test]
fn on_counters() {
    let runs = Runs::usual();
    walk(runs.settings(&["counters", "tuned"]), 2);
}

#[test]
fn on_a_trace_against_counters_in_ascii() {
    let runs = Runs::usual();
    walk(
        Settings {
            is_ascii: true,
            ..runs.settings(&["counters", "trace"])
        },
        3,
    );
}

#[test]
fn on_hostile_names_and_impossible_times() {
    let mut program = training(400);
    program.gpu = 2;
    program.range(HOSTILE, |it| {
        it.kernel(HOSTILE, 0)
            .kernel(&HOSTILE.repeat(300), 10)
            .kernel("", 5)
    });
    let spans = [
        Span::default(),
        Span {
            start_ns: 5_000_100_000,
            end_ns: 1,
        },
        Span {
            start_ns: 5_000_200_000,
            end_ns: u64::MAX,
        },
    ];
    for (dispatch, span) in program.dispatches().zip(spans) {
        dispatch.span = span;
    }
    let counts = counter_collection(
        7,
        &[
            (1, "relu(float*)", &[("SQ_WAVES", 0.0)]),
            (2, "other", &[("SQ_WAVES", 1e300)]),
        ],
    );
    let runs = Runs::new()
        .with(HOSTILE, program.save())
        .with(HOSTILE, folder(&[("7_counter_collection.csv", &counts)]));
    walk(runs.settings(&[HOSTILE]), 4);
}

#[test]
fn on_runs_with_next_to_nothing() {
    let timeless = Dispatch::new("k").with(&[("End_Timestamp", 0.0)]);
    let runs = Runs::new()
        .with(
            "calls",
            Program::new().repeat(1, |it| it.call("hipInit", 0)).save(),
        )
        .with("timeless", workload("gfx942", &[timeless]));
    walk(runs.settings(&["calls", "timeless"]), 5);
}

#[test]
fn on_real_recordings() {
    let Some(traces) = rocprof_test_data::data("traces") else {
        return;
    };
    let pairs = [
        ["v3-7x-llama-decode", "v3-63-taylor"],
        ["legacy-laplacian", "rocpd-71-ck-gemm"],
        ["v3-72-rdna4-pc-sampling", "compute-62-omp-fortran"],
    ];
    for (seed, pair) in (7..).zip(pairs) {
        let runs = pair.map(|it| (traces.join(it), Default::default())).into();
        walk(
            Settings {
                runs,
                ..Settings::default()
            },
            seed,
        );
    }
}
