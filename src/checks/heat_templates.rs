//! What Heat would refuse in a set of templates, as far as that shows without its resource types.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, suggest};
use crate::document::{Node, parse_yaml};
use crate::layout::{folder_of, resolved};
use crate::source::{Source, Span};

pub const TOP_TEMPLATE: &str = "kubecluster.yaml";

#[rustfmt::skip]
const SECTIONS: [&str; 7] =
    ["heat_template_version", "description", "parameter_groups", "parameters", "conditions", "resources", "outputs"];
#[rustfmt::skip]
const RESOURCE_KEYS: [&str; 9] = [
    "type", "properties", "metadata", "depends_on", "deletion_policy", "update_policy", "description", "external_id",
    "condition",
];
#[rustfmt::skip]
const VERSIONS: [&str; 17] = [
    "2013-05-23", "2014-10-16", "2015-04-30", "2015-10-15", "2016-04-08", "2016-10-14", "newton", "2017-02-24", "ocata",
    "2017-09-01", "pike", "2018-03-02", "queens", "2018-08-31", "rocky", "2021-04-16", "wallaby",
];
const PARAMETER_TYPES: [&str; 5] = ["string", "number", "json", "comma_delimited_list", "boolean"];
/// These can stand for a whole map of properties.
const MAP_FUNCTIONS: [&str; 7] = ["get_param", "get_attr", "if", "map_merge", "map_replace", "repeat", "yaql"];

/// A file that a template names.
pub struct Reference {
    /// From the stack's folder.
    pub path: String,
    pub is_template: bool,
    place: Option<Span>,
}

/// The templates by path. One that is not YAML is absent.
#[derive(Default)]
pub struct TemplateSet(BTreeMap<String, Node>);

impl TemplateSet {
    pub fn read(&mut self, path: &str, text: &str, faults: &mut Vec<Diagnostic>) -> Vec<Reference> {
        let source = Source::new(path, text);
        let parsed = match parse_yaml(&source) {
            Ok(parsed) => parsed,
            Err(error) => {
                faults.push(error.at(&source.line_span(1)));
                return Vec::new();
            }
        };
        faults.extend(parsed.repeated.iter().map(|key| key.diagnostic()));
        let Some((root, _)) = parsed.documents.into_iter().next().filter(|(root, _)| root.as_map().is_some()) else {
            faults.push(Diagnostic::error(format!("{path} is not a Heat template")).at(&source.line_span(1)));
            return Vec::new();
        };
        let references = references(path, &root);
        self.0.insert(path.to_owned(), root);
        references
    }
}

/// Visits every entry of every map below `node`, with the map that has it.
fn walk<'n>(node: &'n Node, visit: &mut impl FnMut(&'n Node, &'n str, &'n Node)) {
    node.items().iter().for_each(|item| walk(item, visit));
    for (key, entry) in node.entries() {
        visit(node, key, &entry.node);
        walk(&entry.node, visit);
    }
}

/// `None` for a URL or a resource type of Heat's own.
fn local_path(from: &str, name: &str) -> Option<String> {
    (!name.contains("::") && !name.contains("://")).then(|| resolved(folder_of(from), name)[1..].to_owned())
}

/// A resource, or the `resource_def` of a group, whose type is a file.
fn nested_path(from: &str, resource: &Node) -> Option<String> {
    local_path(from, resource.text_of("type").filter(|name| name.ends_with(".yaml") || name.ends_with(".template"))?)
}

fn references(path: &str, root: &Node) -> Vec<Reference> {
    let mut found = Vec::new();
    walk(root, &mut |map, key, value| {
        let named = match key {
            "type" => nested_path(path, map),
            "get_file" => value.text().and_then(|name| local_path(path, name)),
            _ => None,
        };
        found.extend(named.map(|path| Reference { path, is_template: key == "type", place: value.span().cloned() }));
    });
    found
}

/// `files` are all of the stack's, and `given` the parameters that its environment files set.
pub fn faults(stack: &TemplateSet, files: &[&str], given: &[&str]) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    for (path, root) in &stack.0 {
        let mut template = Template { path, root, stack, faults: &mut faults };
        template.sections();
        template.resources();
        template.names();
        for missing in references(path, root).iter().filter(|reference| !files.contains(&reference.path.as_str())) {
            let error = Diagnostic::error(format!("the stack has no file {}", missing.path)).at(missing.place.as_ref());
            faults.push(error.help(format!("put it among your templates, as heat/{}", missing.path)));
        }
    }
    if let Some(top) = stack.0.get(TOP_TEMPLATE) {
        let declared = names_in(top, "parameters");
        if let Some(name) = given.iter().find(|name| !declared.contains(name)) {
            let error = Diagnostic::error(format!(
                "{TOP_TEMPLATE} lacks the parameter `{name}`, which an environment file sets"
            ));
            faults.push(
                error
                    .at(top.key_place(&["parameters"]))
                    .at(top.span())
                    .help("print `parameters` as the built-in template does"),
            );
        }
    }
    faults
}

fn names_in<'n>(root: &'n Node, section: &str) -> Vec<&'n str> {
    root.get(section).into_iter().flat_map(Node::entries).map(|(name, _)| name.as_str()).collect()
}

struct Template<'a> {
    path: &'a str,
    root: &'a Node,
    stack: &'a TemplateSet,
    faults: &'a mut Vec<Diagnostic>,
}

