//! Files with a login on each line, of which only one field is secret.

use super::{Found, Kind, WAIVER, range_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    /// The API server's `TOKEN,user,uid,groups`, and the same with a password.
    ApiLogins,
    /// PostgreSQL's `host:port:database:user:PASSWORD`.
    Pgpass,
}

impl Table {
    pub(super) fn find(self, text: &str) -> impl Iterator<Item = Found> {
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.contains(WAIVER));
        let fields = lines.filter_map(move |line| self.secret_in(line)).filter(|field| !field.starts_with("<secret"));
        fields.map(|field| Found { kind: Kind::Credential, range: range_of(text, field) })
    }

    /// A line that has another form is secret as a whole.
    fn secret_in(self, line: &str) -> Option<&str> {
        let field = match self {
            Self::ApiLogins => line.split_once(if line.starts_with('"') { "\"," } else { "," }).map(|(first, _)| first),
            Self::Pgpass if line.starts_with('#') && line.matches(':').count() < 4 => return None,
            Self::Pgpass => line.splitn(5, ':').nth(4),
        };
        Some(field.unwrap_or(line)).filter(|field| !field.is_empty())
    }
}
