//! The API server's flags that contradict `audit`, `oidc` or `pod_security`.

use indexmap::IndexSet;

use crate::components::apiserver::policies::{ADMISSION, ADMISSION_FLAG, PARAMETERS, POD_SECURITY, flags_of};
use crate::components::model::{CommandLine, Facts, Setup, settings_in};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::IGNORED_SETTING;
use crate::layout::{folder_of, resolved};

pub fn check(Setup { facts, .. }: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    for (parameter, flags) in PARAMETERS {
        // What only `hardening` has turned on is left to its own rule.
        let Some(place) = facts.params.place(parameter) else { continue };
        let ours = flags_of(facts, flags);
        let values = |line: &CommandLine, flag: &str| -> Vec<String> {
            let args = line.args().filter(|(name, _)| *name == flag);
            args.map(|(_, arg)| facts.resolver.with_given_paths(&line.value(arg, None))).collect()
        };
        for flag in ours.args().map(|(flag, _)| flag).collect::<IndexSet<_>>() {
            if line.is_users(flag) && values(line, flag) != values(&ours, flag) {
                let warning =
                    Diagnostic::warning(format!("`{flag}` in `extra_args` goes over what `{parameter}` says"));
                let warning = warning.rule(IGNORED_SETTING).at(line.place(flag)).also(place, "overridden");
                found.push(warning.help(format!("remove the flag, and say it in `{parameter}`")));
            }
        }
    }
    found.extend(other_authentication(facts, line));
    found.extend(other_admission(facts, line));
}

fn other_authentication(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "authentication-config";
    facts.given.oidc.as_ref().and(line.text(flag)).filter(|path| !path.is_empty())?;
    let error = Diagnostic::error(format!("the API server takes either `{flag}` or `oidc`"));
    let error = error.rule(IGNORED_SETTING).at(line.place(flag)).also(facts.params.place("oidc"), "the other");
    Some(error.help("remove `oidc`, and list that provider under `jwt` in the file"))
}

/// A standard that silently does not hold is worse than none, so this is an error wherever it can be seen.
fn other_admission(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    facts.given.pod_security.as_ref()?;
    let report = |finding: Diagnostic, flag| {
        finding.rule(IGNORED_SETTING).at(line.place(flag)).also(facts.params.place("pod_security"), "ignored")
    };
    let disable = "disable-admission-plugins";
    if line.items(disable).contains(&"PodSecurity") {
        let error = Diagnostic::error("`pod_security` needs the admission plugin PodSecurity");
        return Some(report(error, disable).help("take the plugin off this list, or remove `pod_security`"));
    }
    let path = line.text(ADMISSION_FLAG).unwrap_or_default();
    if !line.is_users(ADMISSION_FLAG) || path == ADMISSION {
        return None;
    }
    let help = format!("name a file whose `plugins` have the entry `{{name: PodSecurity, path: {POD_SECURITY}}}`");
    let file = facts.users_file(path).filter(|file| !file.is_declared_secret());
    let Some(settings) = file.and_then(settings_in) else {
        let finding = match path {
            "" => Diagnostic::error("without this flag the API server does not read `pod_security`"),
            _ => Diagnostic::warning("kubekiln cannot see whether this file leads the API server to `pod_security`"),
        };
        return Some(report(finding, ADMISSION_FLAG).help(help));
    };
    let entry = settings.items_of("plugins").iter().find(|entry| entry.text_of("name") == Some("PodSecurity"));
    let named = entry.filter(|entry| entry.get("configuration").is_none()).and_then(|entry| entry.text_of("path"));
    let error =
        Diagnostic::error(format!("with {path} as its admission settings, the API server ignores `pod_security`"));
    named
        .is_none_or(|named| resolved(folder_of(path), named) != POD_SECURITY)
        .then(|| report(error, ADMISSION_FLAG).help(help))
}
