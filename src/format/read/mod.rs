//! Reads user data, whoever wrote it. What a [`NodeConfig`] has no place for is kept in `System::other`.

mod cloud_config;
mod cloud_init;
mod ignition;
mod packed;
#[cfg(test)]
mod properties;
mod script;
mod shared_rules;

use std::io::Read;
use std::rc::Rc;

use base64::Engine;
use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::HEADER;
use crate::document::punctuation;
use crate::limits;
use crate::node::{File, NodeConfig, Provenance, System};
use crate::params::Payload;
use crate::source::{Source, Span, decode_text};
use shared_rules::ENCODING;

pub struct UserData {
    /// Such as `Ignition 3.3.0`.
    pub kind: String,
    pub format: Payload,
    pub config: NodeConfig,
    /// What is wrong with the document itself, as opposed to the files in it.
    pub findings: Vec<Diagnostic>,
    /// Those of the findings that say a file cannot be shown as it would land.
    pub undecoded: Vec<Diagnostic>,
    /// Something in it that only Canonical's cloud-init reads, if it has nothing that only coreos-cloudinit does.
    pub sign_of_cloud_init: Option<String>,
}

/// The program for which the findings about a cloud-config are made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consumer {
    /// The first coreos-cloudinit.
    ContainerLinux,
    /// Its fork, which takes less.
    Flatcar,
    CloudInit,
}

type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

struct UserDataReader {
    consumer: Consumer,
    /// If not, an Ignition config is not checked, and its files have no places.
    wants_findings: bool,
    sign_of_cloud_init: Option<String>,
    has_coreos_key: bool,
    kinds: Vec<String>,
    format: Payload,
    files: Vec<Rc<File>>,
    system: System,
    findings: Vec<Diagnostic>,
    undecoded: Vec<Diagnostic>,
    /// Bytes that gzip may still unpack to.
    budget: usize,
    /// How many lines and punctuation marks have been read. Limiting them limits the memory that values take.
    marks: usize,
    depth: usize,
}

pub fn read(name: &str, bytes: &[u8]) -> Outcome<UserData> {
    read_for(Consumer::Flatcar, name, bytes)
}

pub fn read_for(consumer: Consumer, name: &str, bytes: &[u8]) -> Outcome<UserData> {
    read_with(consumer, true, name, bytes)
}

/// Much quicker, for user data that kubekiln has just written.
pub fn read_files(bytes: &[u8]) -> Outcome<Vec<Rc<File>>> {
    Ok(read_with(Consumer::Flatcar, false, "", bytes)?.config.files)
}

fn read_with(consumer: Consumer, wants_findings: bool, name: &str, bytes: &[u8]) -> Outcome<UserData> {
    let mut reader = UserDataReader {
        consumer,
        wants_findings,
        sign_of_cloud_init: None,
        has_coreos_key: false,
        kinds: Vec::new(),
        format: Payload::CloudConfig,
        files: Vec::new(),
        system: System::default(),
        findings: Vec::new(),
        undecoded: Vec::new(),
        budget: limits::DECOMPRESSED_BYTES,
        marks: 0,
        depth: 0,
    };
    reader.payload(name, bytes)?;
    reader.unpack()?;
    within(name, reader.files.len(), limits::USER_DATA_ENTRIES, "files and units")?;
    reader.kinds.dedup();
    let config = NodeConfig::new(reader.files, Rc::new(reader.system));
    Ok(UserData {
        kind: reader.kinds.join(", "),
        format: reader.format,
        config,
        findings: reader.findings,
        undecoded: reader.undecoded,
        sign_of_cloud_init: reader.sign_of_cloud_init.filter(|_| !reader.has_coreos_key),
    })
}

fn base64(text: &str) -> Option<Vec<u8>> {
    base64::engine::general_purpose::STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()
}

fn within(name: &str, count: usize, limit: usize, what: &str) -> Outcome {
    if count > limit {
        Err(Diagnostic::error(format!("{name} is over the limit of {limit} {what}")).into())
    } else {
        Ok(())
    }
}

fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

impl UserDataReader {
    fn payload(&mut self, name: &str, bytes: &[u8]) -> Outcome {
        let refusal = |reason: String| Box::new(Diagnostic::error(format!("cannot read {name}: {reason}")));
        if self.depth == 8 {
            return Err(refusal("it is wrapped more than 8 times".to_owned()));
        }
        self.depth += 1;
        let outcome = if is_gzip(bytes) {
            self.gunzip(bytes).map_err(refusal).and_then(|inner| self.payload(name, &inner))
        } else {
            decode_text(bytes)
                .map_err(|error| refusal(error.to_string()))
                .and_then(|text| self.text(&Source::new(name, text), bytes))
        };
        self.depth -= 1;
        outcome.and_then(|()| within(name, self.files.len(), limits::USER_DATA_ENTRIES, "files and units"))
    }

    fn text(&mut self, source: &Rc<Source>, bytes: &[u8]) -> Outcome {
        let start = source.text.trim_start();
        let is_header =
            |header: &&str| start.get(..header.len()).is_some_and(|start| start.eq_ignore_ascii_case(header));
        if start.starts_with('{') {
            self.count_marks(source).and_then(|()| self.ignition(source, bytes))
        } else if ["Content-Type:", "MIME-Version:", "From "].iter().any(is_header) {
            self.multipart(source)
        } else if let Some(header) = cloud_init::header_of(start) {
            self.count_marks(source).and_then(|()| self.of_cloud_init(header, source, bytes))
        } else if start.starts_with(super::packed::HEADER) {
            self.hosted_archive(source)
        } else if start.starts_with("#!") && script::is_update_script(start) {
            self.update_script(source)
        } else if start.starts_with("#!") {
            self.unnamed("script", bytes.to_vec(), source);
            Ok(())
        } else if let Some(inner) =
            base64(start).filter(|inner| is_gzip(inner) || inner.starts_with(b"#") || inner.starts_with(b"{"))
        {
            self.payload(&source.name, &inner)
        } else {
            self.count_marks(source).and_then(|()| self.cloud_config(source, bytes))
        }
    }

