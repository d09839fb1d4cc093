//! Reads the files that a stack's node unpacks, as if the user data had held them one by one.

use std::rc::Rc;

use super::{Outcome, UserDataReader};
use crate::diagnostic::Diagnostic;
use crate::format::packed::{self, ARCHIVE, UNITS, VALUES};
use crate::limits;
use crate::node::File;
use crate::params::Payload;
use crate::source::{Source, Span};

impl UserDataReader {
    /// Puts an archive's files in its place. What unpacks it is left out too, unless it was edited.
    pub(super) fn unpack(&mut self) -> Outcome {
        let find = |path| self.files.iter().find(|file| file.path == path).cloned();
        let (Some(archive), values) = (find(ARCHIVE), find(VALUES)) else { return Ok(()) };
        let text = |file: &Rc<File>| String::from_utf8_lossy(&file.content).into_owned();
        let values = values.as_ref().map(text);
        let machinery = [&packed::ignition_machinery()[..], &[packed::script(Payload::CloudConfig)]].concat();
        self.files.retain(|file| ![ARCHIVE, VALUES].contains(&file.path.as_str()) && !machinery.contains(file));
        self.system.units.retain(|name, _| !UNITS.contains(&name.as_str()));
        self.add_archive(&text(&archive), values.as_deref(), archive.provenance.place.as_ref())
    }

    /// An archive that nodes fetch from `user_data_url`.
    pub(super) fn hosted_archive(&mut self, source: &Rc<Source>) -> Outcome {
        self.kinds.push("packed files".to_owned());
        self.add_archive(&source.text, None, Some(&source.line_span(1)))
    }

    fn add_archive(&mut self, archive: &str, values: Option<&str>, place: Option<&Span>) -> Outcome {
        let refusal = |reason: &str| Box::new(Diagnostic::error(format!("the packed files {reason}")).at(place));
        let growth = packed::most_growth(archive, values.unwrap_or_default());
        let over = format!("unpack to over the limit of {}", limits::in_mib(limits::DECOMPRESSED_BYTES));
        self.budget = self.budget.checked_sub(growth).ok_or_else(|| refusal(&over))?;
        let files = packed::unpack(archive, values).ok_or_else(|| refusal("are damaged"))?;
        files.into_iter().for_each(|file| self.add(file, place));
        Ok(())
    }
}
