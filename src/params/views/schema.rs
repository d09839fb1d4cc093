//! The parameters' shapes as a JSON Schema for editors, and as the reference for people.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use crate::params::declared::aliases;
use crate::params::declared::machine::Identity;
use crate::params::declared::stack::PoolServers;
use crate::params::kinds::shape::{Field, Heat, Kind, Shape};
use crate::params::{Cloud, Cluster, Host, ROOT, Settings};
use crate::text::joined;

/// Nothing is required and everything may be null, since any file may be one layer of several.
pub fn json_schema() -> Value {
    let mut definitions = Map::new();
    for field in [Settings::fields(), Host::fields()].concat() {
        definitions.insert(field.name.to_owned(), field_schema(&field));
    }
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "kubekiln parameters"});
    crate::text::overlay_json(&mut schema, &schema_of(&ROOT));
    schema["patternProperties"] = json!({"^x-": {}, "^[A-Z][A-Z0-9_]*$": {}});
    schema["definitions"] = definitions.into();
    schema
}

fn field_schema(field: &Field) -> Value {
    let mut schema = schema_of(&field.shape);
    if !field.doc.is_empty() {
        schema["description"] = field.description().into();
    }
    if let Some(default) = field.shape.default {
        schema["default"] = serde_json::from_str(default).unwrap_or_else(|_| default.into());
    }
    schema
}

fn schema_of(shape: &Shape) -> Value {
    let scalar = json!(["string", "number", "boolean", "null"]);
    match &shape.kind {
        Kind::Text(_) if shape.takes_secret || shape.takes_file => {
            let text = schema_of(&Shape { takes_secret: false, takes_file: false, ..shape.clone() });
            json!({"anyOf": [text, reference_schema(if shape.takes_secret { &["file", "env"] } else { &["file"] })]})
        }
        Kind::Text(_) if shape.takes_list => {
            let one = schema_of(&Shape { takes_list: false, ..shape.clone() });
            json!({"anyOf": [one, {"type": "array", "items": one}]})
        }
        Kind::Text(rule) => match rule.pattern.filter(|_| rule.normalise.is_none()) {
            Some(pattern) => {
                json!({"type": scalar, "pattern": format!("^(?:{pattern})?$"), "examples": [rule.example]})
            }
            None => json!({"type": scalar, "examples": [rule.example]}),
        },
        Kind::Secret(_) | Kind::Content => json!({"anyOf": [{"type": scalar}, reference_schema(&["file", "env"])]}),
        Kind::Choice(names) => {
            let names = names.iter().copied().chain(names.iter().flat_map(|name| aliases::of_value(name)));
            // A YAML 1.1 reader takes `off` for false.
            json!({"enum": names.map(|name| if name == "false" { json!(false) } else { json!(name) }).chain([Value::Null]).collect::<Value>()})
        }
        Kind::Bool => {
            json!({"anyOf": [{"type": ["boolean", "null"]}, {"type": "string", "pattern": "^(?:[Tt]rue|[Ff]alse|TRUE|FALSE|[Yy]es|[Nn]o|on|off)$"}]})
        }
        Kind::Integer(range) => {
            json!({"type": ["integer", "string", "null"], "minimum": range.start(), "maximum": range.end(), "pattern": "^[0-9o]*$"})
        }
        Kind::List(item) => json!({"type": ["array", "string", "null"], "items": schema_of(item)}),
        Kind::Map(_, value) => json!({"type": ["object", "null"], "additionalProperties": schema_of(value)}),
        Kind::Record(fields) => {
            let is_scope = shape.field("kube_version").is_some();
            let mut properties = Map::new();
            for field in fields {
                let is_shared = is_scope
                    && [Settings::fields(), Host::fields()].iter().flatten().any(|shared| shared.name == field.name);
                let schema = if is_shared {
                    json!({"$ref": format!("#/definitions/{}", field.name)})
                } else {
                    field_schema(field)
                };
                for name in
                    [field.name].into_iter().chain(aliases::of_field(field)).chain(aliases::of_value(field.name))
                {
                    properties.insert(name.to_owned(), schema.clone());
                }
            }
            let short = [shape.shorthand.map(|_| "string"), shape.switch().map(|_| "boolean")];
            let types: Vec<&str> = ["object"].into_iter().chain(short.into_iter().flatten()).chain(["null"]).collect();
            json!({"type": types, "properties": properties, "additionalProperties": false})
        }
        Kind::Free => json!({"type": ["object", "null"]}),
    }
}

fn reference_schema(sources: &[&str]) -> Value {
    let properties: Value = sources.iter().map(|source| (*source, json!({"type": "string"}))).collect();
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

pub fn reference() -> String {
    let mut page = String::from(
        "# Parameter reference\n\n`kubekiln schema --report markdown` prints this page. [Parameters](../configure/parameters.md) explains layers, lists and secrets.\n\
         *Late* parameters stay free in a [Heat stack](../deploy/heat.md).\n",
    );
    let sections = [
        ("For the cluster", Cluster::fields()),
        (
            "For the cluster, a role (`roles.master`, `roles.minion`), a pool (`pools.NAME`) or a node",
            [Settings::fields(), Host::fields()].concat(),
        ),
        ("For a node (`nodes.NAME`)", Identity::fields()),
        ("For the cloud resources of a Heat stack", Cloud::fields()),
        ("For the servers of a pool in a Heat stack", PoolServers::fields()),
    ];
    for (title, fields) in sections {
        let _ = write!(page, "\n## {title}\n\n| Parameter | Value | Default | Meaning |\n| --- | --- | --- | --- |\n");
        rows(&mut page, "", &fields);
    }
    page
}

fn rows(page: &mut String, prefix: &str, fields: &[Field]) {
    for field in fields.iter().filter(|field| !field.doc.is_empty()) {
        let shape = &field.shape;
        let default = match (shape.required, shape.default, shape.derived) {
            (true, ..) => "required".to_owned(),
            (_, Some(default), _) => format!("`{default}`"),
            (.., derived) => derived.unwrap_or_default().to_owned(),
        };
        let mut meaning = field.markdown();
        if let Some(generation) = shape.generation {
            let _ = write!(meaning, " Only on the {} stack.", generation.name());
        }
        if shape.heat == Heat::Late {
            meaning += " *Late.*";
        }
        if aliases::of_field(field).next().is_some() {
            let _ = write!(meaning, " Also `{}`.", joined(aliases::of_field(field), "`, `"));
        }
        let _ = writeln!(page, "| `{prefix}{}` | {} | {default} | {meaning} |", field.name, shape.expectation());
        match &shape.kind {
            Kind::Map(_, value) => rows(page, &format!("{prefix}{}.*.", field.name), value.fields()),
            Kind::List(item) => rows(page, &format!("{prefix}{}[].", field.name), item.fields()),
            _ => rows(page, &format!("{prefix}{}.", field.name), shape.fields()),
        }
    }
}
