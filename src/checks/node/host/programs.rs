//! The programs and environment files that units name.

use super::{Survey, is_users};
use crate::diagnostic::{Diagnostic, Rule, closest, rules};
use crate::layout::{KUBECTL, KUBELET_PROGRAM};
use crate::node::File;
use crate::params::Os;
use crate::secret_scan::PLACEHOLDER;
use crate::text::unit_file::{Setting, words};

rules! {
    /// A unit's program lacks its `x` bit or its `#!` line.
    NOT_EXECUTABLE = ("not-executable", Host, Error);
    /// On Fedora CoreOS, a unit runs a program from `/opt`, `/srv` or a home folder without `/usr/bin/env`.
    SELINUX_PROGRAM = ("selinux-program", Host, Warning);
    /// Nothing puts a unit's program or environment file on the node.
    MISSING_PROGRAM = ("missing-program", Host, Warning);
}

/// The system brings nothing here, so what a unit runs from one of these must come from the config.
const EMPTY_FOLDERS: [&str; 5] = ["/opt/", "/home/", "/root/", "/usr/local/bin/", "/usr/local/sbin/"];
/// What is in these folders has, or may have, an SELinux type that systemd may not execute. Any other program may.
const NOT_FOR_SYSTEMD: [&str; 8] =
    ["/opt/", "/var/opt/", "/home/", "/var/home/", "/root/", "/var/roothome/", "/srv/", "/var/srv/"];
const ENV: &str = "/usr/bin/env";
/// kubekiln downloads these.
const DOWNLOADED: [&str; 3] = [KUBELET_PROGRAM, KUBECTL, "/opt/cni/bin/"];
/// The system writes these for units to read.
const STOCK_ENVIRONMENTS: [&str; 6] =
    ["/etc/environment", "/etc/os-release", "/etc/locale.conf", "/etc/sysconfig/", "/etc/flatcar/", "/etc/coreos/"];

pub fn check(host: &Survey) {
    let settings = host.units.values().flat_map(|unit| &unit.settings).filter(|(file, _)| is_users(file));
    for (file, setting) in settings {
        let words = words(&setting.value).unwrap_or_default();
        let Some(first) = words.first() else { continue };
        let mut path = first.trim_start_matches(['-', '@', '+', '!', ':']);
        let may_fail = first[..first.len() - path.len()].contains('-');
        if setting.key.starts_with("Exec")
            && host.os == Some(Os::FedoraCoreos)
            && starts_with_any(path, &NOT_FOR_SYSTEMD)
        {
            host.report(SELINUX_PROGRAM, file, Some(setting.line), forbidden_by_selinux(path, setting));
        }
        let is_through_env = path == ENV && words.get(1).is_some_and(|next| next.starts_with('/'));
        if is_through_env {
            path = &words[1];
        }
        let found = match setting.key {
            _ if path.contains(['%', '*']) => None,
            "EnvironmentFile"
                if !may_fail && path.starts_with("/etc/") && !starts_with_any(path, &STOCK_ENVIRONMENTS) =>
            {
                missing(host, path, setting)
            }
            key if key.starts_with("Exec") => match host.config.file(path) {
                Some(program) => unrunnable(host, program, may_fail, is_through_env),
                None if !may_fail && starts_with_any(path, &EMPTY_FOLDERS) && !starts_with_any(path, &DOWNLOADED) => {
                    missing(host, path, setting)
                }
                None => None,
            },
            _ => None,
        };
        if let Some((rule, finding)) = found {
            host.report(rule, file, Some(setting.line), finding);
        }
    }
}

fn starts_with_any(path: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| path.starts_with(start))
}

/// The lines of the user's own units and scripts. One that is a secret may be just a placeholder.
fn users_lines<'a>(host: &Survey<'a>) -> impl Iterator<Item = &'a str> {
    let is_run = |file: &File| file.unit().is_some() || file.mode & 0o111 != 0 || file.path.ends_with(".sh");
    host.config
        .files
        .iter()
        .filter(move |file| is_users(file) && is_run(file))
        .filter_map(|file| file.text())
        .flat_map(str::lines)
}

fn forbidden_by_selinux(path: &str, setting: &Setting) -> Diagnostic {
    Diagnostic::warning(format!("SELinux on Fedora CoreOS may not let systemd run {path}"))
        .help(format!("write `{}={ENV} {path}`, or put the program in /usr/local/bin", setting.key))
}

/// env gives a script without `#!` to the shell, which systemd does not.
fn unrunnable(
    host: &Survey,
    program: &File,
    may_fail: bool,
    is_through_env: bool,
) -> Option<(&'static Rule, Diagnostic)> {
    let path = &program.path;
    let is_readable = !program.content.starts_with(PLACEHOLDER.as_bytes());
    let (problem, help) =
        if program.mode & 0o111 == 0 && !users_lines(host).any(|line| line.contains("chmod") || line == PLACEHOLDER) {
            let mode = if program.is_world_readable() { "0755" } else { "0700" };
            (format!("{path} has the mode {:04o}", program.mode), format!("give it `mode: {mode}`"))
        } else if is_readable
            && !is_through_env
            && program.text().is_some_and(|text| !text.trim_start_matches('\u{feff}').starts_with("#!"))
        {
            (format!("{path} does not begin with `#!`"), "make `#!/bin/sh` its first line".to_owned())
        } else {
            return None;
        };
    let message = format!("{problem}, so systemd cannot run it");
    let finding = if may_fail { Diagnostic::warning(message) } else { Diagnostic::error(message) };
    Some((NOT_EXECUTABLE, finding.help(help).blame_name(&["files", path])))
}

fn missing(host: &Survey, path: &str, setting: &Setting) -> Option<(&'static Rule, Diagnostic)> {
    let folder = path.rsplit_once('/').map_or(path, |(folder, _)| folder);
    // A command that names the file or its folder, other than by running it, may well put it there.
    let may_make_it = |line: &str| {
        let command = line.split_once('=').filter(|(key, _)| key.starts_with("Exec") || *key == "EnvironmentFile");
        let arguments = command.map_or(line, |(_, value)| value.split_once(' ').map_or("", |(_, arguments)| arguments));
        arguments.contains(folder) || arguments.starts_with(PLACEHOLDER)
    };
    if host.parameters.is_none() || host.provides(path) || host.has_unseen_parts() || users_lines(host).any(may_make_it)
    {
        return None;
    }
    let meant = closest(path, host.config.files.iter().map(|file| file.path.as_str()));
    let help = meant.map_or("add it to `files`".to_owned(), |meant| format!("did you mean {meant}?"));
    let warning = Diagnostic::warning(format!("nothing puts {path} on the node, and `{}` needs it", setting.key));
    Some((MISSING_PROGRAM, warning.help(help)))
}
