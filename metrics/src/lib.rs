//! Counter and metric definitions per gfx target.
