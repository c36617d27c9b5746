//! The real command in a real terminal, which is tmux with a shell in it.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rocprof_text::shell_word;

use super::{HOSTILE, Runs};
use crate::support::{assert_refused, attempt};
use crate::traces::program::Program;

const TUI: &str = concat!(
    "'",
    env!("CARGO_BIN_EXE_rocprof-compute"),
    "' analyze --tui"
);
const MODES: &str = "#{alternate_on}#{mouse_any_flag}#{cursor_flag}#{wrap_flag}";

/// A server of its own, which ends with the test.
struct Tmux(Runs);

impl Tmux {
    fn new(runs: Runs) -> Option<Self> {
        if Command::new("tmux").arg("-V").output().is_err() {
            rocprof_test_data::skip("tmux");
            return None;
        }
        let tmux = Self(runs);
        let shell = "env -u NO_COLOR TERM=xterm-256color LC_ALL=C.UTF-8 PS1='ready> ' HISTFILE= bash --norc --noediting";
        tmux.run(&["new-session", "-d", "-x", "100", "-y", "30", shell]);
        tmux.awaits("ready>")
            .enter("stty -g > modes-before; ulimit -c 0");
        Some(tmux)
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.0.path("socket"));
        let output = tmux
            .args(arguments)
            .current_dir(self.0.path(""))
            .env_remove("TMUX")
            .output();
        String::from_utf8_lossy(&output.unwrap().stdout).into_owned()
    }

    fn keys(&self, keys: &[&str]) -> &Self {
        self.run(&[&["send-keys"], keys].concat());
        self
    }

    fn enter(&self, line: &str) -> &Self {
        self.keys(&["-l", line]).keys(&["Enter"])
    }

    fn start(&self, command: &str) -> &Self {
        fs::write(
            self.0.path("start"),
            format!("echo $$ > pid; exec {command}"),
        )
        .unwrap();
        self.enter("clear; sh start").awaits_modes("1100")
    }

    fn signal(&self, name: &str) -> &Self {
        let kill = format!("kill -{name} {}", self.0.read("pid").trim());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        self
    }

    #[track_caller]
    fn until(&self, arguments: &[&str], text: &str) -> &Self {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self.run(arguments).contains(text) {
            assert!(
                Instant::now() < deadline,
                "no {text:?} in:\n{}",
                self.run(&["capture-pane", "-p"])
            );
            sleep(Duration::from_millis(20));
        }
        self
    }

    #[track_caller]
    fn awaits(&self, text: &str) -> &Self {
        self.until(&["capture-pane", "-p"], text)
    }

    #[track_caller]
    fn awaits_modes(&self, modes: &str) -> &Self {
        self.until(&["display-message", "-p", MODES], modes)
    }

    /// The screen, the mouse, the cursor and the line discipline are as they were.
    #[track_caller]
    fn is_back_with(&self, status: u8) -> &Self {
        self.awaits_modes("0011").awaits("ready>");
        self.enter("echo status $? $(stty -g | cmp - modes-before && echo restored)");
        self.awaits(&format!("status {status} restored"))
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn it_runs_resizes_suspends_and_quits() {
    let Some(tmux) = Tmux::new(Runs::usual()) else {
        return;
    };
    tmux.start(TUI)
        .awaits("─ 5 ─")
        .keys(&["/", "trace", "Enter", "Enter"])
        .awaits("Host work");
    assert!(tmux.run(&["capture-pane", "-p", "-e"]).contains("38;5;"));
    tmux.keys(&["2"])
        .awaits("Durations")
        .keys(&["j", "Down"])
        .awaits("trace › reduce");
    tmux.keys(&["-l", "\x1b[<0;28;1M"]).awaits("[3 Timeline]");
    tmux.run(&["resize-window", "-x", "30", "-y", "8"]);
    tmux.awaits("too small");
    tmux.run(&["resize-window", "-x", "170", "-y", "50"]);
    tmux.awaits("╭ At the cursor")
        .keys(&["C-z"])
        .is_back_with(147);
    tmux.enter("clear; fg")
        .awaits_modes("1100")
        .awaits("╭ At the cursor");
    tmux.keys(&["M"])
        .awaits_modes("1000")
        .keys(&["q"])
        .is_back_with(0);
}

#[test]
fn signals_and_errors_give_the_terminal_back() {
    let Some(tmux) = Tmux::new(Runs::usual()) else {
        return;
    };
    for (signal, status) in [("TERM", 143), ("HUP", 129), ("INT", 130), ("QUIT", 131)] {
        tmux.start(&format!("{TUI} counters"))
            .awaits("Findings")
            .signal(signal)
            .is_back_with(status);
    }
    tmux.enter(&format!("clear; {TUI} missing"))
        .awaits("rocprof-compute: error: missing")
        .is_back_with(1);
}

#[test]
fn without_colour_or_unicode_no_name_reaches_the_terminal() {
    let program = Program::new().repeat(2, |it| it.range(HOSTILE, |it| it.kernel(HOSTILE, 100)));
    let Some(tmux) = Tmux::new(Runs::new().with("evil", program.save())) else {
        return;
    };
    let title = tmux.run(&["display-message", "-p", "#{pane_title}"]);
    tmux.start(&format!(
        "env NO_COLOR=1 LC_ALL=C {TUI} evil --kernel-verbose 5"
    ));
    for (key, text) in [
        ("1", "Top kernels"),
        ("2", "Durations"),
        ("3", "At the cursor"),
    ] {
        tmux.keys(&[key]).awaits(text).awaits(r"=evil\x1b[2J");
        let screen = tmux.run(&["capture-pane", "-p", "-e"]);
        let mut codes = screen
            .split("\x1b[")
            .skip(1)
            .flat_map(|it| it.split('m').next().unwrap().split(';'));
        assert!(
            screen.is_ascii() && codes.all(|it| ["0", "1", "2", "7", "39", "49"].contains(&it)),
            "{screen:?}"
        );
    }
    assert_eq!(tmux.run(&["display-message", "-p", "#{pane_title}"]), title);
}

#[test]
fn a_panic_on_any_thread_gives_the_terminal_back() {
    const TRIGGER: &str = "ROCPROF_TEST_PANIC_AT";
    if let Some(trigger) = std::env::var_os(TRIGGER) {
        std::thread::spawn(move || {
            while !fs::exists(&trigger).unwrap() {
                sleep(Duration::from_millis(20));
            }
            panic!("as the test asked");
        });
        return rocprof_tui::run(Default::default()).unwrap();
    }
    let Some(tmux) = Tmux::new(Runs::new()) else {
        return;
    };
    let (program, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let program = shell_word(program.to_str().unwrap());
    tmux.start(&format!(
        "env {TRIGGER}=now RUST_BACKTRACE=0 {program} --nocapture --exact {}",
        thread.name().unwrap()
    ));
    fs::write(tmux.awaits("No run was found").0.path("now"), "").unwrap();
    tmux.is_back_with(101).awaits("as the test asked");
}

#[test]
fn without_a_terminal_or_with_options_for_printing_it_says_so() {
    assert_refused(&attempt("out", &["--tui"]), 2, "--tui needs a terminal");
    assert_refused(
        &attempt("out", &["--tui", "--html", "a.html"]),
        2,
        "cannot be used with '--html",
    );
}
