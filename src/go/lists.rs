//! Lists and maps that are written in one value.

use std::ops::RangeInclusive;

use super::Parsed;

/// pflag's string slice: one record of CSV, in which quotes keep a comma. Blanks are part of the items.
pub fn csv(text: &str) -> Parsed<Vec<String>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let advice = || "separate the items with commas; a double quote can only enclose a whole item".to_owned();
    let mut items = Vec::new();
    let mut rest = text;
    loop {
        let (item, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted_item(quoted).ok_or_else(advice)?,
            None => {
                let (item, after) = rest.split_at(rest.find([',', '"']).unwrap_or(rest.len()));
                (item.to_owned(), after)
            }
        };
        items.push(item);
        if after.is_empty() {
            return Ok(items);
        }
        rest = after.strip_prefix(',').ok_or_else(advice)?;
    }
}

/// The text up to the closing quote, and what follows that. Two quotes stand for one.
fn quoted_item(mut text: &str) -> Option<(String, &str)> {
    let mut item = String::new();
    loop {
        let (part, after) = text.split_once('"')?;
        item.push_str(part);
        let Some(more) = after.strip_prefix('"') else { return Some((item, after)) };
        item.push('"');
        text = more;
    }
}

/// Kubernetes's `mapStringString`: `a=1,b=2`, with blanks trimmed and empty items passed over.
pub fn map(text: &str) -> Parsed<Vec<(&str, &str)>> {
    separated(text, '=').ok_or_else(|| "write `name=value`, with commas between them".to_owned())
}

/// The same for eviction thresholds: `memory.available<100Mi`.
pub fn thresholds(text: &str) -> Parsed<Vec<(&str, &str)>> {
    separated(text, '<').ok_or_else(|| "write `signal<amount`, such as `memory.available<100Mi`".to_owned())
}

fn separated(text: &str, sign: char) -> Option<Vec<(&str, &str)>> {
    let items = text.split(',').filter(|item| !item.is_empty());
    items.map(|item| item.split_once(sign).map(|(name, value)| (name.trim(), value.trim()))).collect()
}

/// pflag's `stringToString`. With a single `=`, commas belong to the value.
pub fn pairs(text: &str) -> Parsed<Vec<(String, String)>> {
    let items = if text.matches('=').count() < 2 { vec![text.trim_matches('"').to_owned()] } else { csv(text)? };
    let split = |item: &String| item.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    items
        .iter()
        .map(split)
        .collect::<Option<_>>()
        .ok_or_else(|| "write `name=value`, with commas between them".to_owned())
}

/// Linux's list of CPUs, as `cpuset.Parse` reads it: `0-3,8`.
pub fn cpu_list(text: &str) -> Parsed<Vec<RangeInclusive<u32>>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range: &RangeInclusive<u32>| !range.is_empty())
    };
    let ranges: Option<_> = text.split(',').filter(|_| !text.is_empty()).map(range).collect();
    ranges.ok_or_else(|| "write CPU numbers and rising ranges with no blanks, such as `0-3,8`".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_are_csv() {
        assert_eq!(csv(r#"a, b,"c,""d",,"#).unwrap(), ["a", " b", "c,\"d", "", ""]);
        assert!(csv("").unwrap().is_empty());
        for text in [r#"a"b"#, r#""a"#, r#""a"b"#, r#"["a","b"]"#] {
            assert!(csv(text).is_err(), "{text}");
        }
    }

    #[test]
    fn maps_and_cpu_lists() {
        assert_eq!(map("a = 1,,b=c=d").unwrap(), [("a", "1"), ("b", "c=d")]);
        assert!(map("a").is_err() && thresholds("memory.available=1").is_err() && pairs("").is_err());
        assert_eq!(pairs("a=1,2").unwrap(), [("a".to_owned(), "1,2".to_owned())]);
        assert_eq!(cpu_list("0-3,8").unwrap(), [0..=3, 8..=8]);
        for text in ["3-0", "0, 1", "0,", "a", "-1"] {
            assert!(cpu_list(text).is_err(), "{text}");
        }
    }
}
