//! Single values of YAML, as the Kubernetes programs and kubectl read them.

use crate::document::{Node, Value};

/// What a single value is to Go's YAML reader, which follows YAML 1.1.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalar<'a> {
    Switch(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
}

impl<'a> Scalar<'a> {
    /// `None` for a null, a list or a map.
    pub fn of(node: &'a Node) -> Option<Self> {
        match &node.value {
            Value::Scalar { text, plain: true } => Some(resolve(text)),
            Value::Scalar { text, .. } => Some(Self::Text(text)),
            Value::Null | Value::List(_) | Value::Map(_) => None,
        }
    }
}

fn resolve(plain: &str) -> Scalar<'_> {
    match plain {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Scalar::Switch(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Scalar::Switch(false),
        _ if !plain.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => Scalar::Text(plain),
        _ => {
            let digits = plain.replace('_', "");
            let float = || digits.parse::<f64>().ok().filter(|float| float.is_finite()).map(Scalar::Float);
            super::integer(&digits, 64).ok().map(Scalar::Integer).or_else(float).unwrap_or(Scalar::Text(plain))
        }
    }
}
