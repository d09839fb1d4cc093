//! Reads kubekiln's own update script as the files, units and users that it carries.

use std::rc::Rc;

use super::{Outcome, UserDataReader, base64};
use crate::diagnostic::Diagnostic;
use crate::node::{File, UnitState, User, parse_owner};
use crate::source::Source;

const DESCRIPTION: &str = "\ndescribe() {\n";

pub fn is_update_script(text: &str) -> bool {
    text.contains("want_file()") && text.contains(DESCRIPTION)
}

impl UserDataReader {
    pub(super) fn update_script(&mut self, source: &Rc<Source>) -> Outcome {
        self.kinds.push("kubekiln update script".to_owned());
        let (program, description) = source.text.split_once(DESCRIPTION).unwrap_or_default();
        let first_line = program.lines().count() + 2;
        let mut statement = String::new();
        for (index, line) in description.split_inclusive('\n').enumerate() {
            if statement.is_empty() && line.trim_end() == "}" {
                return Ok(());
            }
            statement += line;
            // A quoted word may go on over several lines, and can only end on one that has a quote.
            let may_end = statement.len() == line.len() || line.contains('\'');
            let Some(words) = may_end.then(|| shlex::split(&statement)).flatten() else { continue };
            statement.clear();
            if self.statement(&words, source, first_line + index).is_none() {
                let error = Diagnostic::error(format!("line {} of {} is damaged", first_line + index, source.name));
                return Err(error.help("render the script again").into());
            }
        }
        Err(Diagnostic::error(format!("{} is cut short", source.name)).help("render the script again").into())
    }

    /// `None` if the statement is not as kubekiln writes it.
    fn statement(&mut self, words: &[String], source: &Rc<Source>, line: usize) -> Option<()> {
        let optional = |word: &String| Some(word.clone()).filter(|word| !word.is_empty());
        let list = |word: &String, separator| word.split_terminator(separator).map(str::to_owned).collect();
        match (words.first().map(String::as_str), words.get(1..).unwrap_or_default()) {
            (Some("want_file"), [path, mode, owner, .., content]) => {
                let file = File::new(path, base64(content)?, u32::from_str_radix(mode, 8).ok()?);
                self.add(File { owner: parse_owner(owner), ..file }, Some(&source.line_span(line)));
            }
            (Some("want_unit"), [name, state, ..]) => {
                self.system.units.insert(name.clone(), UnitState::named(state)?);
            }
            (Some("want_user"), [name, groups, shell, password_hash, keys]) => {
                let user = User {
                    ssh_authorized_keys: list(keys, '\n'),
                    groups: list(groups, ','),
                    shell: optional(shell),
                    password_hash: optional(password_hash),
                };
                self.system.users.insert(name.clone(), user);
            }
            (Some("want_file" | "want_unit" | "want_user"), _) => return None,
            _ => {}
        }
        Some(())
    }
}
