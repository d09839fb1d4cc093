//! The escaping filters, and the guard that catches a value printed without one.

use std::cell::Cell;
use std::io::Write;
use std::net::Ipv4Addr;

use base64::Engine;
use tera::{Error, Kwargs, State, Tera, TeraResult, Value};

use crate::limits;
use crate::text::{escape, yaml};

// Tera's escape hook cannot report a place, so it leaves marks for `unguarded` to find. Both are noncharacters.
const UNSAFE: char = '\u{fdd0}';
const UNSAFE_AS_YAML: char = '\u{fdd1}';

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

type Escape = fn(&str) -> Result<String, &'static str>;

const FILTERS: [(&str, Escape); 14] = [
    ("yaml", |text| Ok(escape::yaml(text))),
    ("yaml_ip", |text| Ok(if text.parse::<Ipv4Addr>().is_ok() { text.to_owned() } else { escape::yaml(text) })),
    ("pod_arg", |text| Ok(escape::pod_arg(text))),
    ("json", |text| Ok(serde_json::Value::from(text).to_string())),
    ("toml", |text| Ok(escape::toml(text))),
    ("gcfg", |text| escape::gcfg(text).ok_or("gcfg cannot hold a NUL or a carriage return")),
    ("sh", |text| no_nul(text).map(escape::sh)),
    ("env", |text| no_nul(text).map(escape::env)),
    ("systemd_arg", |text| no_nul(text).map(escape::systemd_arg)),
    ("systemd_env", |text| no_nul(text).map(escape::systemd_env)),
    ("systemd_path", |text| Ok(escape::systemd_path(text))),
    ("base64", |text| Ok(base64::engine::general_purpose::STANDARD.encode(text))),
    ("line", |text| {
        Some(text.to_owned())
            .filter(|text| !text.contains(char::is_control) && !text.ends_with('\\'))
            .ok_or("`line` takes one line that does not end in a backslash")
    }),
    ("pem", |text| crate::params::rules::CERTIFICATE.apply(text).map_err(|_| "`pem` takes certificates")),
];

fn no_nul(text: &str) -> Result<&str, &'static str> {
    if text.contains('\0') { Err("a shell or a unit cannot hold a NUL character") } else { Ok(text) }
}

pub fn install(tera: &mut Tera) {
    tera.autoescape_on([""]);
    tera.set_escape_fn(guard);
    for (name, escape) in FILTERS {
        tera.register_filter(name, move |value: &Value, _: Kwargs, _: &State| -> TeraResult<Value> {
            Ok(Value::safe_string(&escape(&scalar(value)?).map_err(Error::message)?))
        });
    }
    tera.register_filter("block", |value: &Value, arguments: Kwargs, _: &State| -> TeraResult<Value> {
        let text = scalar(value)?;
        let indent = arguments.must_get::<usize>("indent")?.clamp(1, 200);
        Ok(Value::safe_string(&escape::yaml_block(&text, indent).unwrap_or_else(|| escape::yaml(&text))))
    });
    tera.register_filter("yaml_lines", |value: &Value, arguments: Kwargs, _: &State| -> TeraResult<Value> {
        let data = serde_json::to_value(value).map_err(Error::message)?;
        Ok(Value::safe_string(&yaml::indented(&data, arguments.must_get::<usize>("indent")?.min(200))))
    });
    tera.register_function("range", range);
}

fn scalar(value: &Value) -> TeraResult<String> {
    if value.is_undefined() || value.is_none() || value.is_map() || value.is_array() {
        return Err(Error::message(format!("this filter takes text or a number, not {}", value.name())));
    }
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if text.is_ascii() {
        return Ok(text);
    }
    if text.contains(UNSAFE) {
        return Err(Error::message("a value inside this text was printed without an escaping filter"));
    }
    Ok(text.replace(UNSAFE_AS_YAML, ""))
}

fn guard(text: &str, out: &mut dyn Write) -> std::io::Result<()> {
    match text.chars().all(escape::is_inert) {
        false => write!(out, "{UNSAFE}"),
        true if yaml::changes_type(text) => write!(out, "{UNSAFE_AS_YAML}{text}"),
        true => out.write_all(text.as_bytes()),
    }
}

/// Takes the guard's marks out of a template's output. The error is the output's line, with `{{ ? }}` for the value.
pub fn unguarded(output: String, is_yaml: bool) -> Result<String, (usize, String)> {
    if output.is_ascii() || !output.contains([UNSAFE, UNSAFE_AS_YAML]) {
        return Ok(output);
    }
    for (index, line) in output.lines().enumerate() {
        let is_whole_scalar = |(at, _): &(usize, &str)| {
            let rest = line[at + UNSAFE_AS_YAML.len_utf8()..].trim_start_matches(|c| escape::is_inert(c) && c != ',');
            let start = line[..*at].trim_end();
            is_yaml
                && (start.is_empty() || start.ends_with([':', '-', '[', ',', '{']))
                && line[..*at].matches('"').count() % 2 == 0
                && (line[..*at].ends_with([' ', '[', '{']) || start.is_empty())
                && rest.trim_start().chars().next().is_none_or(|next| ",}#".contains(next))
        };
        if let Some(at) =
            line.find(UNSAFE).or(line.match_indices(UNSAFE_AS_YAML).find(is_whole_scalar).map(|(at, _)| at))
        {
            return Err((index + 1, format!("{}{{{{ ? }}}}", line[..at].replace(UNSAFE_AS_YAML, ""))));
        }
    }
    Ok(output.replace(UNSAFE_AS_YAML, ""))
}

pub fn reset_steps() {
    STEPS.set(0);
}

/// Tera bounds each `range`, but not ranges within ranges.
fn range(arguments: Kwargs, _: &State) -> TeraResult<Value> {
    let start = arguments.get::<i64>("start")?.unwrap_or(0);
    let end = arguments.must_get::<i64>("end")?;
    let numbers = (start..end).step_by(arguments.get::<usize>("step_by")?.unwrap_or(1).max(1));
    STEPS.set(STEPS.get().saturating_add(numbers.size_hint().0.max(1)));
    if STEPS.get() > limits::TEMPLATE_STEPS {
        return Err(Error::message(format!(
            "the template is over the limit of {} steps of `range`",
            limits::TEMPLATE_STEPS
        )));
    }
    Ok(numbers.map(Value::from).collect::<Vec<_>>().into())
}
