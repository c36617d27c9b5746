//! What the user chose about the look of a report.

use rocprof_analysis::TimeUnit;

#[derive(Debug, Clone)]
pub struct Style {
    pub width: usize,
    pub colour: bool,
    pub ascii: bool,
    pub decimals: usize,
    /// With the default, each time has the unit that suits it.
    pub time_unit: TimeUnit,
    /// See [`abridged`](crate::abridged). Without it, names are as long as suits their place.
    pub kernel_verbosity: Option<u8>,
    /// The columns of the panels to show, counted from the name at 0. If none, all.
    pub columns: Vec<usize>,
    pub descriptions: bool,
    /// Of a table of the usual [length](rocprof_analysis::table::Length).
    pub most_rows: usize,
    /// With the minor rows of tables, and a trace's figures.
    pub is_full: bool,
    /// With every instruction of the kernels whose code is known.
    pub has_source: bool,
    /// A trace's findings beyond these get one line each.
    pub findings_in_detail: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            width: 100,
            colour: false,
            ascii: false,
            decimals: 2,
            time_unit: TimeUnit::default(),
            kernel_verbosity: None,
            columns: Vec::new(),
            descriptions: false,
            most_rows: 20,
            is_full: false,
            has_source: false,
            findings_in_detail: 4,
        }
    }
}
