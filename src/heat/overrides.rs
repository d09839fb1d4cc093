//! The user's own Heat templates: what they see, the files that they bring along, and whose line a fault is on.

use std::rc::Rc;

use serde_json::{Value, json};
use tera::Context;

use super::Output;
use super::parameter::{Given, Parameter};
use crate::checks::heat_templates::{self, TemplateSet};
use crate::diagnostic::common_rules::STACK_TEMPLATE;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::params::Params;
use crate::render::Templates;
use crate::resolve::{Late, Resolver};
use crate::secret_scan::PLACEHOLDER;
use crate::secrets::Bundle;
use crate::source::{Source, Span};

/// Where the built-in template `heat/NAME` lands, for `templates list`.
pub fn landing_of(name: &str) -> String {
    match name {
        "kubenode.yaml" => "kubemaster.yaml, kubeminion.yaml and kubepool-NAME.yaml of a stack".to_owned(),
        "userdata.yaml" => {
            "userdata-master.yaml, userdata-minion.yaml and userdata-pool-NAME.yaml of a stack".to_owned()
        }
        "kubecluster.yaml" | "masterport.yaml" | "removals.yaml" => format!("{name} of a stack"),
        "nodegroup.yaml" => "nodegroup.yaml of a Magnum driver".to_owned(),
        _ => "(other templates include it)".to_owned(),
    }
}

/// What every Heat template sees, and with `pool` what only a node's does. `params` must have its secrets concealed.
pub fn view(params: &Params) -> Value {
    json!({"params": Resolver::new(params, &Bundle::concealed(), &Late::new()).parameters(), "pool": ""})
}

pub fn context(params: &Params) -> Context {
    let mut context = Context::new();
    context.insert("params", &view(params)["params"]);
    context
}

/// Adds the user's files that the templates name, and refuses what Heat would. The built-in templates need neither.
pub fn complete(
    templates: &Templates,
    params: &Params,
    parameters: &[Parameter],
    outputs: &mut Vec<Output>,
    diagnostics: &mut Diagnostics,
) -> Result<(), Refused> {
    if templates.overrides().is_empty() {
        return Ok(());
    }
    let mut stack = TemplateSet::default();
    let mut faults = Vec::new();
    let is_template = |output: &&Output| output.content.is_none();
    let mut unread: Vec<String> = outputs.iter().filter(is_template).map(|output| output.path.clone()).collect();
    while let Some(path) = unread.pop() {
        let Some(output) = outputs.iter().find(|output| output.path == path) else { continue };
        let references = stack.read(&path, &output.text, &mut faults);
        for reference in references {
            let name = format!("heat/{}", reference.path);
            if outputs.iter().all(|output| output.path != reference.path) && templates.overrides().contains_key(&name) {
                let text = templates.render(&name, &context(params)).map_err(|error| diagnostics.refuse(*error))?;
                outputs.push(Output::new(&reference.path, text));
                unread.extend(reference.is_template.then_some(reference.path));
            }
        }
    }
    let given = parameters.iter().filter(|parameter| !matches!(parameter.given, Given::Nowhere));
    let given: Vec<&str> = given.map(|parameter| parameter.name.as_str()).collect();
    let paths: Vec<&str> = outputs.iter().map(|output| output.path.as_str()).collect();
    faults.extend(heat_templates::faults(&stack, &paths, &given));
    faults.extend(outputs.iter().filter(is_template).filter_map(printed_secret));

    // The templates of the roles and pools share most of their text, and so their faults.
    let mut seen = Vec::new();
    for fault in faults.into_iter().map(|fault| in_override(templates, fault)) {
        let identity = (fault.message.clone(), fault.place.clone());
        if !seen.contains(&identity) {
            seen.push(identity);
            diagnostics.push(fault);
        }
    }
    diagnostics.stop_on_error()
}

fn printed_secret(output: &Output) -> Option<Diagnostic> {
    let at = output.text.find(PLACEHOLDER)?;
    let place = Source::new(&output.path, output.text.as_str()).span(at..at + PLACEHOLDER.len());
    let error = Diagnostic::error("this prints a secret, and Heat templates hold none").at(&place);
    Some(error.help("declare a hidden parameter, and give its value in an environment file of your own"))
}

/// Moves a finding from a rendered file to the line of the override that most likely caused it.
fn in_override(templates: &Templates, fault: Diagnostic) -> Diagnostic {
    let Some(rendered) = fault.place.clone() else { return fault };
    let line = rendered.source.line_span(rendered.line());
    let text = |span: &Span| span.source.text.get(span.range.clone()).unwrap_or_default().trim().to_owned();
    let (line, word) = (text(&line), text(&rendered));
    let name = &rendered.source.name;
    let own_names = match name.split(['-', '.']).next() {
        Some("kubemaster" | "kubeminion" | "kubepool") => "heat/kubenode.yaml".to_owned(),
        Some("userdata") => "heat/userdata.yaml".to_owned(),
        _ => format!("heat/{name}"),
    };
    let overrides = templates.overrides();
    let candidates: Vec<&Rc<Source>> = overrides.get(&own_names).into_iter().chain(overrides.values()).collect();
    let find = |matches: &dyn Fn(&str) -> bool| {
        candidates.iter().find_map(|source| Some(source.line_span(source.text.lines().position(matches)? + 1)))
    };
    let begins_alike = |own: &str| {
        own.trim().split_once("{{").is_some_and(|(literal, _)| !literal.is_empty() && line.starts_with(literal))
    };
    let place = find(&|own| !line.is_empty() && own.trim() == line)
        .or_else(|| find(&begins_alike))
        .or_else(|| find(&|own| word.len() > 2 && own.contains(&word)))
        .or_else(|| Some(candidates.first()?.line_span(1)));
    let note = format!("it is line {} of {name} as rendered: {}", rendered.line(), crate::secret_scan::conceal(&line));
    Diagnostic { place, related: Vec::new(), ..fault }.rule(STACK_TEMPLATE).note(note)
}
