//! Lists the stacks in a deployed tree of nested stacks.

use crate::forecast::Proposal;
use crate::model::StackId;
use crate::ports::{CallResult, Inspector, ListedResource};
use crate::text::Masked;

/// One stack of the tree.
#[derive(Clone, Debug)]
pub struct Member {
    pub id: StackId,
    /// The logical ids of the nested stacks that lead from the root stack to this stack.
    pub path: Vec<Masked>,
}

impl Member {
    pub fn root(id: &StackId) -> Self {
        Self { id: id.clone(), path: Vec::new() }
    }

    pub fn of(proposal: &Proposal) -> Self {
        Self { id: proposal.stack().clone(), path: proposal.path.clone() }
    }

    pub fn path_to(&self, logical_id: &Masked) -> Vec<Masked> {
        self.path.iter().chain([logical_id]).cloned().collect()
    }
}

/// Returns `top` and every stack below it, parents first, each with its resources.
pub async fn family_with_resources(
    inspector: &impl Inspector,
    top: Member,
) -> CallResult<Vec<(Member, Vec<ListedResource>)>> {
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

/// Returns a root stack and every stack below it.
pub async fn family(inspector: &impl Inspector, root: &StackId) -> CallResult<Vec<Member>> {
    Ok(family_with_resources(inspector, Member::root(root)).await?.into_iter().map(|(member, _)| member).collect())
}
