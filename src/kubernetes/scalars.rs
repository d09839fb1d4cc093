//! Whether a single value has one of the types that the tables of fields name.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::go::{self, Parsed, Scalar};

/// What a type is in words, and whether `value` has it. `None` if the type is a map or a struct.
pub fn judge(value: Option<Scalar>, type_name: &str, is_toml: bool) -> Option<(&'static str, Parsed<()>)> {
    use Scalar::{Float, Integer, Switch, Text};
    let fits = |fits: bool, help: &str| if fits { Ok(()) } else { Err(help.to_owned()) };
    let unquoted = |example: &str| Err(format!("write it without quotes or a unit, as in `{example}`"));
    Some(match (type_name, value) {
        ("any", _) | ("bool", Some(Switch(_))) | ("text", Some(Text(_))) => ("", Ok(())),
        ("bool", _) => ("true or false", Err("write `true` or `false`, without quotes".to_owned())),
        ("text", Some(_)) => ("text", Err("put it in quotes".to_owned())),
        ("text", None) => ("text", Err("write a single value".to_owned())),
        ("float32" | "float64" | "quantity", Some(Integer(_) | Float(_))) => ("", Ok(())),
        ("float32" | "float64", _) => ("a number", unquoted("0.5")),
        ("quantity", Some(Text(text))) => ("a quantity", go::quantity(text.trim()).map(drop)),
        ("quantity", _) => ("a quantity", fits(false, "write an amount such as `100Mi`")),
        ("int-or-text", Some(Text(_))) => ("", Ok(())),
        ("int-or-text", _) => ("a whole number or text", judge(value, "int32", is_toml)?.1),
        ("duration-or-int", Some(Integer(_))) => ("", Ok(())),
        ("duration", Some(Integer(0))) if is_toml => ("", Ok(())),
        ("duration" | "duration-or-int", Some(Text(text))) => ("a duration", go::duration(text).map(drop)),
        ("duration" | "duration-or-int", _) => ("a duration", fits(false, "add a unit, as in `40s`")),
        ("time", _) => {
            let is_time = matches!(value, Some(Text(text)) if text.as_bytes().get(10) == Some(&b'T'));
            ("a time", fits(is_time, "write it as in `2030-01-31T12:00:00Z`"))
        }
        ("base64", _) => {
            let is_base64 = matches!(value, Some(Text(text)) if decode_base64(text).is_some());
            ("base64", fits(is_base64, "encode it with `base64 -w0`"))
        }
        _ => {
            let (least, most) = integer_limits(type_name)?;
            let number = match value {
                Some(Integer(integer)) => Some(integer as f64),
                // On its way through JSON, `1.0` becomes `1`.
                Some(Float(float)) => Some(float).filter(|_| float.fract() == 0.0 && !is_toml),
                _ => None,
            };
            let in_range = |number| fits((least..=most).contains(&number), &format!("use {least} to {most}"));
            ("a whole number", number.map_or_else(|| unquoted("50"), in_range))
        }
    })
}

/// For a type such as `int32` or `uint64`.
fn integer_limits(type_name: &str) -> Option<(f64, f64)> {
    let count = 2f64.powi(type_name.trim_start_matches('u').strip_prefix("int")?.parse().ok()?);
    Some(if type_name.starts_with('u') { (0.0, count - 1.0) } else { (-count / 2.0, count / 2.0 - 1.0) })
}

/// Go passes over line breaks, and does not look at the unused bits of the last character.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text.replace(['\r', '\n'], "")).ok()
}
