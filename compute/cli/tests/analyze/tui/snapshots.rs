//! Every view at several sizes, against the screens in `screens/`.
//!
//! `ROCPROF_TEST_REWRITE=1` writes them anew; read the difference before committing it.

use rocprof_tui::Settings;

use super::{Runs, User};

/// The runs to open, and the keys that lead from each screen to the next.
const TOURS: [(&[&str], &[&str]); 5] = [
    (&["trace"], &["1", "2", "3 Down g Right", "8", "5", "?"]),
    (
        &["counters"],
        &[
            "1",
            "2 Enter",
            "Esc 4",
            "5",
            "6",
            "Left G Down Down Down Right",
            "3",
        ],
    ),
    (&["sampled"], &["9 Down Down", "3"]),
    (&["trace", "faster"], &["7"]),
    (&["counters", "tuned"], &["7", "5"]),
];

fn check(name: &str, (width, height): (u16, u16), is_ascii: bool) {
    let (runs, mut found) = (Runs::usual(), String::new());
    for (names, steps) in TOURS {
        let mut user = User::new(Settings {
            is_ascii,
            ..runs.settings(names)
        })
        .sized(width, height);
        for keys in steps {
            found += &format!(
                "==== {}: {keys}\n{}",
                names.join(" "),
                user.press(keys).screen()
            );
        }
    }
    assert_eq!(found.is_ascii(), is_ascii);
    let file = format!("compute/cli/tests/analyze/tui/screens/{name}.txt");
    let wanted = rocprof_test_data::generated(&file, &found);
    for (found, wanted) in found.split("==== ").zip(wanted.split("==== ")) {
        assert!(found == wanted, "{file}:\n{wanted}\nhas become:\n{found}");
    }
    assert_eq!(found.len(), wanted.len());
}

#[test]
fn the_views_at_80_by_24() {
    check("80x24", (80, 24), false);
}

#[test]
fn the_views_at_200_by_60() {
    check("200x60", (200, 60), false);
}

#[test]
fn the_views_in_ascii_at_120_by_36() {
    check("120x36-ascii", (120, 36), true);
}
