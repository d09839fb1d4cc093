//! Go's `strconv`.

use super::Parsed;

/// `strconv.ParseBool`.
pub fn switch(text: &str) -> Parsed<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(match text.to_ascii_lowercase().as_str() {
            "yes" | "y" | "on" | "enabled" => "write `true`",
            "no" | "n" | "off" | "disabled" => "write `false`",
            _ => "write `true` or `false`",
        }
        .to_owned()),
    }
}

/// `strconv.ParseInt` with base 0, as flags use it: `0x10`, `0b11`, `0o17`, `017` and `1_000` are all numbers.
pub fn integer(text: &str, bits: u32) -> Parsed<i64> {
    let (is_negative, digits) = signed(text);
    let size = i128::from(magnitude(digits)?);
    let number = if is_negative { -size } else { size };
    let limit = 1_i128 << (bits - 1);
    let fitting = i64::try_from(number).ok().filter(|_| (-limit..limit).contains(&number));
    fitting.ok_or_else(|| format!("write a whole number from {} to {}", -limit, limit - 1))
}

/// `strconv.ParseUint` with base 0, which takes no sign.
pub fn unsigned(text: &str, bits: u32) -> Parsed<u64> {
    let most = u64::MAX >> (64 - bits);
    let range = || format!("write a whole number from 0 to {most}");
    if text.starts_with(['-', '+']) {
        return Err(range());
    }
    Some(magnitude(text)?).filter(|number| *number <= most).ok_or_else(range)
}

/// `strconv.Atoi`: base 10 only.
pub fn decimal(text: &str) -> Parsed<i64> {
    text.parse().map_err(|_| "write a whole number, in digits".to_owned())
}

/// `strconv.ParseFloat`, for 32 or 64 bits.
pub fn float(text: &str, bits: u32) -> Parsed<f64> {
    let advice = || "write a number, such as `50` or `0.5`".to_owned();
    let (is_negative, rest) = signed(text);
    let rest = rest.to_ascii_lowercase();
    let size = match rest.strip_prefix("0x") {
        Some(digits) => without_underscores(&format!("0{digits}"), 16).and_then(|digits| hexadecimal_float(&digits)),
        None if rest.starts_with(['-', '+']) || (rest == "nan" && rest.len() < text.len()) => None,
        None => without_underscores(&rest, 10).and_then(|digits| digits.parse::<f64>().ok()),
    };
    let size = size.ok_or_else(advice)?;
    let overflows = if bits == 32 { (size as f32).is_infinite() } else { size.is_infinite() };
    if overflows && !rest.starts_with("inf") {
        return Err("write a smaller number".to_owned());
    }
    Ok(if is_negative { -size } else { size })
}

/// Whether there is a minus, and what follows the sign.
pub(super) fn signed(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn magnitude(text: &str) -> Parsed<u64> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', _, ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', _, ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', _, ..] => (2, &text[2..]),
        [b'0', ..] => (8, &text[1..]),
        _ => (10, text),
    };
    // An underscore may follow a prefix as it may a digit.
    let digits = without_underscores(&format!("{}{digits}", if radix == 10 { "" } else { "0" }), radix);
    match digits.filter(|digits| !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))) {
        Some(digits) => u64::from_str_radix(&digits, radix).map_err(|_| "write a smaller number".to_owned()),
        None if radix == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) => {
            Err("remove the leading zero, which makes the number octal".to_owned())
        }
        None => Err("write a whole number, with no unit".to_owned()),
    }
}

/// `None` unless each underscore stands between two digits.
fn without_underscores(text: &str, radix: u32) -> Option<String> {
    let is_digit = |character: char| character.is_digit(radix);
    let separates = |(at, _): (usize, &str)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(separates).then(|| text.replace('_', ""))
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.chars().chain(fraction.chars());
    let number = digits.try_fold(0.0, |number, digit| Some(number * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let shift = exponent.parse::<i32>().ok()?.saturating_sub(i32::try_from(4 * fraction.len()).ok()?);
    Some(number * 2_f64.powi(shift))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_prefixes_underscores_and_sizes() {
        for (text, number) in
            [("0", 0), ("+7", 7), ("-0x10", -16), ("0b11", 3), ("017", 15), ("0_7", 7), ("1_000", 1000)]
        {
            assert_eq!(integer(text, 32), Ok(number), "{text}");
        }
        for text in ["", "-", "08", "0x", "1__0", "_1", "1_", "1e3", "1.0", " 1", "--1", "2147483648", "8GB", "0é"] {
            assert!(integer(text, 32).is_err(), "{text}");
        }
        assert_eq!(integer("-9223372036854775808", 64), Ok(i64::MIN));
        assert_eq!(unsigned("65535", 16), Ok(65535));
        assert!(unsigned("65536", 16).is_err() && unsigned("+1", 16).is_err());
    }

    #[test]
    fn floats_follow_go() {
        for (text, number) in [(".5", 0.5), ("5.", 5.0), ("-1e2", -100.0), ("0x1.8p1", 3.0), ("1_0.5", 10.5)] {
            assert_eq!(float(text, 32), Ok(number), "{text}");
        }
        for text in ["", ".", "1e", "0x1", "1,5", "50%", "1e39", "+-1", "-nan"] {
            assert!(float(text, 32).is_err(), "{text}");
        }
        assert!(float("1e39", 64).is_ok() && float("Inf", 32).is_ok());
    }

    #[test]
    fn yaml_words_are_no_switches() {
        assert_eq!(switch("T"), Ok(true));
        assert_eq!(switch("no"), Err("write `false`".to_owned()));
        assert!(switch("tRUE").is_err() && switch("").is_err());
    }
}
