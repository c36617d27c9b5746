//! The lines above and below a view: tabs, the selection, key hints and prompts.

use ratatui::layout::Rect;
use ratatui::style::Style;
use rocprof_text::{elide, printable};
use unicode_width::UnicodeWidthStr;

use crate::draw::area::{cells, split_left};
use crate::draw::text::faint;
use crate::draw::{ACCENT, Line, Screen, Tone};
use crate::model::{Baseline, Model, gpus_label, window_label};
use crate::views::Tab;

/// Gives the place of each. Those without data are faint.
pub fn tabs(screen: &mut Screen<'_>, area: Rect, current: Tab, model: &Model) -> Vec<(Tab, Rect)> {
    let label = |number: char, tab: Tab, roominess: u8| {
        let [open, close] = if tab == current {
            ["[", "]"]
        } else {
            [" ", " "]
        };
        let tone = if tab.has_data(model) {
            Tone::Plain
        } else {
            Tone::Faint
        };
        match roominess {
            2 => Line::from(open)
                .with(format!("{number} "), ACCENT)
                .with(tab.title() + close, tone),
            _ if tab == current => {
                Line::from(open).with(format!("{number}{}{close}", tab.title()), tone)
            }
            1 => Line::from(open)
                .with(number.to_string(), ACCENT)
                .with(tab.title(), tone),
            _ => Line::from(open).with(number.to_string(), ACCENT),
        }
    };
    let labels = |roominess| {
        Vec::from_iter(
            "123456789a"
                .chars()
                .zip(Tab::listed(model, current))
                .map(|(number, &tab)| label(number, tab, roominess)),
        )
    };
    let fits =
        |labels: &Vec<Line>| labels.iter().map(Line::width).sum::<usize>() <= area.width.into();
    let (mut rest, mut places) = (area, Vec::new());
    for (tab, label) in Tab::ALL.into_iter().zip(
        [2, 1]
            .into_iter()
            .map(labels)
            .find(fits)
            .unwrap_or_else(|| labels(0)),
    ) {
        let place;
        (place, rest) = split_left(rest, cells(label.width()));
        screen.line(place, &label);
        if tab == current {
            screen.highlight(place);
        }
        places.push((tab, place));
    }
    let name = faint("rocprof-compute ");
    if name.width() < rest.width.into() {
        screen.line_right(rest, &name);
    }
    places
}

/// The run, GPU, window, kernel and dispatch that all views show, and the baseline.
pub fn selection(screen: &mut Screen<'_>, area: Rect, model: &Model) {
    let width = usize::from(area.width);
    let baseline = match (&model.baseline, model.baseline_label()) {
        (Some(Baseline::Scope(scope)), _) if *scope == model.scope => {
            " is the baseline ".to_owned()
        }
        (Some(Baseline::Kernel(focus)), _) if Some(focus) == model.focus().as_ref() => {
            " is the baseline ".to_owned()
        }
        (_, Some(label)) => format!(" against {} ", elide(&label, width / 4)),
        (_, None) => String::new(),
    };
    let end = screen.line_right(area, &Line::toned(baseline, Tone::Caution));
    let step = |line: Line, text: &str, tone| line.with(" › ", Tone::Faint).with(text, tone);
    let mut line = Line::from(format!(
        " {}",
        ending(&model.run_label(model.scope.run), width / 4)
    ));
    if !model.scope.gpus.is_empty() {
        line = step(line, &gpus_label(&model.scope.gpus), Tone::Strong);
    }
    if let Some(window) = &model.scope.window {
        line = step(line, &window_label(window), Tone::Caution);
    }
    if let Some(kernel) = model.kernel {
        let dispatch = model.dispatch.map(|dispatch| {
            step(
                Line::default(),
                &format!("dispatch {}", model.run().facts(dispatch).id),
                Tone::Strong,
            )
        });
        let dispatch = dispatch.unwrap_or_default();
        let room = usize::from(end - area.x).saturating_sub(line.width() + dispatch.width() + 4);
        line = step(line, &elide(model.label(kernel), room), model.tone(kernel)).then(dispatch);
    }
    screen.line(split_left(area, end - area.x).0, &line);
}

/// As many of `own` as fit, and `always` at the right.
pub fn hints<'a>(
    screen: &mut Screen<'_>,
    area: Rect,
    own: impl IntoIterator<Item = (&'a str, &'a str)>,
    always: &[(&str, &str)],
) {
    let hint = |(keys, word): (&str, &str)| {
        Line::toned(format!(" {}", screen.keys(keys)), ACCENT)
            .with(format!(" {word} "), Tone::Plain)
    };
    let own: Vec<Line> = own.into_iter().map(hint).collect();
    let always = always
        .iter()
        .copied()
        .map(hint)
        .fold(Line::default(), Line::then);
    let end = screen.line_right(area, &always);
    let mut line = Line::default();
    for hint in own {
        if line.width() + hint.width() <= usize::from(end - area.x) {
            line = line.then(hint);
        }
    }
    screen.line(area, &line);
}

pub fn prompt(screen: &mut Screen<'_>, area: Rect, lead: &str, typed: &str, advice: &str) {
    let room = usize::from(area.width).saturating_sub(lead.len() + 3);
    let end = screen.line(
        area,
        &Line::toned(format!(" {lead}"), ACCENT).with(ending(typed, room), Tone::Plain),
    );
    screen.put_styled(end, area.y, ' ', Style::new().reversed());
    if usize::from(end) + advice.len() + 4 <= area.right().into() {
        screen.line_right(area, &faint(format!("{advice} ")));
    }
}

/// As much of the end of a text as fits, which is what matters of a path.
pub fn ending(text: &str, columns: usize) -> String {
    let text = printable(text);
    if text.width() <= columns {
        return text.into_owned();
    }
    let starts = text
        .char_indices()
        .rev()
        .take(columns)
        .map(|(start, _)| start);
    let start = starts.take_while(|&at| text[at..].width() < columns).last();
    format!("…{}", &text[start.unwrap_or(text.len())..])
}
