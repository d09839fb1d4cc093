//! What a snapshot of etcd holds, as far as a restore has to know.

mod bolt;
mod encryption;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use bolt::Database;
pub use encryption::Keys;
use encryption::Readable;

const CHECKSUM_BYTES: u64 = 32;
/// A key of the bucket `key` is a revision, and ends with this letter if it records a deletion.
const DELETION: u8 = b't';
const REVISION_BYTES: usize = 17;
/// The masters' add-on job writes the cluster's name there, as `cluster_name=NAME;`.
const NAME_RECORD: &str = "/configmaps/kube-system/kubekiln";

#[derive(Default)]
pub struct Contents {
    pub revision: u64,
    pub objects: usize,
    /// The minor release of the etcd that wrote it.
    pub etcd_minor: Option<u32>,
    pub cluster_name: Option<String>,
    /// Whether it has one of the cluster's CAs.
    pub has_ca: bool,
    /// How many objects the cluster's keys decrypt.
    pub decrypted: usize,
    /// The objects that they cannot.
    pub unreadable: Vec<String>,
    /// How many are under a key of which only the name can be compared.
    pub unverified: usize,
}

/// etcd ends a snapshot with the SHA-256 of the rest.
pub fn verify(file: &File) -> Result<()> {
    let length = file.metadata()?.len().checked_sub(CHECKSUM_BYTES).context("it is empty, or cut short")?;
    let mut given = [0; CHECKSUM_BYTES as usize];
    file.read_exact_at(&mut given, length)?;
    let mut reader = BufReader::new(file);
    std::io::Seek::rewind(&mut reader)?;
    let (mut reader, mut digest, mut block) = (reader.take(length), Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = reader.read(&mut block)? {
        digest.update(&block[..count]);
    }
    ensure!(digest.finalize()[..] == given, "its checksum does not match");
    Ok(())
}

/// `cas` is the PEM text of the CAs that the cluster trusts.
pub fn read(file: &File, cas: &str, keys: &Keys) -> Result<Contents> {
    let database = Database::open(file)?;
    // The last whole line of a certificate is part of its signature.
    let signatures = cas.split("-----END").filter_map(|it| it.lines().rfind(|line| line.len() == 64));
    let signatures: Vec<&str> = signatures.collect();
    let mut contents = Contents::default();
    let mut latest = HashMap::<String, Option<Readable>>::new();
    database.each(b"key", &mut |revision, record| {
        contents.revision = revision.first_chunk().map_or(0, |main| u64::from_be_bytes(*main));
        let fields = fields(record).context("it has a record that is not etcd's")?;
        let (key, value) =
            (String::from_utf8_lossy(fields.get(&1).unwrap_or(&&[][..])), fields.get(&5).copied().unwrap_or_default());
        if revision.get(REVISION_BYTES) == Some(&DELETION) {
            latest.remove(&*key);
            return Ok(());
        }
        // The API server publishes its CAs in ConfigMaps. Before v1.20 they are in the Secrets of service accounts too.
        if !contents.has_ca && (key.contains("/configmaps/") || key.contains("/secrets/")) {
            let text = String::from_utf8_lossy(value);
            let is_published = key.ends_with("/kube-root-ca.crt") || key.contains("/kube-system/");
            contents.has_ca = is_published && signatures.iter().any(|line| text.contains(line));
        }
        if key.ends_with(NAME_RECORD) {
            let text = String::from_utf8_lossy(value);
            let name = text.split_once("cluster_name=").and_then(|(_, rest)| rest.split_once(';'));
            contents.cluster_name = name.map(|(name, _)| name.to_owned());
        }
        latest.insert(key.into_owned(), keys.try_on(value));
        Ok(())
    })?;
    database.each(b"cluster", &mut |key, value| {
        if key == b"clusterVersion" {
            contents.etcd_minor = String::from_utf8_lossy(value).split('.').nth(1).and_then(|minor| minor.parse().ok());
        }
        Ok(())
    })?;
    contents.objects = latest.len();
    for (key, readable) in latest {
        match readable {
            Some(Readable::Yes) => contents.decrypted += 1,
            Some(Readable::No) => contents.unreadable.push(key),
            Some(Readable::Perhaps) => contents.unverified += 1,
            None => {}
        }
    }
    contents.unreadable.sort();
    Ok(contents)
}

/// The fields of a protobuf message that hold bytes, by number. etcd's records have only those and integers.
fn fields(mut message: &[u8]) -> Option<BTreeMap<u64, &[u8]>> {
    fn integer(bytes: &mut &[u8]) -> Option<u64> {
        let (digits, rest) = bytes.split_at_checked(bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1)?;
        *bytes = rest;
        Some(digits.iter().rev().fold(0, |number, digit| number << 7 | u64::from(digit & 0x7f)))
    }
    let mut fields = BTreeMap::new();
    while !message.is_empty() {
        let (tag, number) = (integer(&mut message)?, integer(&mut message)?);
        if tag & 7 == 2 {
            let bytes;
            (bytes, message) = message.split_at_checked(number.try_into().ok()?)?;
            fields.insert(tag >> 3, bytes);
        }
    }
    Some(fields)
}
