//! Opens settings files as one program of a node does.

use std::cell::RefCell;

use super::field::{Cause, Faults, Field};
use super::report::Sources;
use super::schema::{Decoder, Schema};
use crate::checks::node::commands::Invocation;
use crate::checks::node::tracked::TrackedConfig;
use crate::diagnostic::Severity;
use crate::document::{Node, Origin, parse_yaml};
use crate::kubernetes::settings::Structs;
use crate::node::File;
use crate::secret_scan::PLACEHOLDER;
use crate::source::{Source, Span};

pub struct FieldReader<'a> {
    pub invocation: &'a Invocation,
    config: &'a TrackedConfig<'a>,
    faults: &'a Faults,
    files: RefCell<Vec<&'a File>>,
    /// The keys that the file read last has twice. Whether that is an error depends on its decoder.
    repeated: RefCell<Vec<Span>>,
}

impl<'a> FieldReader<'a> {
    pub fn new(invocation: &'a Invocation, config: &'a TrackedConfig<'a>, faults: &'a Faults) -> Self {
        Self { invocation, config, faults, files: RefCell::default(), repeated: RefCell::default() }
    }

    pub fn minor(&self) -> u32 {
        self.invocation.release.minor
    }

    pub fn sources(&self, parameter: Option<&'static str>) -> Sources<'a> {
        Sources { files: self.files.take(), parameter, invocation: Some(self.invocation) }
    }

    pub fn schema(&self, decoder: Decoder) -> Schema {
        Schema { structs: Structs::of_kubernetes(self.minor()), decoder }
    }

    /// For the files that Kubernetes first read leniently, and has read strictly since `minor`.
    pub fn strict_from(&self, minor: u32) -> Decoder {
        if self.minor() >= minor { Decoder::Strict } else { Decoder::Lenient }
    }

    /// The first document of the file that the program sees at `path`. `None` if it is damaged or not in sight.
    pub fn read(&self, path: &str) -> Option<Node> {
        let file = self.config.file(&self.on_host(path))?;
        let text = file.text().filter(|text| text.trim_end() != PLACEHOLDER)?;
        self.files.borrow_mut().push(file);
        let source = Source::new(file.path.as_str(), text);
        match parse_yaml(&source) {
            Ok(parsed) => {
                self.repeated.replace(parsed.repeated.into_iter().map(|key| key.again).collect());
                let first = parsed.documents.into_iter().next().map(|(root, _)| root);
                Some(first.unwrap_or(Node::null(Origin::File(source.span(0..0)))))
            }
            // An override of a template has this finding already.
            Err(_) if file.provenance.template.is_some() => None,
            Err(error) => {
                let span = error.place.unwrap_or(source.span(0..0));
                self.add_syntax(
                    span,
                    Severity::Error,
                    &format!("is {}", error.message),
                    error.help.unwrap_or_default(),
                );
                None
            }
        }
    }

    /// Checks a document's `apiVersion`, `kind`, fields and types. False if no rule for that kind applies.
    pub fn decode(&self, root: &Field, kind: &str, decoder: Decoder) -> bool {
        let repeated = self.repeated.take();
        let severity = if decoder == Decoder::Strict { Severity::Error } else { Severity::Warning };
        for span in &repeated {
            self.add_syntax(span.clone(), severity, "has a key twice", "keep one".to_owned());
        }
        // Go keeps the later value where our parser joins the two, so the document may not be what the program sees.
        repeated.is_empty() && self.schema(decoder).check_document(root, kind)
    }

    fn add_syntax(&self, span: Span, severity: Severity, problem: &str, help: String) {
        let place = Node::null(Origin::File(span));
        Field::root(&place, self.faults).add(Cause::Syntax, severity, &[], problem, help);
    }

    /// Follows the innermost of the pod's mounts that holds `path`.
    fn on_host(&self, path: &str) -> String {
        let mounted = self.invocation.pod.as_ref().and_then(|pod| {
            let inside = |mount: &Node| {
                let rest = path.strip_prefix(mount.text_of("mountPath")?.trim_end_matches('/'))?;
                (rest.is_empty() || rest.starts_with('/')).then_some(rest)
            };
            let mounts = pod.container.items_of("volumeMounts").iter();
            let (mount, rest) =
                mounts.filter_map(|mount| Some((mount, inside(mount)?))).min_by_key(|(_, rest)| rest.len())?;
            let volume =
                pod.spec.items_of("volumes").iter().find(|one| one.text_of("name") == mount.text_of("name"))?;
            let folder = volume.get("hostPath")?.text_of("path")?.trim_end_matches('/');
            let below = mount.text_of("subPath").map(|below| format!("/{below}")).unwrap_or_default();
            Some(format!("{folder}{below}{rest}"))
        });
        mounted.unwrap_or_else(|| path.to_owned())
    }
}
