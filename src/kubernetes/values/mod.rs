//! Which values a flag takes: those that its type can read, within the limits that the program then sets.

mod advice;
mod api_server;
pub mod etcd;
mod forms;
mod kubelet;
mod types;

use super::flags::{self, Type};
use super::table::{Table, minors};
use super::{Program, Release};
use crate::diagnostic::common_rules::FLAG_VALUE;
use crate::diagnostic::{Diagnostic, closest};

const LIMITS: Table<7> = Table(include_str!("limits.tsv"));

fn finding(program: Program, flag: &str, is_sure: bool, advice: String) -> Diagnostic {
    let finding = match is_sure {
        true => Diagnostic::error(format!("{program} exits on this value of `--{flag}`")),
        false => Diagnostic::warning(format!("{program} may exit on this value of `--{flag}`, as other releases do")),
    };
    finding.rule(FLAG_VALUE).help(advice)
}

/// What is wrong if `program` cannot read `value` as the type of `flag`. This holds for each repeat of the flag.
pub fn check_type(program: Program, minor: u32, flag: &str, value: &str) -> Option<Diagnostic> {
    let fact = flags::fact(program, flag, minor)?;
    let advice = types::parse(program, minor, flag, fact.kind, value).err()?;
    let is_sure = fact.is_exact || minor <= program.newest_known() && flags::has_one_type(program, flag);
    Some(finding(program, flag, is_sure, advice))
}

/// One row of `limits.tsv`, for one release.
pub struct Limit {
    program: Program,
    release: Release,
    flag: &'static str,
    /// What must hold of other flags for the limit to apply, as the table's heading describes.
    pub condition: &'static str,
    form: &'static str,
    detail: &'static str,
}

pub fn limits(program: Program, release: Release, flag: &str) -> impl Iterator<Item = Limit> {
    let is_meant = move |key: &str| key == program.key() || key == "*" && program != Program::Etcd;
    let rows = LIMITS.find(&[flag]).filter(move |[_, programs, first, last, ..]| {
        programs.split(',').any(is_meant) && minors(first, last).contains(&release.minor)
    });
    rows.map(move |[flag, .., condition, form, detail]| Limit { program, release, flag, condition, form, detail })
}

impl Limit {
    /// `value` is the flag's last value, or one item if the flag is a list. Its type can read it.
    pub fn check(&self, value: &str) -> Option<Diagnostic> {
        let minor = self.release.minor;
        let kind = flags::fact(self.program, self.flag, minor).map_or(Type::Text, |fact| fact.kind);
        let advice = forms::check(self.form, self.detail, self.release, kind, value).err()?;
        let may_be_new = self.form == "choice"
            && self.program.surveyed().all(|asked| asked.minor < minor)
            && closest(value, self.detail.split(',')).is_none();
        Some(finding(self.program, self.flag, minor <= self.program.last_read() && !may_be_new, advice))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_limit_is_of_a_real_flag_and_a_known_form() {
        LIMITS.assert_searchable(1);
        for [flag, programs, first, last, condition, form, detail] in LIMITS.rows() {
            let exists = |key: &str, flag: &str| {
                let key = if key == "*" { "apiserver" } else { key };
                minors(first, last).take(40).any(|minor| flags::accepts(key, flag, minor))
            };
            let other = condition.trim_start_matches('!').split('=').next().filter(|other| *other != "-");
            for flag in other.into_iter().chain([flag]) {
                assert!(programs.split(',').all(|key| exists(key, flag)), "{programs} --{flag}");
            }
            let refuses = |value: &&str| {
                let kinds = [Type::Switch, Type::Integer(64), Type::Duration, Type::Text];
                kinds.into_iter().any(|kind| forms::check(form, detail, Release::UNKNOWN, kind, value).is_err())
            };
            let samples =
                ["", "-9999", "99999", "-1s", "true", "a*b", "a=b", "a:0", "1.1.1.1:0", "a://b", "::,::", " "];
            assert!(samples.iter().any(refuses) || form == "listen-urls" || form == "hosts", "--{flag} {form}");
        }
    }
}
