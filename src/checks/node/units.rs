//! Rules for systemd units. systemd drops what it cannot parse, and carries on.

use super::Findings;
use crate::diagnostic::common_rules::UNIT;
use crate::diagnostic::{Diagnostic, closest, rules};
use crate::node::{NodeConfig, UNIT_DIRECTORY, UnitState};
use crate::params::Os;
use crate::text::unit_file::{Setting, parse, words};

rules! {
    /// An unescaped `%` in a unit.
    SPECIFIER = ("specifier", UserData, Error);
}

const SECTIONS: &str = "Unit Install Service Socket Timer Path Mount Automount Swap Slice Scope";
const SPECIFIERS: &str = "aAbBCdDEfgGhHiIjJlLmMnNopPqsStTuUvVwWyY";
/// The common keys only. An unknown key is reported only if it is one letter away from one of these.
const COMMON_KEYS: &str = "Description Documentation After Before Wants Requires Conflicts BindsTo PartOf WantedBy RequiredBy \
    ExecStart ExecStartPre ExecStartPost ExecStop ExecStopPre ExecStopPost ExecReload Environment EnvironmentFile Restart RestartSec \
    RemainAfterExit TimeoutStartSec TimeoutStopSec WorkingDirectory ConditionPathExists OnCalendar OnBootSec";

pub fn check(findings: &mut Findings, text: &str, config: &NodeConfig, os: Option<Os>) {
    let (settings, bad) = parse(text);
    for line in bad.into_iter().take(3) {
        let error = Diagnostic::error("systemd cannot read this line");
        findings.add(
            UNIT,
            Some(line),
            error.help("write `Key=value` below a `[Section]`, and end a line that goes on with a backslash"),
        );
    }
    let is_broken_off = |line: &str| {
        line.ends_with([' ', '\t']) && line.trim_end().ends_with('\\') && !line.trim_start().starts_with(['#', ';'])
    };
    if let Some(index) = text.lines().position(is_broken_off) {
        let error = Diagnostic::error("a blank follows the backslash, so systemd does not join the next line");
        findings.add(UNIT, Some(index + 1), error.help("remove the blank"));
    }
    for setting in &settings {
        check_setting(findings, setting, os);
        check_specifiers(findings, setting);
    }
    let Some((unit, dropin)) = findings.file.unit() else { return };
    let base =
        config.file(&format!("{UNIT_DIRECTORY}{unit}")).and_then(|file| file.text()).filter(|text| text.contains('['));
    if unit.ends_with(".service") && !text.is_empty() {
        check_commands(findings, &settings, dropin.map(|_| base.map(|base| parse(base).0)));
    }
    let is_enabled = config.system.units.get(unit) == Some(&UnitState::Enabled);
    let installs = |file: &std::rc::Rc<crate::node::File>| {
        file.unit().is_some_and(|(name, _)| name == unit) && file.text().is_some_and(|text| text.contains("[Install]"))
    };
    if dropin.is_none() && is_enabled && !text.contains("[Install]") && !config.files.iter().any(installs) {
        let error = Diagnostic::error("the unit is enabled, but has no [Install] section, so it never starts");
        findings.add(UNIT, None, error.help("add `[Install]` with `WantedBy=multi-user.target`"));
    }
}