    fn count_marks(&mut self, source: &Source) -> Outcome {
        self.marks += punctuation(&source.text) + source.text.lines().count();
        within(&source.name, self.marks, limits::PUNCTUATION, "lines and punctuation marks")
    }

    fn multipart(&mut self, source: &Rc<Source>) -> Outcome {
        let refusal = || Box::new(Diagnostic::error(format!("{} is not valid MIME", source.name)));
        // The MIME parser recurses into each nested multipart.
        within(
            &source.name,
            source.text.to_ascii_lowercase().matches("multipart/").count(),
            limits::NESTING,
            "multiparts",
        )?;
        within(&source.name, source.text.matches("\n--").count(), limits::USER_DATA_ENTRIES, "parts")?;
        let message = mailparse::parse_mail(source.text.trim_start().as_bytes()).map_err(|_| refusal())?;
        let warning =
            Diagnostic::warning("Container Linux refuses multipart user data, and so does Flatcar before 3760")
                .rule(HEADER);
        if self.consumer != Consumer::CloudInit {
            self.findings.push(warning.at(&source.line_span(1)).help("merge the parts into one #cloud-config"));
        }
        self.kinds.push("multipart".to_owned());
        for (index, part) in message.parts().filter(|part| part.subparts.is_empty()).enumerate() {
            let body = part.get_body_raw().map_err(|_| refusal())?;
            self.part(index, &part.ctype.mimetype, body, source)?;
        }
        Ok(())
    }

    /// One part of a multipart or of an archive. `kind` is its MIME type.
    fn part(&mut self, index: usize, kind: &str, body: Vec<u8>, source: &Rc<Source>) -> Outcome {
        let has_header = cloud_init::header_of(&String::from_utf8_lossy(&body[..body.len().min(40)])).is_some();
        let is_config = kind.ends_with("cloud-config")
            || is_gzip(&body)
            || body.starts_with(b"#cloud-config")
            || body.starts_with(b"#!")
            || has_header;
        if !is_config {
            self.unnamed(kind, body, source);
            return Ok(());
        }
        // For cloud-init, the part's type stands in for the header.
        let findings = self.findings.len();
        self.payload(&format!("{} (part {})", source.name, index + 1), &body)?;
        if self.consumer == Consumer::CloudInit && kind.ends_with("cloud-config") {
            let of_part = self.findings.split_off(findings);
            self.findings.extend(of_part.into_iter().filter(|finding| finding.rule != Some(HEADER)));
        }
        Ok(())
    }

    /// A part that is not written to a path, such as a script that runs once.
    fn unnamed(&mut self, kind: &str, content: Vec<u8>, source: &Rc<Source>) {
        let number = 1 + self.files.iter().filter(|file| file.path.starts_with(&format!("({kind} "))).count();
        self.kinds.push(kind.to_owned());
        self.add(File::new(format!("({kind} {number})"), content, 0o755), Some(&source.line_span(1)));
    }

    fn gunzip(&mut self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        let mut out = Vec::new();
        let read = flate2::read::MultiGzDecoder::new(bytes).take(self.budget as u64 + 1).read_to_end(&mut out);
        let over = || format!("it unpacks to over the limit of {}", limits::in_mib(limits::DECOMPRESSED_BYTES));
        self.budget = self.budget.checked_sub(out.len()).ok_or_else(over)?;
        read.map(|_| out).map_err(|_| "its gzip data is damaged".to_owned())
    }

    fn cannot_decode(&mut self, finding: Diagnostic) {
        let finding = finding.rule(ENCODING);
        self.undecoded.push(finding.clone());
        self.findings.push(finding);
    }

    fn add(&mut self, file: File, place: Option<&Span>) {
        self.files
            .push(Rc::new(File { provenance: Provenance { place: place.cloned(), ..Provenance::default() }, ..file }));
    }

    /// The same as [`Self::keep`], for an entry that may be listed again. Each of its values is then kept, in order.
    fn keep_each(&mut self, path: &[&str], value: Value) {
        let earlier = path.split_first().and_then(|(first, rest)| {
            rest.iter().try_fold(self.system.other.get_mut(*first)?, |parent, key| parent.get_mut(*key))
        });
        match earlier {
            Some(Value::Array(values)) if !value.is_array() => values.push(value),
            Some(earlier) if !earlier.is_object() && !earlier.is_array() => *earlier = [earlier.take(), value].into(),
            _ => self.keep(path, value),
        }
    }

    /// Keeps data that the model has no place for. Lists from several parts are joined.
    fn keep(&mut self, path: &[&str], value: Value) {
        let Some((last, parents)) = path.split_last() else { return };
        let mut entries = &mut self.system.other;
        for key in parents {
            let slot = entries.entry(*key).or_insert_with(|| Value::Object(Default::default()));
            if !slot.is_object() {
                *slot = serde_json::json!({"": slot.take()});
            }
            let Some(next) = slot.as_object_mut() else { return };
            entries = next;
        }
        match (entries.get_mut(*last), value) {
            (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
            (Some(Value::Object(_)), Value::Object(more)) => {
                more.into_iter().for_each(|(key, value)| self.keep(&[path, &[&key]].concat(), value))
            }
            (_, value) => drop(entries.insert((*last).to_owned(), value)),
        }
    }
}
