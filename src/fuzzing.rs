//! The parsers as `tests/fuzz/run` calls them. Each takes any bytes, and must end without a panic.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use crate::change::impact::Impacts;
use crate::checks;
use crate::checks::node::Linter;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::document::{parse_assignments, parse_yaml};
use crate::node::{File, NodeConfig};
use crate::params::{FileCache, Layers, Payload, Secrets};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::secrets::{Bundle, BundleFile};
use crate::source::{Source, decode_text};

/// Returns whether it took the input, which lets a test see that the samples reach the parser.
pub type Parser = fn(&[u8]) -> bool;

pub const PARSERS: [(&str, Parser); 8] = [
    ("yaml", yaml),
    ("user-data", user_data),
    ("settings", settings),
    ("parameters", parameters),
    ("addons", addons),
    ("bundle", bundle),
    ("template", template),
    ("import", import),
];

const CLUSTER: &str = "kube_version: v1.34.3\nnodes: {a: {role: master, ip: 10.0.0.10}}\n";

thread_local! {
    static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap();
    static BUILT_IN: Templates = Templates::load(None, &mut Diagnostics::default()).unwrap();
}

/// Putting a message into words is where a wrong place would panic.
fn print<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    assert!(diagnostics.into_iter().all(|diagnostic| !diagnostic.styled().is_empty()));
}

fn with_files(files: &[(&str, &[u8])], read: impl FnOnce(&Path) -> bool) -> bool {
    FOLDER.with(|folder| {
        let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
        for (path, (_, content)) in paths.iter().zip(files) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let is_taken = read(folder.path());
        paths.iter().for_each(|path| fs::remove_file(path).unwrap());
        is_taken
    })
}

fn yaml(bytes: &[u8]) -> bool {
    let Ok(text) = decode_text(bytes) else { return false };
    let source = Source::new("a", text);
    let errors = [parse_yaml(&source).err(), parse_assignments(&source).err()];
    print(errors.iter().flatten().map(|error| &**error));
    errors.iter().any(Option::is_none)
}

/// The linter, the search for secrets, and the search for the paths that a file reads.
fn judge(config: &NodeConfig, payload: Payload) {
    print(&Linter::new(None, payload).check(config));
    let impact = Impacts::default().of(config);
    for file in &config.files {
        crate::secrecy::for_review(file);
        impact.of(&file.path);
    }
}

fn user_data(bytes: &[u8]) -> bool {
    let read = crate::format::read("a", bytes);
    match &read {
        Ok(data) => {
            print(&data.findings);
            judge(&data.config, data.format);
        }
        Err(error) => print([&**error]),
    }
    read.is_ok()
}

/// The first line is a unit's command. The rest is both `/etc/a`, for it to name, and containerd's settings.
fn settings(bytes: &[u8]) -> bool {
    let Some((command, content)) = str::from_utf8(bytes).ok().and_then(|text| text.split_once('\n')) else {
        return false;
    };
    let files = [
        File::new("/etc/systemd/system/a.service", format!("[Service]\nExecStart={command}\n"), 0o644),
        File::new("/etc/a", content, 0o644),
        File::new("/etc/containerd/config.toml", content, 0o644),
    ];
    judge(&NodeConfig::new(files.map(Rc::new).into(), Rc::default()), Payload::Ignition);
    true
}

fn renders(text: &str, templates: &Templates) -> bool {
    let diagnostics = &mut Diagnostics::default();
    let layers = Layers::parse(&[Source::new("a", text)], &[], diagnostics);
    let params = layers.and_then(|layers| {
        checks::parameters::load(&layers, Secrets::Concealed, &mut FileCache::default(), diagnostics)
    });
    if let Some(params) = params.ok().filter(|params| diagnostics.errors() == 0 && !params.cluster.format.is_stack()) {
        let _ = Job { params: &params, templates, bundle: &Bundle::concealed() }.render(diagnostics, &|| ());
    }
    print(diagnostics.iter());
    diagnostics.errors() == 0
}

fn parameters(bytes: &[u8]) -> bool {
    decode_text(bytes).is_ok_and(|text| BUILT_IN.with(|templates| renders(&text, templates)))
}

/// As a manifest, and as a kustomization.
fn addons(bytes: &[u8]) -> bool {
    let listed = b"{apiVersion: v1, kind: Namespace, metadata: {name: a}}";
    with_files(&[("a.yaml", bytes), ("b/kustomization.yaml", bytes), ("b/quota.yaml", listed)], |folder| {
        let taken = ["a.yaml", "b"].map(|name| {
            let text = format!("{CLUSTER}addons: {{manifests: [{:?}]}}", folder.join(name));
            let diagnostics = &mut Diagnostics::default();
            let layers = Layers::parse(&[Source::new("a", text)], &[], diagnostics).unwrap();
            let _ = checks::parameters::load(&layers, Secrets::Concealed, &mut FileCache::default(), diagnostics);
            print(diagnostics.iter());
            diagnostics.errors() == 0
        });
        taken.contains(&true)
    })
}

/// What it writes must be readable as parameters.
fn import(bytes: &[u8]) -> bool {
    let diagnostics = &mut Diagnostics::default();
    let imported =
        crate::import::import(&[crate::import::Input { name: "a".to_owned(), bytes: bytes.to_vec() }], diagnostics);
    print(diagnostics.iter().chain(imported.iter().flat_map(|imported| &imported.left_over)));
    imported.inspect(|imported| assert!(parse_yaml(&Source::new("a", imported.parameters.as_str())).is_ok())).is_ok()
}

fn bundle(bytes: &[u8]) -> bool {
    with_files(&[("secrets.yaml", bytes)], |folder| {
        let Ok(file) = BundleFile::read(&folder.join("secrets.yaml")) else { return false };
        let mut renamed = file.bundle().clone();
        renamed.cluster_name = Some("other".to_owned());
        file.replaced_by(&renamed).is_ok() && file.verify_whole().is_ok()
    })
}

fn template(bytes: &[u8]) -> bool {
    with_files(&[("templates/common/hostname", bytes)], |folder| {
        let diagnostics = &mut Diagnostics::default();
        let templates = Templates::load(Some(&folder.join("templates")), diagnostics);
        print(diagnostics.iter());
        templates.is_ok_and(|templates| renders(CLUSTER, &templates))
    })
}

#[test]
fn each_parser_takes_a_sample_and_refuses_other_bytes() {
    let samples: [&[u8]; 8] = [
        b"a: [b]",
        include_bytes!("../tests/frozen/0.1.0/nodes/wide-minion-0.ign"),
        b"/v1.34.3/kubelet --config=/etc/a\nmaxPods: 1\n",
        include_bytes!("../params/fedora-coreos.yaml"),
        include_bytes!("../params/production/addons/team/kustomization.yaml"),
        include_bytes!("../tests/frozen/0.1.0/params/secrets.yaml"),
        b"{{ node.name }}",
        include_bytes!("../tests/inputs/import/v1beta4.yaml"),
    ];
    for ((name, parser), sample) in PARSERS.into_iter().zip(samples) {
        assert!(parser(sample) && !parser(b"\0\xc3{{"), "{name}");
    }
}