impl Template<'_> {
    /// `lack` begins the message, as in `Heat has no section`.
    fn expect(&mut self, lack: &str, name: &str, place: Option<&Span>, known: &[&str]) {
        if !known.contains(&name) {
            let error = Diagnostic::error(format!("{lack} `{name}`")).at(place).at(self.root.span());
            self.faults.push(error.help(suggest(name, known.iter().copied())));
        }
    }

    fn sections(&mut self) {
        let root = self.root;
        for (name, entry) in root.entries() {
            self.expect("Heat has no section", name, entry.key.span(), &SECTIONS);
        }
        let version = root.text_of("heat_template_version").unwrap_or_default();
        self.expect("Heat has no heat_template_version", version, root.place(&["heat_template_version"]), &VERSIONS);
        for (_, parameter) in root.get("parameters").into_iter().flat_map(Node::entries) {
            let place = parameter.node.place(&["type"]).or(parameter.key.span());
            let kind = parameter.node.text_of("type").unwrap_or_default();
            self.expect("Heat has no parameter type", kind, place, &PARAMETER_TYPES);
        }
        for (name, output) in root.get("outputs").into_iter().flat_map(Node::entries) {
            if output.node.get("value").is_none() {
                self.faults
                    .push(Diagnostic::error(format!("the output `{name}` has no `value`")).at(output.key.span()));
            }
        }
    }

    fn resources(&mut self) {
        let root = self.root;
        let (resources, conditions) = (names_in(root, "resources"), names_in(root, "conditions"));
        for (name, entry) in root.get("resources").into_iter().flat_map(Node::entries) {
            let resource = &entry.node;
            for (key, inner) in resource.entries() {
                self.expect("a resource has no key", key, inner.key.span(), &RESOURCE_KEYS);
            }
            match resource.text_of("type") {
                None => self
                    .faults
                    .push(Diagnostic::error(format!("the resource `{name}` has no `type`")).at(entry.key.span())),
                Some("OS::Nova::Server") if name.starts_with("kube-") => self.server(resource, entry.key.span()),
                Some(_) => {}
            }
            let needed = resource.get("depends_on").into_iter().flat_map(|list| list.items().iter().chain([list]));
            for (needed, place) in needed.filter_map(|item| Some((item.text()?, item.span()))) {
                self.expect("this template has no resource", needed, place, &resources);
            }
            if let Some(condition) = resource.text_of("condition").filter(|name| !is_boolean(name)) {
                self.expect("this template has no condition", condition, resource.place(&["condition"]), &conditions);
            }
            let of_group = resource.get("properties").and_then(|properties| properties.get("resource_def"));
            [resource].into_iter().chain(of_group).for_each(|resource| self.nested(resource));
        }
    }

    fn server(&mut self, server: &Node, place: Option<&Span>) {
        let Some(properties) = server.get("properties") else { return };
        if properties.text_of("user_data_format") != Some("RAW") {
            let error = Diagnostic::error("Heat would wrap the user data in MIME, which the node cannot read");
            self.faults
                .push(error.at(properties.place(&["user_data_format"])).at(place).help("set `user_data_format: RAW`"));
        }
        if properties.text_of("user_data_update_policy") != Some("IGNORE") {
            let warning = Diagnostic::warning("any change of the user data would replace all of these servers at once");
            let place = properties.place(&["user_data_update_policy"]).or(place);
            self.faults.push(warning.at(place).help("set `user_data_update_policy: IGNORE`"));
        }
    }

    /// The properties of a nested template's resource are that template's parameters.
    fn nested(&mut self, resource: &Node) {
        let Some((path, nested)) = nested_path(self.path, resource).and_then(|path| self.stack.0.get_key_value(&path))
        else {
            return;
        };
        let given = names_in(resource, "properties");
        if matches!(given[..], [only] if MAP_FUNCTIONS.contains(&only)) {
            return;
        }
        let declared = names_in(nested, "parameters");
        for name in &given {
            self.expect(
                &format!("{path} has no parameter"),
                name,
                resource.key_place(&["properties", name]),
                &declared,
            );
        }
        for (name, parameter) in nested.get("parameters").into_iter().flat_map(Node::entries) {
            // A secret may come from the `parameter_defaults` of an environment.
            let is_optional = ["default", "hidden"].iter().any(|key| parameter.node.get(key).is_some());
            if !is_optional && !given.contains(&name.as_str()) {
                let error =
                    Diagnostic::error(format!("{} gives no value for `{name}`, which has no default", self.path));
                self.faults.push(error.at(parameter.key.span()).help("give it a default, or pass it as a property"));
            }
        }
    }

    /// What the functions name.
    fn names(&mut self) {
        let root = self.root;
        let mut calls = Vec::new();
        walk(root, &mut |map, function, argument| {
            let first = argument.items().first().unwrap_or(argument);
            calls
                .extend(first.text().filter(|_| map.entries().count() == 1).map(|name| (function, name, first.span())));
        });
        for (function, name, place) in calls {
            let (kind, section) = match function {
                "get_param" if !name.starts_with("OS::") => ("parameter", "parameters"),
                "get_resource" | "get_attr" => ("resource", "resources"),
                "if" if !is_boolean(name) => ("condition", "conditions"),
                _ => continue,
            };
            self.expect(&format!("this template has no {kind}"), name, place, &names_in(root, section));
        }
    }
}

fn is_boolean(text: &str) -> bool {
    ["true", "false"].contains(&text.to_lowercase().as_str())
}
