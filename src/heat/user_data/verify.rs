//! The proof that Heat would put a group's fragments together right.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::{Draft, Sources};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::format::cloud_config::START_UNIT;
use crate::format::read_files;
use crate::heat::conditions::{ALL_SET, NONE_SET, Variant};
use crate::heat::hidden::Form;
use crate::node::{File, NodeConfig};

/// One bad template can spoil every file, and the first few say enough.
const MOST_FAULTS: usize = 3;

/// The files in each part of a user data that has been read, by its text. Variants and groups share most parts.
pub type ReadParts = HashMap<String, Vec<Rc<File>>>;

impl<'a> Draft<'a> {
    /// What Heat resolves must equal a direct render with the same values, and that render must pass the lint rules.
    pub(super) fn verify(&self, sources: &mut Sources<'a>, diagnostics: &mut Diagnostics) {
        let system = &self.all_set().system;
        let has_stretches = self.hidden.all.iter().any(|secret| secret.form == Form::Stretch);
        let renders = sources.revealed.as_mut().filter(|_| has_stretches).unwrap_or(&mut sources.concealed);
        let whole = self.hidden.all.iter().filter(|secret| secret.form != Form::Stretch);
        let hidden_whole: BTreeSet<&String> = whole.map(|secret| &secret.file.path).collect();
        // The other variants differ too little to be worth the time of the lint rules. In a driver, which has many
        // stacks, they are read back only if an override could have spoilt them.
        let is_main = |variant: &Variant| [ALL_SET, self.late.given].contains(variant);
        let reads_all = !renders.job.params.is_driver() || !renders.job.templates.overrides().is_empty();
        for variant in (NONE_SET..=ALL_SET).filter(|variant| reads_all || is_main(variant)) {
            let direct = renders.with_samples(self.group, variant, diagnostics);
            if is_main(&variant) {
                renders.lint(self.group, variant, diagnostics);
            }
            let resolved = self.read_back(variant, &mut sources.read_parts);
            let is_lost = |file: &&Rc<File>| {
                resolved.file(&file.path).is_none_or(|found| found != *file && !hidden_whole.contains(&file.path))
            };
            let is_extra = |file: &&Rc<File>| {
                direct.file(&file.path).is_none() && !file.path.ends_with(START_UNIT) && system.other.is_empty()
            };
            for file in
                direct.files.iter().filter(is_lost).chain(resolved.files.iter().filter(is_extra)).take(MOST_FAULTS)
            {
                let error = Diagnostic::error(format!(
                    "in a Heat stack, {} would not be what a direct render gives",
                    file.path
                ));
                let place = direct.file(&file.path).and_then(|file| file.provenance.place.as_ref());
                diagnostics.push(error.at(place).help("a template may print a late value or ask whether it is set, but not compute from it; and beside one, write ${NAME} for a shell's $NAME"));
            }
        }
    }

    /// Each loose file is read as a document of its own, and all that is packed as another.
    fn read_back(&self, variant: Variant, known: &mut ReadParts) -> NodeConfig {
        let (head, foot) = (self.payload.head(), self.payload.foot());
        let loose = self.variants[variant].files.iter().filter(|file| self.is_loose(file));
        let parts = loose.map(|file| [head, &self.entry(file), &foot].concat());
        let mut files = Vec::new();
        for part in parts.chain([head.to_owned() + &self.ending(&[])]) {
            let read = |text: &String| read_files(text.as_bytes()).unwrap_or_default();
            files.extend_from_slice(known.entry(self.resolved(&part)).or_insert_with_key(read));
        }
        NodeConfig::new(files, Rc::default())
    }
}
