//! Makes each read once, however many of `check`'s parts need it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio::sync::OnceCell;

use crate::aws::Aws;
use crate::model::{ChangeSet, Drift, Export, Schema, StackId, StackInputs};
use crate::ports::{CallResult, Evidence, Inspector, ListedResource, Stacks};
use crate::text::Masked;

pub struct CachedAccount<'a> {
    pub aws: &'a Aws,
    templates: Answers<(StackId, Option<String>), String>,
    resources: Answers<StackId, Vec<ListedResource>>,
    drifts: Answers<StackId, Vec<Drift>>,
    exports: Answers<String, Vec<Export>>,
    /// The key of this field and the next is a region and a name.
    importers: Answers<(String, String), Vec<Masked>>,
    schemas: Answers<(String, String), Rc<Schema>>,
}

/// The answers to one call, by its arguments. A caller that asks while the call is under way waits for it.
struct Answers<Key, Answer>(RefCell<BTreeMap<Key, SharedAnswer<Answer>>>);

type SharedAnswer<Answer> = Rc<OnceCell<CallResult<Answer>>>;

impl<Key: Ord, Answer: Clone> Answers<Key, Answer> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    async fn get(&self, key: Key, call: impl Future<Output = CallResult<Answer>>) -> CallResult<Answer> {
        let shared = self.0.borrow_mut().entry(key).or_default().clone();
        shared.get_or_init(|| call).await.clone()
    }
}

impl<'a> CachedAccount<'a> {
    pub fn new(aws: &'a Aws) -> Self {
        Self {
            aws,
            templates: Answers::new(),
            resources: Answers::new(),
            drifts: Answers::new(),
            exports: Answers::new(),
            importers: Answers::new(),
            schemas: Answers::new(),
        }
    }

    pub async fn drifts(&self, stack: &StackId) -> CallResult<Vec<Drift>> {
        self.drifts.get(stack.clone(), Box::pin(self.aws.drifts(stack))).await
    }

    pub async fn importers(&self, region: &str, export: &str) -> CallResult<Vec<Masked>> {
        self.importers.get((region.to_owned(), export.to_owned()), Box::pin(self.aws.importers(region, export))).await
    }

    pub async fn schema(&self, region: &str, resource_type: &str) -> CallResult<Rc<Schema>> {
        let read = async { self.aws.schema(region, resource_type).await.map(Rc::new) };
        self.schemas.get((region.to_owned(), resource_type.to_owned()), Box::pin(read)).await
    }
}

impl Inspector for CachedAccount<'_> {
    async fn template(&self, stack: &StackId, change_set: Option<&str>) -> CallResult<String> {
        let key = (stack.clone(), change_set.map(str::to_owned));
        self.templates.get(key, Box::pin(self.aws.template(stack, change_set))).await
    }

    async fn inputs(&self, stack: &StackId) -> CallResult<StackInputs> {
        self.aws.inputs(stack).await
    }

    async fn resources(&self, stack: &StackId) -> CallResult<Vec<ListedResource>> {
        self.resources.get(stack.clone(), Box::pin(self.aws.resources(stack))).await
    }

    async fn exports(&self, region: &str) -> CallResult<Vec<Export>> {
        self.exports.get(region.to_owned(), Box::pin(self.aws.exports(region))).await
    }

    async fn change_set(&self, stack: &StackId, name: &str) -> CallResult<ChangeSet> {
        self.aws.change_set(stack, name).await
    }
}
