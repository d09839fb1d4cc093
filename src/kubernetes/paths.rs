//! Which flags name a file or a folder, and what the program does with it.

use super::Program;
use super::table::Table;

const PATHS: Table<3> = Table(include_str!("paths.tsv"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It must be there when the program starts.
    Reads,
    /// The program starts without it, but must be able to see it.
    MayRead,
    /// The program makes it. For a file it needs the folder, in which it also puts rotated copies.
    Writes,
    /// A socket on which another program listens.
    Connects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedPath<'a> {
    /// As it was written, so it may be relative.
    pub path: &'a str,
    pub access: Access,
    pub is_folder: bool,
}

/// The paths in one `value` of `flag`, which is spelt with dashes. Most flags have none, and a few have several.
pub fn named<'a>(program: Program, flag: &str, value: &'a str) -> Vec<NamedPath<'a>> {
    let Some([.., usage]) = PATHS.find(&[program.key(), flag]).next() else { return Vec::new() };
    let access = match usage.split('-').next() {
        Some("reads") => Access::Reads,
        Some("may") => Access::MayRead,
        Some("writes") => Access::Writes,
        _ => Access::Connects,
    };
    let paths = paths_in(flag, value).into_iter().filter(|path| !path.is_empty());
    paths.map(|path| NamedPath { path, access, is_folder: usage.ends_with("folder") }).collect()
}

fn paths_in<'a>(flag: &str, value: &'a str) -> Vec<&'a str> {
    let items = value.split(',');
    let is_stream = |path: &&str| ["/dev/stdout", "/dev/stderr", "/dev/null"].contains(path);
    match flag {
        "tls-sni-cert-key" => value.split(':').next().unwrap_or_default().split(',').map(str::trim).collect(),
        "auth-token" => {
            items.filter_map(|item| item.strip_prefix("pub-key=").or(item.strip_prefix("priv-key="))).collect()
        }
        "log-outputs" => {
            let is_word = |item: &&str| ["default", "stdout", "stderr", "systemd/journal"].contains(item);
            items.filter(|item| !is_word(item) && !is_stream(item)).collect()
        }
        "audit-log-path" if value == "-" => Vec::new(),
        "container-runtime-endpoint" | "image-service-endpoint" | "service-account-signing-endpoint" => {
            let path = value.strip_prefix("unix://").unwrap_or(value);
            path.starts_with('/').then_some(path).into_iter().collect()
        }
        _ => Some(value).filter(|path| !is_stream(path)).into_iter().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kubernetes::flags;

    #[test]
    fn every_row_is_of_a_real_flag() {
        PATHS.assert_searchable(2);
        for [program, flag, _] in PATHS.rows() {
            assert!((1..40).any(|minor| flags::accepts(program, flag, minor)), "{program} --{flag}");
        }
    }

    #[test]
    fn a_value_can_hold_several_paths_or_none() {
        let paths = |program, flag, value| -> Vec<_> { named(program, flag, value).iter().map(|it| it.path).collect() };
        assert_eq!(paths(Program::ApiServer, "tls-sni-cert-key", "/a.pem,/b.pem:x.example,y"), ["/a.pem", "/b.pem"]);
        assert_eq!(paths(Program::Etcd, "auth-token", "jwt,priv-key=/k,ttl=5m"), ["/k"]);
        assert_eq!(paths(Program::Etcd, "log-outputs", "stderr,/var/log/etcd.log"), ["/var/log/etcd.log"]);
        assert!(paths(Program::ApiServer, "audit-log-path", "-").is_empty());
        assert!(paths(Program::ApiServer, "etcd-prefix", "/registry").is_empty());
        let data = NamedPath { path: "/data", access: Access::Writes, is_folder: true };
        assert_eq!(named(Program::Etcd, "data-dir", "/data"), [data]);
    }
}
