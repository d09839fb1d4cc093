//! Reads unit files as systemd does.

pub struct Setting<'t> {
    pub line: usize,
    pub section: &'t str,
    pub key: &'t str,
    pub value: String,
}

/// The settings, and the lines that are neither one nor a section's header.
pub fn parse(text: &str) -> (Vec<Setting<'_>>, Vec<usize>) {
    let mut settings = Vec::new();
    let mut bad = Vec::new();
    let mut section = "";
    // To systemd, a no-break space is a letter like any other.
    let mut lines = text.lines().map(str::trim_ascii).enumerate().filter(|(_, line)| !line.starts_with(['#', ';']));
    while let Some((index, line)) = lines.next() {
        match (line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')), line.split_once('=')) {
            (Some(name), _) => section = name,
            (None, Some((key, value)))
                if !section.is_empty()
                    && key.trim_ascii_end().chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
                    && !key.starts_with('-') =>
            {
                let mut value = value.trim_ascii_start().to_owned();
                while value.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1 {
                    value.pop();
                    value.extend([" ", lines.next().map_or("", |(_, line)| line)]);
                }
                settings.push(Setting { line: index + 1, section, key: key.trim_ascii_end(), value });
            }
            _ => bad.extend((!line.is_empty()).then_some(index + 1)),
        }
    }
    (settings, bad)
}

/// The words of a command line, or `None` if a quote stays open.
pub fn words(value: &str) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    let mut quote = None;
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (_, '\\') => words.last_mut()?.extend(characters.next()),
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, ' ' | '\t') => words.push(String::new()),
            _ => words.last_mut()?.push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    quote.is_none().then_some(words)
}
