//! Numbers with units.

use super::Parsed;
use super::numbers::signed;

/// In the unit of [`duration`].
pub const SECOND: i64 = 1_000_000_000;

/// `time.ParseDuration`, in nanoseconds.
pub fn duration(text: &str) -> Parsed<i64> {
    let advice = || "write a number and a unit of ns, us, ms, s, m or h, such as `40s` or `1h30m`".to_owned();
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let too_long = || "write less than 292 years".to_owned();
    let (is_negative, mut rest) = signed(text);
    if rest == "0" {
        return Ok(0);
    }
    let mut total: i128 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !is_numeric(character)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        number.parse::<f64>().map_err(|_| advice())?;
        let scale = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            "" => return Err("add a unit: ns, us, ms, s, m or h, as in `40s`".to_owned()),
            "d" | "w" | "y" => return Err("the largest unit is the hour: a day is `24h`".to_owned()),
            _ => return Err(advice()),
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let whole: u64 = format!("0{whole}").parse().map_err(|_| too_long())?;
        let fraction: f64 = format!("0.{fraction}").parse().map_err(|_| advice())?;
        total = total.saturating_add(i128::from(whole) * i128::from(scale) + (fraction * scale as f64) as i128);
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if is_negative { -total } else { total }).map_err(|_| too_long());
        }
    }
}

/// Kubernetes's `resource.ParseQuantity`, in whole units such as bytes or cores.
pub fn quantity(text: &str) -> Parsed<f64> {
    let advice =
        || "write a number with a suffix of m, k, M, G, T, Ki, Mi, Gi or Ti, or none, such as `500Mi`".to_owned();
    let (is_negative, rest) = signed(text);
    let end = rest.find(|character: char| !character.is_ascii_digit() && character != '.').unwrap_or(rest.len());
    let (number, suffix) = rest.split_at(end);
    // Kubernetes reads a suffix with no number as zero.
    let number = format!("0{number}").parse::<f64>().ok().filter(|_| !text.is_empty()).ok_or_else(advice)?;
    let power = |suffixes: &[&str]| (0..).zip(suffixes).find(|(_, known)| **known == suffix).map(|(power, _)| power);
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|power| 1000_f64.powi(power - 3));
    let binary = power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|power| 1024_f64.powi(power + 1));
    let exponent = suffix.strip_prefix(['e', 'E']).and_then(|exponent| exponent.parse().ok());
    let scale = decimal.or(binary).or(exponent.map(|exponent| 10_f64.powi(exponent))).ok_or_else(advice)?;
    Ok(if is_negative { -number * scale } else { number * scale })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_units() {
        for (text, seconds) in [("0", 0), ("-0", 0), ("1h30m", 5400), ("1.5m", 90), (".5m", 30), ("-2.s", -2)] {
            assert_eq!(duration(text), Ok(seconds * SECOND), "{text}");
        }
        for text in ["", "40", "00", "s", "1d", "1h30", "1 s", ".s", "1.2.3s", "1S", "1h-3m", "2562048h"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn quantities_have_no_byte_suffix() {
        for (text, number) in [("500m", 0.5), ("1.5Ki", 1536.0), ("2e3", 2000.0), ("-1k", -1000.0), ("1E", 1e18)] {
            assert_eq!(quantity(text), Ok(number), "{text}");
        }
        for text in ["", "50MB", "1K", "1ki", "1 Gi", "1e", "1.2.3", "5%", "lots"] {
            assert!(quantity(text).is_err(), "{text}");
        }
    }
}
