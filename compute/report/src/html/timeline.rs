//! The timeline as SVG. A bar is as tall as its time was filled.

use std::io::{self, Write};

use rocprof_text::{duration, escape_markup};

use crate::axes::round_step;
use crate::timeline::{KERNELS_IN_COLOUR, Kind, Timeline};

const WIDTH: usize = 1000;
const PITCH: usize = 26;
const LANE_HEIGHT: usize = 20;
const AXIS_HEIGHT: usize = 24;
/// Enough for any character of a label.
const CHARACTER_WIDTH: usize = 8;
const RIGHT_MARGIN: usize = 36;
const MOST_TICKS: u64 = 10;

pub(super) fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let lanes = &timeline.lanes;
    let longest = lanes.iter().map(|lane| lane.label.len()).max().unwrap_or(0);
    let left = (longest + 1) * CHARACTER_WIDTH;
    let (width, height) = (
        left + WIDTH + RIGHT_MARGIN,
        lanes.len() * PITCH + AXIS_HEIGHT,
    );
    let (window, slices, tall) = (&timeline.window_ns, timeline.slices, lanes.len() * PITCH);
    writeln!(
        out,
        "<svg class=\"timeline\" role=\"img\" aria-label=\"Timeline\" viewBox=\"-{left} -{AXIS_HEIGHT} {width} {height}\" \
         data-slices=\"{slices}\" data-start=\"{}\" data-length=\"{}\">",
        window.start,
        window.end.saturating_sub(window.start).max(1)
    )?;
    let tops = || lanes.iter().zip((0..).step_by(PITCH));
    for (lane, top) in tops() {
        writeln!(
            out,
            "<text x=\"-8\" y=\"{}\" text-anchor=\"end\">{}</text>\
             <rect class=\"lane\" y=\"{top}\" width=\"{WIDTH}\" height=\"{LANE_HEIGHT}\"/>",
            top + 15,
            escape_markup(&lane.label)
        )?;
    }
    writeln!(
        out,
        "<svg class=\"bars\" width=\"{WIDTH}\" height=\"{tall}\" viewBox=\"0 0 {slices} {tall}\" preserveAspectRatio=\"none\">"
    )?;
    for (lane, top) in tops() {
        for bar in &lane.bars {
            let tall = LANE_HEIGHT * usize::from(bar.quarters) / 4;
            writeln!(
                out,
                "<rect class=\"{}\" x=\"{}\" y=\"{}\" width=\"{}\" height=\"{tall}\"><title>{}</title></rect>",
                class(bar.kind),
                bar.slices.start,
                top + LANE_HEIGHT - tall,
                bar.slices.len(),
                escape_markup(&bar.name)
            )?;
        }
    }
    writeln!(out, "</svg><g class=\"axis\">")?;
    axis(out, timeline)?;
    writeln!(
        out,
        "</g><rect class=\"chosen\" width=\"0\" height=\"{tall}\"/></svg>"
    )?;
    legend(out, timeline)
}

fn class(kind: Kind) -> String {
    match kind {
        Kind::Kernel(rank @ ..KERNELS_IN_COLOUR) => format!("k{rank}"),
        Kind::Kernel(_) => "kernel".to_owned(),
        Kind::Copy => "copy".to_owned(),
        Kind::InFlight => "in-flight".to_owned(),
        Kind::Driver => "driver".to_owned(),
        Kind::Range => "range".to_owned(),
        Kind::Call => "call".to_owned(),
    }
}

/// Ticks at round times. Where those would read alike, they count from the start of the window.
fn axis(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let window = &timeline.window_ns;
    let length_ns = window.end.saturating_sub(window.start).max(1);
    let step_ns = round_step(length_ns / (MOST_TICKS + 1) + 1);
    let is_far = window.end / step_ns > 100;
    let first_ns = if is_far {
        window.start
    } else {
        window.start.next_multiple_of(step_ns)
    };
    for ns in (first_ns..=window.end).step_by(step_ns as usize) {
        let x = (ns - window.start) as f64 / length_ns as f64 * WIDTH as f64;
        let label = match ns - window.start {
            since_ns if is_far && since_ns > 0 => format!("+{}", duration(since_ns as f64)),
            _ => duration(ns as f64),
        };
        writeln!(
            out,
            "<path class=\"tick\" d=\"M{x:.1} -5v{}\"/><text x=\"{x:.1}\" y=\"-9\" text-anchor=\"middle\">{label}</text>",
            timeline.lanes.len() * PITCH
        )?;
    }
    Ok(())
}

fn legend(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let kernels = timeline.top_kernels.iter().enumerate().map(|(rank, name)| {
        let name = crate::names::elide_name(name, 72);
        (Kind::Kernel(rank), format!("#{rank} {name}"))
    });
    let others = [
        (Kind::Kernel(KERNELS_IN_COLOUR), "other kernels"),
        (Kind::Copy, "copies"),
        (Kind::InFlight, "in flight"),
        (Kind::Driver, "the driver's events"),
        (Kind::Range, "ranges"),
        (Kind::Call, "calls"),
    ];
    let bars = || timeline.lanes.iter().flat_map(|lane| &lane.bars);
    write!(out, "<p class=\"legend\">")?;
    for (kind, name) in kernels.chain(others.map(|(kind, name)| (kind, name.to_owned()))) {
        let wanted = class(kind);
        if bars().any(|bar| class(bar.kind) == wanted) {
            write!(
                out,
                "<span><span class=\"bar {wanted}\"></span> {}</span>",
                escape_markup(&name)
            )?;
        }
    }
    writeln!(out, "</p>")
}
