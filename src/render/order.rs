//! The running of templates. It needs only plain data, so it can go to another thread.

use std::sync::Arc;

use tera::{Context, Tera, TeraResult, Value};

use super::templates;
use crate::components::derived::WholeNode;
use crate::components::model::{Each, Items, Placement};
use crate::resolve::Registration;

/// What one row's template printed for each item, with the item's name.
pub type Outputs = Vec<(String, TeraResult<String>)>;

/// The templates that are left for one machine, and all that they read.
pub struct Order {
    pub shared: Arc<Context>,
    pub node: WholeNode,
    pub registration: Registration,
    /// Each with the items that do not come from the node.
    pub rows: Vec<(&'static Placement, Items)>,
}

impl Order {
    pub fn run(&self, tera: &Tera) -> Vec<Outputs> {
        let node = &self.node.resolved;
        let view = Value::from_serializable(&self.node);
        let links = view.get_from_path("links");
        let links = links.and_then(Value::as_array).unwrap_or_default();
        let mut context = Context::clone(&self.shared);
        context.insert_value("node", view.clone());
        context.insert("registration", &self.registration);
        let run = |(placement, given): &(&Placement, Items)| {
            let items = match placement.each {
                Each::OfNode(items) => items(node),
                Each::Link(is_meant) => {
                    let links = node.links.iter().zip(links).filter(|(link, _)| is_meant(link));
                    links.map(|(link, item)| (link.name.clone(), item.clone())).collect()
                }
                Each::Once | Each::OfProfile(_) => given.clone(),
            };
            run_row(tera, placement, items, &mut context)
        };
        self.rows.iter().map(run).collect()
    }
}

pub fn run_row(tera: &Tera, placement: &Placement, items: Items, context: &mut Context) -> Outputs {
    // A template can also reach the context as a whole, without naming `secrets`.
    let withheld = (!placement.secret).then(|| context.remove("secrets")).flatten();
    let run = |(name, item)| {
        context.insert_value("item", item);
        (name, templates::run(tera, placement.template, context))
    };
    let outputs = items.into_iter().map(run).collect();
    if let Some(secrets) = withheld {
        context.insert_value("secrets", secrets);
    }
    outputs
}
