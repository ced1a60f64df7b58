//! Shows the progress of `watch`: as a tree that is redrawn on a terminal, and otherwise as one line for each change.

use std::collections::BTreeMap;
use std::io::IsTerminal;

use console::Term;

use super::progress::{ChangeLine, Snapshot};
use super::screen::Screen;
use crate::cli::args::Format;
use crate::cli::live::recover::is_yes;
use crate::cli::output;
use crate::model::StackId;

pub struct View {
    /// True if standard output is kept for a diagnosis in JSON or Markdown.
    uses_standard_error: bool,
    screen: Option<Screen>,
    pub snapshots: BTreeMap<StackId, Snapshot>,
    /// The stack whose cancel is being offered.
    pub offer: Option<StackId>,
}

impl View {
    pub fn new(format: Format) -> Self {
        let uses_standard_error = format.json || format.markdown;
        let terminal = if uses_standard_error { Term::stderr() } else { Term::stdout() };
        // Some CI services run jobs on a terminal, and keep each redraw in the job's log.
        let can_redraw = terminal.is_term() && std::env::var_os("CI").is_none() && !console::is_dumb();
        Self {
            uses_standard_error,
            screen: can_redraw.then(|| Screen::new(terminal)),
            snapshots: BTreeMap::new(),
            offer: None,
        }
    }

    pub fn can_ask(&self) -> bool {
        self.screen.is_some() && std::io::stdin().is_terminal()
    }

    /// Returns true for a yes and false for any other answer to the offer. Returns `None` until there is an answer.
    pub fn take_answer(&mut self) -> Option<bool> {
        self.screen.as_mut()?.take_answer().map(|answer| is_yes(&answer))
    }

    pub fn show_changes(&mut self, changes: Vec<ChangeLine>) {
        for ChangeLine { text, stays_on_screen } in changes {
            if stays_on_screen || self.screen.is_none() {
                self.print(&text);
            }
        }
    }

    /// Prints text that stays above the tree.
    pub fn print(&mut self, text: &str) {
        self.erase();
        if self.uses_standard_error {
            output::say(text);
        } else {
            // If the output cannot be written, printing the diagnosis will report that.
            let _ = output::print(text);
        }
    }

    pub fn redraw(&mut self) {
        let Some(screen) = &mut self.screen else { return };
        let now = chrono::Utc::now();
        let rows: Vec<(String, String)> = self.snapshots.values().flat_map(|snapshot| snapshot.rows(now)).collect();
        let question = self.offer.as_ref().map(|id| format!("Cancel the update of {id}? [y/N] "));
        screen.draw(&rows, question.as_deref());
    }

    pub fn erase(&mut self) {
        if let Some(screen) = &mut self.screen {
            screen.erase();
        }
    }
}
