//! Owners, groups and shells that do not exist. Provisioning stops at the first, and the machine never boots.

use super::{Survey, is_users};
use crate::diagnostic::{Diagnostic, closest, rules};
use crate::params::Payload;
use crate::text::joined;

rules! {
    /// A file's owner is in neither the config nor the system.
    UNKNOWN_OWNER = ("unknown-owner", Host, Warning);
    /// A group that does not exist, or that Ignition cannot add a user to.
    UNKNOWN_GROUP = ("unknown-group", Host, Warning);
    /// A shell that the system lacks.
    UNKNOWN_SHELL = ("unknown-shell", Host, Warning);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Account {
    User,
    Group,
}

pub fn check(host: &Survey) {
    file_owners(host);
    passed_through_owners(host);
    service_accounts(host);
    users(host);
    new_groups(host);
}

impl Survey<'_> {
    /// The groups that the config makes, among them one for each of its users.
    fn own_groups(&self) -> impl Iterator<Item = &str> {
        let groups = self.passed_through("passwd", "groups").iter().filter_map(|group| group["name"].as_str());
        groups.chain(self.config.system.users.keys().map(String::as_str))
    }

    /// A warning, unless the account exists or is a number.
    fn unknown(&self, account: Account, name: &str) -> Option<Diagnostic> {
        let (kind, fix, known): (_, _, Vec<&str>) = match account {
            Account::User => {
                let own = self.config.system.users.keys().map(String::as_str);
                ("user", "add it to `users`", own.chain(self.stock.users().map(|name| name as &str)).collect())
            }
            Account::Group => {
                let known = self.own_groups().chain(self.stock.groups().map(|name| name as &str)).collect();
                ("group", "add it to `ignition.passwd.groups`", known)
            }
        };
        if name.parse::<u32>().is_ok() || known.contains(&name) || self.has_unseen_parts() {
            return None;
        }
        let help = closest(name, known)
            .map_or(format!("{fix}, or give its number"), |meant| format!("did you mean `{meant}`?"));
        Some(
            Diagnostic::warning(format!("neither the config nor {} has the {kind} `{name}`", self.stock.name()))
                .help(help),
        )
    }
}

const STOPS_THE_BOOT: &str = "provisioning stops when it cannot give a file its owner";

fn file_owners(host: &Survey) {
    for file in &host.config.files {
        let Some((user, group)) = file.owner.as_ref().and_then(|owner| owner.split_once(':')) else { continue };
        if let Some(warning) = host.unknown(Account::User, user).or_else(|| host.unknown(Account::Group, group)) {
            host.report(UNKNOWN_OWNER, file, None, warning.note(STOPS_THE_BOOT).blame(&["files", &file.path, "owner"]));
        }
    }
}

fn passed_through_owners(host: &Survey) {
    for list in ["files", "directories", "links"] {
        for (index, entry) in host.passed_through("storage", list).iter().enumerate() {
            for (key, account) in [("user", Account::User), ("group", Account::Group)] {
                let Some(warning) = entry[key]["name"].as_str().and_then(|name| host.unknown(account, name)) else {
                    continue;
                };
                let warning =
                    warning.note(STOPS_THE_BOOT).blame(&["ignition", "storage", list, &index.to_string(), key]);
                host.report_in(UNKNOWN_OWNER, "(other settings)", warning);
            }
        }
    }
}

fn service_accounts(host: &Survey) {
    // systemd-sysusers runs before any service, and a script may add an account too.
    let is_made_at_boot = |name: &str| {
        let mut files = host.config.files.iter().filter(|file| is_users(file));
        files.any(|file| {
            let text = file.text().unwrap_or_default();
            text.contains(name)
                && (file.path.contains("/sysusers.d/") || text.contains("useradd") || text.contains("groupadd"))
        })
    };
    for unit in host.units.values().filter(|unit| !unit.is_switched("DynamicUser", true)) {
        for (key, account) in [("User", Account::User), ("Group", Account::Group)] {
            for named in unit.names(&[key]).filter(|named| !named.name.contains('%') && !is_made_at_boot(named.name)) {
                let Some(warning) = host.unknown(account, named.name) else { continue };
                host.report(UNKNOWN_OWNER, named.file, Some(named.setting.line), warning.note("the unit cannot start"));
            }
        }
    }
}

fn users(host: &Survey) {
    for (name, user) in &host.config.system.users {
        for group in &user.groups {
            let Some(warning) = host.unknown(Account::Group, group).or_else(|| unjoinable(host, group)) else {
                continue;
            };
            let warning = warning.note(format!("provisioning stops when it cannot add `{name}` to a group"));
            host.report_in(UNKNOWN_GROUP, "(users)", warning.blame(&["users", name, "groups", group]));
        }
        if let Some(shell) = user.shell.as_ref().filter(|shell| !host.stock.has_shell(shell) && !host.provides(shell)) {
            let warning =
                Diagnostic::warning(format!("{} has no {shell}, so `{name}` cannot log in", host.stock.name()));
            let warning = warning.help("use /bin/bash, or add the shell with `files`");
            host.report_in(UNKNOWN_SHELL, "(users)", warning.blame(&["users", name, "shell"]));
        }
    }
}

fn unjoinable(host: &Survey, group: &str) -> Option<Diagnostic> {
    let is_stock = host.stock.groups().any(|known| known == group);
    let is_joinable =
        host.stock.joinable_groups().any(|known| known == group) || host.own_groups().any(|own| own == group);
    (host.payload == Payload::Ignition && is_stock && !is_joinable).then(|| {
        let joinable = joined(host.stock.joinable_groups(), ", ");
        Diagnostic::warning(format!(
            "{} keeps the group `{group}` outside /etc/group, where Ignition cannot add to it",
            host.stock.name()
        ))
        .help(format!("join it from a unit after the boot; Ignition can add to {joinable}"))
    })
}

fn new_groups(host: &Survey) {
    for (index, group) in host.passed_through("passwd", "groups").iter().enumerate() {
        let Some(name) = group["name"].as_str().filter(|_| group["shouldExist"] != false) else { continue };
        if host.stock.groups().any(|known| known == name) && host.stock.joinable_groups().all(|known| known != name) {
            let warning = Diagnostic::warning(format!(
                "{} has the group `{name}`, so Ignition fails to make it",
                host.stock.name()
            ));
            let warning =
                warning.help("choose another name").blame(&["ignition", "passwd", "groups", &index.to_string()]);
            host.report_in(UNKNOWN_GROUP, "(other settings)", warning);
        }
    }
}
