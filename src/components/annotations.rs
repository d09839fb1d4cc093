//! `annotations`. A kubelet cannot register with any, so a node that has some sets them at each boot.

use super::model::{Component, Items, Placement, named};
use crate::layout::ANNOTATIONS;
use crate::resolve::NodeView;

pub fn component() -> Component {
    // The `*` stands for nothing. It has the node list the file among its own.
    Component {
        files: vec![
            Placement::file("common/annotations.json", ANNOTATIONS.replace(".json", "*.json"))
                .for_each_of_node(if_any)
                .for_starts(),
            Placement::script("common/annotate.sh", "annotate*").for_each_of_node(if_any).for_starts(),
            Placement::dropin("common/annotate.conf", "kubekiln-identify.service", "annotate*")
                .for_each_of_node(if_any),
        ],
        ..Component::default()
    }
}

fn if_any(node: &NodeView) -> Items {
    named((!node.annotations.is_empty()).then_some(""))
}
