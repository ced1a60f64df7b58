//! Finds a resource, or one of its properties, in the text of one template.

use anyhow::Result;

use super::outline::{Node, Outline, Position};
use super::{loops, sam};
use crate::model::{NESTED_STACK, OUTPUT};

pub struct SourceTemplate(Outline);

/// The place in a template that a resource came from.
pub struct Declaration<'a> {
    node: Node<'a>,
    /// False if the resource's properties are not those that are written here, as with the role of a SAM function.
    has_the_properties: bool,
    globals: Option<Node<'a>>,
}

impl SourceTemplate {
    pub fn parse(text: &str) -> Result<Self> {
        Outline::parse(text).map(Self)
    }

    /// The Serverless Framework keeps a template of the user's own under `resources`.
    fn root(&self) -> Node<'_> {
        let file = self.0.root();
        file.at(&["resources"]).filter(|inner| inner.at(&["Resources"]).is_some()).unwrap_or(file)
    }

    fn resources(&self) -> impl Iterator<Item = (&str, Node<'_>)> {
        self.root().entries_at(&["Resources"])
    }

    /// Finds the resource with this id and type. `resource_type` is `None` if a log does not show it, and the id must
    /// then be written in the template.
    pub fn find(&self, logical_id: &str, resource_type: Option<&str>) -> Option<Declaration<'_>> {
        let root = self.root();
        let as_written = |node| Declaration { node, has_the_properties: true, globals: None };
        if resource_type == Some(OUTPUT) {
            return root.at(&["Outputs", logical_id]).map(as_written);
        }
        let has_type = |node: &Node| resource_type.is_none_or(|wanted| node.text_at(&["Type"]) == Some(wanted));
        if let Some(node) = root.at(&["Resources", logical_id]).filter(has_type) {
            return Some(as_written(node));
        }
        if let Some(origin) = sam::origin(root, logical_id, resource_type?) {
            return Some(Declaration {
                node: origin.node,
                has_the_properties: origin.is_main,
                globals: origin.globals,
            });
        }
        let mut in_loops = loops::entries_for(root.at(&["Resources"])?, logical_id);
        in_loops.retain(has_type);
        if let [only] = in_loops[..] { Some(as_written(only)) } else { None }
    }

    /// Returns the logical id of each nested stack whose template is a local file, and that file's path as written.
    pub fn local_children(&self) -> impl Iterator<Item = (&str, &str)> {
        self.resources().filter_map(|(logical_id, resource)| {
            let property = match resource.text_at(&["Type"])? {
                NESTED_STACK => "TemplateURL",
                "AWS::Serverless::Application" => "Location",
                _ => return None,
            };
            let path = resource.text_at(&["Properties", property]).filter(|path| !path.contains("://"))?;
            Some((logical_id, path))
        })
    }

    /// True if SAM or the CDK wrote this template. Both leave their mark in the metadata of resources.
    pub fn is_built(&self) -> bool {
        let is_marked = |resource: Node| {
            ["SamResourceId", "aws:cdk:path"].iter().any(|mark| resource.at(&["Metadata", mark]).is_some())
        };
        self.resources().any(|(_, resource)| is_marked(resource))
    }
}

impl Declaration<'_> {
    /// Returns the position of the property if the template has it, and otherwise that of the resource.
    pub fn position(&self, property: Option<&str>) -> Position {
        property.and_then(|path| self.property(path)).unwrap_or(self.node).position()
    }

    fn property(&self, path: &str) -> Option<Node<'_>> {
        if !self.has_the_properties {
            return None;
        }
        let own = self.node.at(&["Properties"]);
        let name = path.split('/').nth(1)?;
        let is_in_both = [own, self.globals].iter().all(|all| all.is_some_and(|all| all.at(&[name]).is_some()));
        // SAM joins a list in `Globals` to the resource's own list, so the number of an item fits neither.
        if is_in_both && path.split('/').any(|segment| segment.parse::<usize>().is_ok()) {
            return None;
        }
        own.and_then(|own| own.at_path(path)).or_else(|| self.globals?.at_path(path))
    }
}
