//! The part of Ignition 3.3 that passes through. Ignition only warns of a key that it does not know, so the keys are checked here.

use crate::params::rules::{LINE, PATH, SOURCE, TEXT};
use crate::params::shape::*;

fn object<const N: usize>(fields: [(&'static str, Shape); N]) -> Shape {
    record(fields.into_iter().map(|(name, shape)| Field { name, doc: "", shape }).collect()).optional()
}

fn word() -> Shape {
    text(&LINE)
}

fn source() -> Shape {
    text(&SOURCE).or_secret()
}

fn number() -> Shape {
    integer(0..=i64::MAX)
}

fn resource(source: Shape) -> Shape {
    object([
        ("source", source),
        ("compression", choice(&["gzip"])),
        ("verification", object([("hash", word())])),
        ("httpHeaders", list(object([("name", word().required()), ("value", secret(&TEXT))]))),
    ])
}

/// A file, directory or link, with the fields that only it has.
fn entry<const N: usize>(own: [(&'static str, Shape); N]) -> Shape {
    let account = || object([("id", number()), ("name", word())]);
    let common =
        object([("path", text(&PATH).required()), ("overwrite", boolean()), ("user", account()), ("group", account())]);
    list(record([common.fields(), object(own).fields()].concat()))
}

fn storage() -> Shape {
    let partition = object([
        ("label", word()),
        ("number", number()),
        ("sizeMiB", number()),
        ("startMiB", number()),
        ("typeGuid", word()),
        ("guid", word()),
        ("wipePartitionEntry", boolean()),
        ("shouldExist", boolean()),
        ("resize", boolean()),
    ]);
    let raid = object([
        ("name", word().required()),
        ("level", word().required()),
        ("devices", list(text(&PATH)).required()),
        ("spares", number()),
        ("options", list(word())),
    ]);
    let filesystem = object([
        ("device", text(&PATH).required()),
        ("format", choice(&["ext4", "xfs", "btrfs", "vfat", "swap", "none"]).required()),
        ("path", text(&PATH)),
        ("wipeFilesystem", boolean()),
        ("label", word()),
        ("uuid", word()),
        ("options", list(word())),
        ("mountOptions", list(word())),
    ]);
    let clevis = object([
        ("tang", list(object([("url", word().required()), ("thumbprint", word().required())]))),
        ("tpm2", boolean()),
        ("threshold", number()),
        (
            "custom",
            object([
                ("pin", word().required()),
                ("config", word().or_secret().required()),
                ("needsNetwork", boolean()),
            ]),
        ),
    ]);
    let luks = object([
        ("name", word().required()),
        ("device", text(&PATH).required()),
        ("keyFile", resource(secret(&SOURCE))),
        ("label", word()),
        ("uuid", word()),
        ("options", list(word())),
        ("wipeVolume", boolean()),
        ("clevis", clevis),
    ]);
    let mode = || integer(0..=0o777).also("permissions");
    object([
        (
            "disks",
            list(object([
                ("device", text(&PATH).required()),
                ("wipeTable", boolean()),
                ("partitions", list(partition)),
            ])),
        ),
        ("raid", list(raid)),
        ("filesystems", list(filesystem)),
        ("luks", list(luks)),
        ("files", entry([("mode", mode()), ("contents", resource(source())), ("append", list(resource(source())))])),
        ("directories", entry([("mode", mode())])),
        ("links", entry([("target", word().required()), ("hard", boolean())])),
    ])
}

pub fn shape() -> Shape {
    let ignition = object([
        ("config", object([("merge", list(resource(source())))])),
        ("timeouts", object([("httpResponseHeaders", number()), ("httpTotal", number())])),
        ("security", object([("tls", object([("certificateAuthorities", list(resource(source())))]))])),
        (
            "proxy",
            object([
                ("httpProxy", secret(&crate::params::rules::PROXY)),
                ("httpsProxy", secret(&crate::params::rules::PROXY)),
                ("noProxy", list(word())),
            ]),
        ),
    ]);
    let group =
        object([("name", word().required()), ("gid", number()), ("system", boolean()), ("shouldExist", boolean())]);
    object([
        ("ignition", ignition),
        ("storage", storage()),
        ("passwd", object([("groups", list(group))])),
        ("kernelArguments", object([("shouldNotExist", list(word()))])),
    ])
}
