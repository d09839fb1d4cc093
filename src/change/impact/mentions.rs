//! The paths that a text names. This is a search and no parser, and in doubt it finds too many.

use std::collections::{BTreeSet, HashMap};

use super::pattern::{ANY_NAME, ANY_PATH, Pattern};
use crate::layout::{folder_of, is_shared_folder, resolved};
use crate::node::File;

/// Stands in a word for a value that is known only on the node.
const VARIABLE: char = '\u{3}';
const LONGEST_WORD: usize = 300;
const QUOTES: [char; 2] = ['"', '\''];
const COMMAND_FOLDERS: [&str; 2] = ["/opt/bin", "/usr/local/bin"];

/// The whole paths in a text of kubekiln's, where the user's flags and settings may have put them.
///
/// A folder counts only as a flag's value, since each pod mounts folders that hold the files of others too.
pub fn in_own_text(text: &str) -> BTreeSet<Pattern> {
    let mut found = BTreeSet::new();
    for line in content_lines(text).filter(|line| line.contains('/')) {
        found.extend(quoted_paths(line));
        for phrase in Expander::default().expand(line).split_whitespace() {
            for path in words(phrase).into_iter().filter(|word| word.starts_with('/') && !word.contains(VARIABLE)) {
                add(&mut found, &resolved("", path), phrase.starts_with("--"));
            }
        }
    }
    found
}

/// What a file of the user's may read. `instance` is what `%i` stands for, if it is a template unit's.
pub fn in_users_text(file: &File, text: &str, instance: Option<&str>) -> BTreeSet<Pattern> {
    let is_unit = file.unit().is_some();
    let runs_commands = is_unit || file.mode & 0o111 != 0 || text.starts_with("#!");
    let expander = Expander { variables: assignments(text), has_specifiers: is_unit, instance };
    let expanded: Vec<String> = content_lines(text).map(|line| expander.expand(line)).collect();
    let lines: Vec<Vec<&str>> = expanded.iter().map(|line| words(line)).collect();
    let mut folders = working_folders(&lines);
    folders.extend((!is_unit).then(|| folder_of(&file.path)));

    let mut found: BTreeSet<Pattern> = content_lines(text).flat_map(quoted_paths).collect();
    for line in &lines {
        for (index, word) in line.iter().enumerate() {
            let before = index.checked_sub(1).map(|index| line[index]);
            let is_value = before.is_some() && index + 1 == line.len();
            if word.starts_with(['/', VARIABLE]) {
                add_rooted(&mut found, word);
            } else if let Some(folder) = before.filter(|_| is_unit).and_then(systemd_folder) {
                add(&mut found, &resolved(folder, word), true);
            } else if !word.trim_matches([ANY_NAME, VARIABLE, '/', '.']).is_empty()
                || (is_value && word.starts_with('.'))
            {
                // Any word could be a file's name. One with no dot and no slash counts only at the end of its line.
                let is_likely = |folder: &&&str| word.contains(['.', '/']) || (is_value && !is_shared_folder(folder));
                folders.iter().filter(is_likely).for_each(|folder| add(&mut found, &resolved(folder, word), true));
                let is_command = before.is_none_or(|before| before.starts_with("Exec") || before == "exec");
                if runs_commands && is_command && !word.contains(['/', ANY_NAME, VARIABLE]) {
                    found.extend(COMMAND_FOLDERS.map(|folder| Pattern::new(format!("{folder}/{word}"))));
                }
            }
        }
    }
    found
}

/// Whether `text` holds all of `path`. This finds the paths with characters that would end a word.
pub fn spells_out(text: &str, path: &str) -> bool {
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "._-/".contains(c));
    content_lines(text).any(|line| line.match_indices(path).any(|(at, _)| !goes_on(&line[at + path.len()..])))
}

pub fn is_one_word(path: &str) -> bool {
    path.chars().all(|c| c.is_alphanumeric() || "._-/@+".contains(c))
}

/// Adds `path`, and with `as_folder` all that is below it.
fn add(found: &mut BTreeSet<Pattern>, path: &str, as_folder: bool) {
    if is_shared_folder(path) {
        return;
    }
    let path = path.replace(VARIABLE, &ANY_NAME.to_string());
    if as_folder && !is_shared_folder(path.trim_end_matches([ANY_NAME, '/'])) {
        found.insert(Pattern::starting_with(&format!("{path}/")));
    }
    found.insert(Pattern::new(path));
}

/// For a word that begins with a slash, or with a variable that may hold any folder.
fn add_rooted(found: &mut BTreeSet<Pattern>, word: &str) {
    let Some(rest) = word.strip_prefix(VARIABLE) else { return add(found, &resolved("", word), true) };
    if rest.contains(char::is_alphanumeric) && rest.contains(['/', '.']) {
        let rest = if rest.starts_with('/') { resolved("", rest) } else { rest.to_owned() };
        add(found, &format!("{ANY_PATH}{rest}"), false);
    }
}

fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']))
}

fn words(line: &str) -> Vec<&str> {
    let ends_word = |c: char| c.is_whitespace() || "=,;:<>|()[]{}&`\\".contains(c);
    // `-/path` in a unit and `-f/path` in a command both name `/path`.
    fn without_prefix(word: &str) -> &str {
        word.find('/').filter(|_| word.starts_with(['-', '@', '+', '!'])).map_or(word, |at| &word[at..])
    }
    let is_host = |word: &str| word.starts_with("//") && !word.starts_with("///");
    let words = line.split(ends_word).map(without_prefix);
    words.filter(|word| (1..=LONGEST_WORD).contains(&word.len()) && !is_host(word)).collect()
}

