//! `analyze --tui`: most of it without a terminal, and the rest in tmux.

mod counters;
mod files;
mod flame;
mod random;
mod snapshots;
mod source;
mod terminal;
mod traces;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rocprof_analysis::traces::Selection;
use rocprof_tui::{Input, Key, Session, Settings};
use tempfile::TempDir;

use crate::fixture::{Dispatch, two_kernels, workload};
use crate::support::assert_has;
use crate::traces::program::Program;

/// Would clear the screen, set the title and turn the text around.
const HOSTILE: &str = "=evil\x1b[2J\x1b]0;owned\x07\u{9b}31m\u{202e}<b>&日本";

/// A folder of runs with names that do not change.
struct Runs(TempDir);

impl Runs {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Adds to a run of that name, if there is one.
    fn with(self, name: &str, files: TempDir) -> Self {
        fs::create_dir_all(self.path(name)).unwrap();
        for file in crate::support::entries(files.path()) {
            fs::copy(&file, self.path(name).join(file.file_name().unwrap())).unwrap();
        }
        self
    }

    /// `trace`, `faster` and `sampled` are traces, and `counters` and `tuned` workloads.
    fn usual() -> Self {
        let mut tuned = two_kernels();
        tuned[2] = tuned[0].clone().with(&[("Arch_VGPR", 64.0)]);
        Self::new()
            .with("trace", training(400).save())
            .with("sampled", flame::sampled())
            .with("faster", training(200).save())
            .with(
                "counters",
                workload("gfx90a", &with_channels(two_kernels())),
            )
            .with("tuned", workload("gfx90a", &with_channels(tuned)))
    }

    fn settings(&self, names: &[&str]) -> Settings {
        Settings {
            runs: names
                .iter()
                .map(|it| (self.path(it), Selection::default()))
                .collect(),
            folder: self.0.path().to_owned(),
            ..Settings::default()
        }
    }

    fn open(&self, names: &[&str]) -> User {
        User::new(self.settings(names))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

/// Four steps of a copy and three kernels, then 5 ms on the host, then one long `evaluate`.
fn training(gemm_us: u64) -> Program {
    let mut program = Program::new().repeat(4, |it| {
        it.range("step", |it| {
            it.on(1).copy("hipMemcpy", 1 << 20, 100, true);
            it.kernel("void blas::gemm<float, 4>(float*, int)", gemm_us);
            it.kernel("relu(float*)", 50);
            it.on(2).kernel("reduce(float*)", 120).synchronise()
        })
    });
    program
        .think(5000)
        .on(1)
        .kernel("evaluate()", 900)
        .synchronise();
    program
}

/// Channel 5 gets four times the requests of the others, and channel 9 none.
fn with_channels(mut dispatches: Vec<Dispatch>) -> Vec<Dispatch> {
    for dispatch in &mut dispatches {
        for channel in 0..32 {
            let requests = [(5, 400.0), (9, 0.0)]
                .into_iter()
                .find(|it| it.0 == channel);
            dispatch.cells.insert(
                format!("TCC_REQ[{channel}]"),
                requests.map_or(100.0, |it| it.1),
            );
        }
    }
    dispatches
}

/// Types at a session that waits for every analysis, and looks at its screen after each key.
struct User {
    session: Session,
    size: (u16, u16),
}

impl User {
    fn new(settings: Settings) -> Self {
        Self {
            session: Session::new(settings, Arc::new(|| ())),
            size: (80, 24),
        }
    }

    fn of(path: &Path) -> Self {
        Self::new(Settings {
            runs: vec![(path.to_owned(), Selection::default())],
            ..Settings::default()
        })
    }

    /// After which its files may go.
    fn loaded(mut self) -> Self {
        self.screen();
        self
    }

    fn sized(self, width: u16, height: u16) -> Self {
        Self {
            size: (width, height),
            ..self
        }
    }

    fn screen(&mut self) -> String {
        self.session.text(self.size.0, self.size.1)
    }

    fn input(&mut self, input: Input) -> &mut Self {
        self.screen();
        self.session.handle(input);
        self
    }

    /// Words are the names of keys, or else are typed letter by letter.
    fn press(&mut self, keys: &str) -> &mut Self {
        for word in keys.split_whitespace() {
            let keys = match word {
                "Up" => vec![Key::Up],
                "Down" => vec![Key::Down],
                "Left" => vec![Key::Left],
                "Right" => vec![Key::Right],
                "Enter" => vec![Key::Enter],
                "Esc" => vec![Key::Escape],
                "Tab" => vec![Key::Tab],
                "Back" => vec![Key::Backspace],
                "Space" => vec![Key::Char(' ')],
                "Clear" => vec![Key::Control('u')],
                _ => word.chars().map(Key::Char).collect(),
            };
            for key in keys {
                self.input(Input::Key(key));
            }
        }
        self
    }

    #[track_caller]
    fn sees(&mut self, words: &str) -> &mut Self {
        assert_has(&self.screen(), words);
        self
    }

    #[track_caller]
    fn misses(&mut self, words: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(words), "{words:?} is in:\n{screen}");
        self
    }

    /// The column and row at which some text begins, in the last line that has it.
    fn place_of(&mut self, text: &str) -> (u16, u16) {
        let screen = self.screen();
        let found = |(y, line): (usize, &str)| {
            Some((line[..line.find(text)?].chars().count() as u16, y as u16))
        };
        screen.lines().enumerate().filter_map(found).last().unwrap()
    }
}
