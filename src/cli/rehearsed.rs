//! Reads the user's parameters as a rehearsal has them.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::console::Console;
use super::inputs::Loaded;
use crate::checks;
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::params::{Params, Secrets};
use crate::rehearsal::parameters::{Changes, Stage, rehearse};
use crate::rehearsal::{Access, Folder, Record};
use crate::secrets::Bundle;

/// The rehearsal that a command for `--ssh` leads to. Its ssh config, keys and parameters then always go together.
pub fn folder_of(ssh: &str) -> Option<Folder> {
    let words = shlex::split(ssh)?;
    let config = |(index, word): (usize, &String)| match word.strip_prefix("-F")? {
        "" => words.get(index + 1).cloned(),
        joined => Some(joined.to_owned()),
    };
    words.iter().enumerate().filter_map(config).find_map(|config| Folder::of_ssh_config(Path::new(&config)))
}

pub fn refuse_classic(real: &Params, console: &mut Console) -> Result<()> {
    if real.is_classic() {
        let error = Diagnostic::error(
            "`try` boots Flatcar and Fedora CoreOS, and Container Linux has no release site any more",
        );
        let error = error.at(real.place("os").or(real.place("kube_version")));
        bail!(console.diagnostics.refuse(error.help("to try the current stack, set `os: flatcar` and v1.29 or later")));
    }
    Ok(())
}

/// `real` has opened no secret. The result has the rehearsal's bundle.
pub fn load(real: Loaded, folder: &Folder, record: &Record, console: &mut Console) -> Result<(Loaded, Changes)> {
    let cluster = &real.params.cluster;
    ensure!(
        (&cluster.cluster_name, cluster.os) == (&record.cluster_name, record.os),
        "{} holds a rehearsal of the cluster `{}` on {}, and this is `{}` on {}; `kubekiln try down` removes it, and \
         `try up --dir` makes one beside it",
        folder.path.display(),
        record.cluster_name,
        record.os,
        cluster.cluster_name,
        cluster.os
    );
    let Loaded { params, templates, layers, mut reader, .. } = real;
    let public_key = Access(folder).public_key()?;
    let stage = Stage { guests: &record.guests, public_key: &public_key, with_secrets: record.with_secrets };
    // The warnings about the real parameters have been given. Any others are about what `try` has set.
    let mut found = Diagnostics::default();
    let read = rehearse(&layers, &params, &stage, reader.get_mut(), &mut found).and_then(|(layers, changes)| {
        Ok((checks::parameters::load(&layers, Secrets::Read, reader.get_mut(), &mut found)?, layers, changes))
    });
    let errors = found.iter().filter(|finding| finding.severity == Severity::Error);
    console
        .diagnostics
        .extend(errors.map(|error| error.clone().note("this is with the rehearsal's changes to the parameters")));
    let (params, layers, changes) = read?;
    console.diagnostics.stop_on_error()?;
    Ok((Loaded { params, templates, bundle: Bundle::read_whole(&folder.bundle())?, layers, reader }, changes))
}
