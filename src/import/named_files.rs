//! The files that flags name, and those that such a file names in turn. They are among the inputs, under their last name.

use std::collections::{HashSet, VecDeque};

use super::Input;
use super::draft::{Draft, Named};
use crate::layout::{folder_of, resolved};
use crate::node::File;
use crate::secret_scan;

/// Returns the names of the inputs that it used.
pub fn attach(draft: &mut Draft, spare: &[&Input]) -> Vec<String> {
    let (mut used, mut done) = (Vec::new(), HashSet::new());
    let mut wanted = VecDeque::from(std::mem::take(&mut draft.named));
    while let Some(Named { path, scope, origin }) = wanted.pop_front() {
        let entry: Vec<&str> = scope.iter().map(String::as_str).chain(["files", &path]).collect();
        if draft.get(&["files", &path]).is_some() || !done.insert(entry.join("\n")) {
            continue;
        }
        let Some(input) = find(&path, spare) else {
            let message = format!("the file {} is not among the inputs", secret_scan::conceal(&path));
            draft.leave(origin.span(), message, "copy it from a node and import it too, or add it to `files`");
            continue;
        };
        let mut file = File::new(&path, input.bytes.clone(), 0o644);
        if let Some(text) = file.text() {
            let text = draft.moved.iter().fold(text.to_owned(), |text, (theirs, ours)| text.replace(theirs, ours));
            // Only once, since a relative name in a file that names itself would never end.
            if !used.contains(&input.name) {
                let words = text.split(|c: char| c.is_whitespace() || "\"',{}[]".contains(c));
                let paths =
                    words.filter(|word| find(word, spare).is_some()).map(|word| resolved(folder_of(&path), word));
                wanted.extend(paths.map(|path| Named { path, scope: scope.clone(), origin: origin.clone() }));
            }
            file.content = text.into_bytes();
        }
        file.provenance.has_api_logins = input.file_name().ends_with(".csv");
        draft.set_source(&entry, &file, &origin);
        used.push(input.name.clone());
    }
    used
}

/// Of two inputs with one name, the path that was given tells which is meant.
fn find<'a>(path: &str, spare: &[&'a Input]) -> Option<&'a Input> {
    let shared_parts =
        |input: &&Input| input.name.rsplit('/').zip(path.rsplit('/')).take_while(|(a, b)| a == b).count();
    spare.iter().copied().filter(|input| path.rsplit('/').next() == Some(input.file_name())).max_by_key(shared_parts)
}
