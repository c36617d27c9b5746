//! Draws the results of [`rocprof_analysis`]: as terminal text, as SVG and PNG, and as data.

mod axes;
pub mod export;
mod names;
pub mod plot;
pub mod text;

pub use names::abridged;
