//! The steps in which a master applies the add-ons, one on each line. `templates/common/addons.sh` takes them.

use std::fmt::Write;
use std::rc::Rc;

use super::ledgers::ledger;
use crate::components::addons;
use crate::components::model::Facts;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::ADDON;
use crate::layout::{ADDON_DIRECTORY, ADDON_PLAN};
use crate::node::{File, Maker};
use crate::params::{Form, Manifest};

const SCRIPT: &str = "common/addons.sh";
/// The steps that the script of an earlier release does not know.
const NEWER_STEPS: [&str; 4] = ["add-file", "add-kustomize", "add-url", "drop-proxy"];

/// kubekiln's own add-ons come first, since nodes cannot join without them. Then namespaces, CRDs and the rest.
///
/// `files` are the master's, without those of `addons.manifests`.
pub fn plan(files: &[Rc<File>], facts: &Facts) -> File {
    let manifests = &facts.params.manifests;
    let (built_in, users): (Vec<_>, Vec<_>) = files
        .iter()
        .filter(|file| file.path.starts_with(ADDON_DIRECTORY))
        .partition(|file| file.provenance.template.is_some());
    let mut text: String = built_in.iter().map(|file| whole(&file.path)).collect();
    if addons::needs(facts).drops_proxy {
        text += "drop-proxy - - the removal of kube-proxy\n";
    }
    for (kind, is_namespace) in [("namespace", true), ("crd", false)] {
        for manifest in manifests.iter().filter(|manifest| manifest.is_plain()) {
            for document in manifest.early.iter().filter(|document| document.is_namespace == is_namespace) {
                let name = document.name.replace(char::is_whitespace, "_");
                let _ =
                    writeln!(text, "{kind} {},{} {name} {}", document.first_line, document.last_line, manifest.path);
            }
        }
        // These find their own namespaces and CRDs on the master, so the whole file goes early.
        let goes_now = |manifest: &&Manifest| {
            let has_namespace = manifest.early.iter().any(|document| document.is_namespace);
            goes_early(manifest) && has_namespace == is_namespace
        };
        text.extend(manifests.iter().filter(goes_now).map(step));
    }
    text.extend(users.iter().map(|file| whole(&file.path)));
    text.extend(manifests.iter().filter(|manifest| !goes_early(manifest)).map(step));
    ledger(ADDON_PLAN, text, Maker::AddonPlan)
}

fn goes_early(manifest: &Manifest) -> bool {
    !manifest.is_plain() && !manifest.early.is_empty()
}

fn whole(path: &str) -> String {
    format!("file - - {path}\n")
}

fn step(manifest: &Manifest) -> String {
    let kind = match manifest.form {
        _ if manifest.is_plain() => return whole(&manifest.path),
        Form::File => "add-file",
        Form::Kustomization => "add-kustomize",
        Form::Url { .. } => "add-url",
    };
    format!("{kind} {} {} {}\n", manifest.apply, manifest.namespace.as_deref().unwrap_or("-"), manifest.path)
}

/// An error if the user's own version of the script reads the plan, and lacks one of its steps.
pub fn unknown_step(plan: &File, files: &[Rc<File>]) -> Option<Diagnostic> {
    let script = files.iter().find(|file| file.provenance.template == Some(SCRIPT))?;
    let text = script.text().filter(|text| text.contains(ADDON_PLAN))?;
    let mut steps = plan.text()?.lines().filter_map(|line| line.split(' ').next());
    let step = steps.find(|step| NEWER_STEPS.contains(step) && !text.contains(step))?;
    let error = Diagnostic::error(format!("this override lacks the step `{step}`, which the cluster's add-ons need"));
    let help = format!("make your changes again on `kubekiln templates export {SCRIPT}`");
    Some(error.rule(ADDON).at(script.provenance.place.as_ref()).help(help))
}
