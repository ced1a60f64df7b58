//! Draws resources as a tree of the nested stacks that they are in.

use std::collections::BTreeMap;

use crate::report::ReportedResource;
use crate::text::Masked;

#[derive(Default)]
pub struct TreeFigure {
    notes: Vec<String>,
    children: BTreeMap<String, TreeFigure>,
}

impl TreeFigure {
    pub fn add(&mut self, resource: &ReportedResource, note: String) {
        let leaf = ReportedResource { path: Vec::new(), construct: None, ..resource.clone() }.label();
        let names = resource.path.iter().map(Masked::to_string).chain([leaf]);
        names.fold(self, |node, name| node.children.entry(name).or_default()).notes.push(note);
    }

    /// Returns each line below the root stack's in two parts: the branch with its name, and the notes.
    pub fn rows(&self) -> Vec<(String, String)> {
        let mut rows = Vec::new();
        self.draw("", &mut rows);
        rows
    }

    fn draw(&self, indent: &str, rows: &mut Vec<(String, String)>) {
        for (nth, (name, child)) in self.children.iter().enumerate() {
            let (branch, below) =
                if nth + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            rows.push((format!("{indent}{branch}{name}"), child.notes.join("; ")));
            child.draw(&format!("{indent}{below}"), rows);
        }
    }
}
