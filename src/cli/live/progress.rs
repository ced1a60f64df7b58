//! Shows a progress bar while a command works through many stacks.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Starts a progress bar, which shows only on a terminal and clears itself when dropped.
pub fn progress(doing: &'static str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {prefix} {pos}/{len} {msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(total as u64).with_style(style).with_prefix(doing);
    bar.enable_steady_tick(Duration::from_millis(150));
    bar
}
