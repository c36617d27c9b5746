//! The pages that `?` and `i` open.

use crate::draw::text::Text;
use crate::draw::{ACCENT, Line, Screen, Tone};
use crate::model::Model;
use crate::views::{Hint, Tab};

const EVERYWHERE: [(&str, &[(&str, &str)]); 3] = [
    (
        "The selection, which all views share",
        &[
            ("[ ]", "previous or next kernel"),
            ("< >", "previous or next dispatch of it; , and . too"),
            ("d", "one GPU after another, then all"),
            ("r", "the next of the open runs"),
            (
                "Esc",
                "widen it: clear the search, the dispatch, the window, the GPU",
            ),
            (
                "b",
                "pin the kernel or dispatch as the baseline, or unpin it",
            ),
            (
                "B",
                "pin the run, with its GPU and window, as the baseline, or unpin it",
            ),
        ],
    ),
    (
        "Moving",
        &[
            ("1-9 Tab", "go to a view"),
            (
                "a",
                "show the source and assembly of the selected kernel or finding",
            ),
            ("Backspace", "go back to the view before"),
            ("h j k l", "the same as the arrows"),
            ("g G", "first or last; Home and End too"),
            ("PgUp PgDn", "a page up or down; Ctrl-B and Ctrl-F too"),
            ("/", "search"),
        ],
    ),
    (
        "Other keys",
        &[
            ("e", "all about what the cursor is on"),
            (
                "i",
                "about the run: its files, its GPU, and notes on the recording",
            ),
            ("F", "short or full names of kernels"),
            ("p", "counts per kernel, wave, cycle or second"),
            (
                "x",
                "export the view: .csv for its rows, .txt or .svg for the screen, .png for a plot",
            ),
            ("o", "open other runs"),
            ("M", "turn the mouse off, to select text, or on"),
            (
                "q",
                "quit; Ctrl-Z suspends, and Ctrl-L draws the screen again",
            ),
        ],
    ),
];

pub fn keys(screen: &Screen<'_>, tab: Tab, hints: &[Hint], text: &mut Text) {
    let own: Vec<(&str, &str)> = hints
        .iter()
        .filter(|(_, _, meaning)| !meaning.is_empty())
        .map(|&(keys, _, meaning)| (keys, meaning))
        .collect();
    let title = format!("In {}", tab.title());
    for (title, keys) in [(title.as_str(), &own[..])].into_iter().chain(EVERYWHERE) {
        text.heading(title);
        for (keys, meaning) in keys {
            text.paragraph(
                Line::toned(format!("  {}", screen.keys(keys)), ACCENT).padded(13),
                meaning,
                Tone::Plain,
            );
        }
    }
}

pub fn about(model: &Model, text: &mut Text) {
    const MOST_FILES: usize = 20;
    let (run, summary) = (model.run(), model.summary());
    text.paragraph("", &run.path.to_string_lossy(), Tone::Strong);
    let caveats = summary
        .iter()
        .flat_map(|summary| &summary.report)
        .flat_map(|report| &report.caveats);
    for note in caveats.chain(&run.warnings) {
        text.paragraph(Line::toned("Note: ", Tone::Caution), note, Tone::Plain);
    }
    let files = &run.files;
    text.heading("Files");
    for file in files.iter().take(MOST_FILES) {
        let relative = file
            .strip_prefix(&run.path)
            .ok()
            .filter(|relative| !relative.as_os_str().is_empty());
        text.paragraph(
            "  ",
            &relative.unwrap_or(file).to_string_lossy(),
            Tone::Plain,
        );
    }
    if files.len() > MOST_FILES {
        text.paragraph(
            "  ",
            &format!("and {} more", files.len() - MOST_FILES),
            Tone::Faint,
        );
    }
    if let Some(workload) = run
        .workload
        .as_ref()
        .filter(|workload| !workload.machine().fields().is_empty())
    {
        text.blank();
        text.page(|page| page.system(workload.machine()));
    }
}
