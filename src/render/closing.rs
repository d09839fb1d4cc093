//! Files that only root may read, although they hold no secret.
//!
//! In user data a closed mode means a secret. The last line of such a file tells `diff` and `show` that it is none.

use crate::node::{File, NO_SECRET};

/// A template's output without that line, and whether it had it. Merging settings into the text would lose a comment.
pub fn split(mut text: String) -> (String, bool) {
    let rest = text.trim_end().strip_suffix(NO_SECRET.trim_end()).filter(|rest| rest.ends_with('\n')).map(str::len);
    text.truncate(rest.unwrap_or(text.len()));
    (text, rest.is_some())
}

pub fn closed(mut file: File) -> File {
    file.mode &= 0o700;
    if !file.provenance.secret {
        file.content.extend(NO_SECRET.as_bytes());
    }
    file
}
