//! A tree of nested stacks as it is deployed.

use crate::model::StackId;
use crate::ports::{Called, Inspector, ListedResource};
use crate::text::Masked;

/// One stack of the tree.
#[derive(Clone, Debug)]
pub struct Member {
    pub id: StackId,
    /// The logical ids of the nested stacks that lead to it from the root.
    pub path: Vec<Masked>,
}

impl Member {
    pub fn root(id: &StackId) -> Self {
        Self { id: id.clone(), path: Vec::new() }
    }

    pub fn path_to(&self, logical_id: &Masked) -> Vec<Masked> {
        self.path.iter().chain([logical_id]).cloned().collect()
    }
}

/// A stack and every stack below it, parents first, each with its resources.
pub async fn family_with_resources(
    inspector: &impl Inspector,
    top: Member,
) -> Called<Vec<(Member, Vec<ListedResource>)>> {
    let mut members = vec![top];
    let mut listings: Vec<Vec<ListedResource>> = Vec::new();
    while let Some(parent) = members.get(listings.len()).cloned() {
        let resources = inspector.resources(&parent.id).await?;
        for ListedResource { logical_id, child, .. } in &resources {
            if let Some(child) = child.as_ref().filter(|child| members.iter().all(|member| member.id != **child)) {
                members.push(Member { id: child.clone(), path: parent.path_to(logical_id) });
            }
        }
        listings.push(resources);
    }
    Ok(members.into_iter().zip(listings).collect())
}

/// A root and every stack below it.
pub async fn family(inspector: &impl Inspector, root: &StackId) -> Called<Vec<Member>> {
    Ok(family_with_resources(inspector, Member::root(root)).await?.into_iter().map(|(member, _)| member).collect())
}