fn quoted_paths(line: &str) -> impl Iterator<Item = Pattern> {
    let quoted = line.split(QUOTES).skip(1).step_by(2);
    let values = quoted.map(|text| text.split_once("=/").map_or(text, |(name, _)| &text[name.len() + 1..]));
    let is_path = |text: &&str| text.starts_with('/') && text.len() <= LONGEST_WORD && !text.contains(char::is_control);
    values.filter(is_path).filter(|path| !is_one_word(path)).map(Pattern::new)
}

/// The folders that the text changes to.
fn working_folders<'a>(lines: &[Vec<&'a str>]) -> Vec<&'a str> {
    const MOST: usize = 8;
    let pairs = lines.iter().flat_map(|line| line.windows(2));
    let changes = pairs.filter(|pair| ["WorkingDirectory", "workingDir", "cd", "pushd"].contains(&pair[0]));
    let folders: BTreeSet<&str> = changes.map(|pair| pair[1]).filter(|folder| folder.starts_with('/')).collect();
    folders.into_iter().take(MOST).collect()
}

/// Where systemd puts the folder that a unit's setting names.
fn systemd_folder(setting: &str) -> Option<&'static str> {
    match setting {
        "ConfigurationDirectory" => Some("/etc"),
        "StateDirectory" => Some("/var/lib"),
        _ => None,
    }
}

fn is_variable_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Each variable that the text assigns, with its value if that is one plain word throughout.
fn assignments(text: &str) -> HashMap<&str, Option<&str>> {
    let mut variables = HashMap::new();
    for phrase in content_lines(text).flat_map(str::split_whitespace) {
        let phrase = phrase.trim_start_matches("Environment=").trim_start_matches(QUOTES);
        let Some((name, value)) = phrase.split_once('=') else { continue };
        let value = Some(value.trim_end_matches(';').trim_matches(QUOTES));
        let value = value.filter(|value| (1..=LONGEST_WORD).contains(&value.len()) && is_one_word(value));
        variables
            .entry(name)
            .and_modify(|known: &mut Option<&str>| *known = known.filter(|_| *known == value))
            .or_insert(value);
    }
    variables
}

/// Replaces variables, specifiers and globs in a line, and drops its quotes.
#[derive(Default)]
struct Expander<'a> {
    variables: HashMap<&'a str, Option<&'a str>>,
    has_specifiers: bool,
    instance: Option<&'a str>,
}

impl Expander<'_> {
    fn expand(&self, line: &str) -> String {
        let mut out = String::with_capacity(line.len());
        let mut defaults = String::new();
        let mut rest = line;
        while let Some(character) = rest.chars().next() {
            rest = &rest[character.len_utf8()..];
            match character {
                '"' | '\'' => {}
                '$' => rest = self.variable(rest, &mut out, &mut defaults),
                '%' if self.has_specifiers => rest = self.specifier(rest, &mut out),
                '*' | '?' => out.push(ANY_NAME),
                '[' | '{' => match group_length(character, rest).filter(|_| is_in_path(&out)) {
                    Some(length) => {
                        rest = &rest[length..];
                        out.push(ANY_NAME);
                    }
                    None => out.push(character),
                },
                // What a command prints may be a folder.
                ')' | '`' if rest.trim_start_matches(QUOTES).starts_with('/') => out.extend([' ', VARIABLE]),
                _ => out.push(if character.is_control() { ' ' } else { character }),
            }
        }
        out + &defaults
    }

    /// `text` follows a `$`. Returns what follows the variable. A value as in `${NAME:-value}` goes to `defaults`.
    fn variable<'t>(&self, text: &'t str, out: &mut String, defaults: &mut String) -> &'t str {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(is_variable_name);
        let enclosed = |open| {
            let inside = text.strip_prefix(open)?;
            let length = group_length(open, inside)?;
            Some((&inside[..length - 1], &inside[length..]))
        };
        let bare = || text.split_at(text.find(|c| !is_variable_name(c)).unwrap_or(text.len()));
        let (name, rest) = enclosed('{').or(enclosed('(').filter(|(name, _)| is_name(name))).unwrap_or_else(bare);
        match self.variables.get(name).copied().flatten() {
            Some(value) => out.push_str(value),
            None => out.extend((!name.is_empty()).then_some(VARIABLE)),
        }
        if let Some((_, default)) = name.split_once(['-', '=']).filter(|(_, default)| is_one_word(default)) {
            defaults.extend([" ", default]);
        }
        rest
    }

    /// `text` follows a `%`. Returns what follows the specifier.
    fn specifier<'t>(&self, text: &'t str, out: &mut String) -> &'t str {
        let mut characters = text.chars();
        let value = match characters.next() {
            Some('%') | None => Some("%"),
            Some('E') => Some("/etc"),
            Some('S') => Some("/var/lib"),
            Some('t') => Some("/run"),
            Some('i') => self.instance,
            // `%I` turns the instance's dashes into slashes, and undoes its escapes.
            Some('I') => self.instance.filter(|instance| !instance.contains(['-', '\\'])),
            Some(_) => None,
        };
        match value {
            Some(value) => out.push_str(value),
            None => out.push(VARIABLE),
        }
        characters.as_str()
    }
}

/// The length of `text` up to and with the bracket that closes `open`, if that comes before the word ends.
fn group_length(open: char, text: &str) -> Option<usize> {
    let close = match open {
        '[' => b']',
        '{' => b'}',
        _ => b')',
    };
    let mut word = text.bytes().take(LONGEST_WORD).take_while(|byte| !byte.is_ascii_whitespace());
    word.position(|byte| byte == close).map(|at| at + 1)
}

/// Whether the last word of `text` has a slash.
fn is_in_path(text: &str) -> bool {
    text.chars().rev().take(LONGEST_WORD).take_while(|c| !c.is_whitespace() && !"=:,".contains(*c)).any(|c| c == '/')
}