fn check_setting(findings: &mut Findings, setting: &Setting, os: Option<Os>) {
    let Setting { section, key, value, .. } = setting;
    let mut refuse =
        |message: String, help: String| findings.add(UNIT, Some(setting.line), Diagnostic::error(message).help(help));
    if !SECTIONS.split(' ').any(|known| known == *section) && !section.starts_with("X-") {
        return refuse(
            format!("systemd has no section [{section}]"),
            crate::diagnostic::suggest(section, SECTIONS.split(' ')),
        );
    }
    if !COMMON_KEYS.split_whitespace().any(|known| known == *key) {
        let meant = closest(key, COMMON_KEYS.split_whitespace())
            .filter(|meant| strsim::damerau_levenshtein(&meant.to_lowercase(), &key.to_lowercase()) <= 1);
        return meant
            .into_iter()
            .for_each(|meant| refuse(format!("systemd has no setting `{key}`"), format!("did you mean `{meant}`?")));
    }
    if !key.starts_with("Exec") && *key != "Environment" {
        return;
    }
    let is_unquoted = |(at, _): &(usize, &str)| words(&value[..*at]).is_some();
    let comment = value.match_indices(" #").chain(value.match_indices("\t#")).find(is_unquoted);
    if let Some((at, _)) = comment.filter(|_| *key == "Environment") {
        let warning =
            Diagnostic::warning("systemd has no comments at the end of a line, and logs each word of this one");
        findings.add(UNIT, Some(setting.line), warning.help("move the comment to a line of its own"));
        return check_setting(findings, &Setting { value: value[..at].to_owned(), ..*setting }, os);
    }
    let Some(words) = words(value) else {
        return refuse(
            format!("a quote in `{key}` is never closed"),
            "close it, or write a literal quote as \\\"".to_owned(),
        );
    };
    let program = words.first().map_or("/", |word| word.trim_start_matches(['-', '@', '+', '!', ':']));
    let is_relative = !program.starts_with(['/', '%'])
        && (program.contains('/') || program.starts_with('$') || os == Some(Os::ContainerLinux));
    if key.starts_with("Exec") && is_relative {
        refuse(
            format!("the program of `{key}` is not an absolute path"),
            "write the whole path, with no variable in it".to_owned(),
        );
    } else if *key == "Environment" && words.iter().any(|word| !word.contains('=')) {
        refuse(
            "systemd drops the part of this value that follows a blank".to_owned(),
            "quote the whole assignment: Environment=\"NAME=a b\"".to_owned(),
        );
    }
}

fn check_specifiers(findings: &mut Findings, setting: &Setting) {
    for word in setting.value.replace("%%", "").split(' ') {
        let is_mistake = |(at, _): (usize, &str)| {
            let before = &word[..at];
            let after = &word.as_bytes()[at + 1..];
            let Some(next) = after.first().filter(|next| next.is_ascii_alphanumeric()) else { return false };
            // `%c3` in a URL and `date +%s` are valid specifiers, and are silently replaced.
            let is_percent_encoding =
                before.contains("://") && after.get(..2).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit));
            !SPECIFIERS.contains(char::from(*next))
                || is_percent_encoding
                || before.trim_start_matches(['"', '\'']) == "+"
        };
        if word.match_indices('%').any(is_mistake) {
            let error = Diagnostic::error(format!("systemd takes the `%` in `{}` for a specifier", setting.key));
            return findings.add(SPECIFIER, Some(setting.line), error.help("write `%%`"));
        }
    }
}

/// `base` is `None` for a unit's own file, and `Some(None)` for a drop-in of a unit that the config does not hold.
fn check_commands(findings: &mut Findings, settings: &[Setting], base: Option<Option<Vec<Setting>>>) {
    let inherited = match &base {
        Some(None) => return,
        Some(Some(base)) => base.as_slice(),
        None => &[],
    };
    let all = || inherited.iter().chain(settings).filter(|setting| setting.section == "Service");
    let commands = all()
        .filter(|setting| setting.key == "ExecStart")
        .fold(0, |count, setting| if setting.value.is_empty() { 0 } else { count + 1 });
    let is_oneshot = all().rfind(|setting| setting.key == "Type").is_some_and(|setting| setting.value == "oneshot");
    if commands == 0 && !all().any(|setting| setting.key == "ExecStop" || setting.key == "SuccessAction") {
        findings.add(
            UNIT,
            None,
            Diagnostic::error("the service has no `ExecStart`")
                .help("add one under [Service]; to change a unit that exists, use a drop-in"),
        );
    } else if commands > 1 && !is_oneshot {
        let help = if base.is_some() {
            "clear the first with an empty `ExecStart=`"
        } else {
            "use `ExecStartPre`, or `Type=oneshot`"
        };
        findings.add(UNIT, None, Diagnostic::error("the service has more than one `ExecStart`").help(help));
    }
}
