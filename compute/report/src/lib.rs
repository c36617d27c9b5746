//! Draws the results of [`rocprof_analysis`]: as terminal text, a web page, SVG and PNG, and data.

pub mod axes;
mod cells;
mod content;
pub mod export;
pub mod html;
mod line;
mod names;
mod page;
pub mod plot;
mod style;
pub mod terminal;
pub mod text;
mod timeline;

pub use cells::Shown;
pub use content::Content;
pub use line::{Line, Tone};
pub use names::{abridged, brief_name, distinct_names, gpu_name};
pub use page::{Page, step_summary, trace_summary, what_if_summary};
pub use style::Style;
pub use timeline::Timeline;
