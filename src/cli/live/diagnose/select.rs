//! Finds the root stack that a name leads to.

use anyhow::Result;

use super::Inquiry;
use crate::model::{DescribedStack, Status};

impl Inquiry {
    /// Returns the root stack for a name. A stack that deleted itself after a failed create cannot be described by
    /// name, so the list of deleted stacks is searched too.
    pub async fn find(&self, name: &str) -> Result<DescribedStack> {
        if let Some(target) = self.session.look_up(name).await? {
            if let Some(child) = target.named_child {
                self.named_children.borrow_mut().push((target.root.id.clone(), child.id));
            }
            return Ok(target.root);
        }
        let deleted =
            self.session.latest_of_each_name(&[Status::DeleteComplete], self.earliest()).await.unwrap_or_default();
        self.session.reread(deleted.get(name).ok_or_else(|| self.session.no_such_stack(name))?).await
    }
}
