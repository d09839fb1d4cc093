//! One place of the input changes. If the rendered bytes change too, the review shows that, or names the place.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::golden::{self, Tree};
use super::{Masking, Snapshot, Subject, compare, hidden, stack};
use crate::checks;
use crate::diagnostic::Diagnostics;
use crate::params::shape::{Kind, Shape};
use crate::params::{FileCache, Layers, ROOT, Secrets};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::secrets::{Adopted, Bundle};
use crate::source::Source;
use crate::testing::seeded;

const BARE_METAL: &str = "kube_version: v1.34.3\nnodes: {m: {role: master, ip: 10.0.0.10}, n: {role: minion}}";
const HEAT: &str = "{kube_version: v1.34.3, format: heat}";
const MAGNUM: &str = "{kube_version: v1.18.8, format: magnum, kube_minors: []}";

/// Text before and after, of the kinds that a guess at secrets may get wrong in either direction.
const TEXTS: [[&str; 2]; 7] = [
    ["a", "b"],
    ["hunter2", "letmein3"],
    ["password=hunter2", "password=letmein3"],
    ["-o user=a,password=hunter2,ro", "-o user=a,password=hunter2,rw"],
    ["bob ALL=(ALL) NOPASSWD: /bin/journalctl\n", "bob ALL=(ALL) NOPASSWD: ALL\n"],
    ["[Service]\nEnvironment=DB_TOKEN=hunter2\n", "[Service]\nEnvironment=DB_TOKEN=letmein3\n"],
    ["[Service]\nLoadCredential=db:/etc/a\n", "[Service]\nLoadCredential=db:/etc/b\n"],
];
/// Keys that are named like a secret.
const KEYS: [&str; 2] = ["smoke-pass", "/etc/app-token"];

/// Two layers that differ only at `name`.
#[derive(Clone, Debug)]
struct Edit {
    name: String,
    layers: [Value; 2],
}

impl Edit {
    fn below(self, key: &str, siblings: &Value) -> Self {
        let wrap = |inner| {
            let mut outer = siblings.clone();
            outer[key] = inner;
            outer
        };
        Self { name: format!("{key}.{}", self.name).trim_end_matches('.').to_owned(), layers: self.layers.map(wrap) }
    }
}

/// The example of a rule with another last letter or digit.
fn varied(example: &str) -> String {
    let Some(at) = example.rfind(|c: char| c.is_ascii_alphanumeric()) else { return format!("{example}a") };
    let other = match example.as_bytes()[at] {
        b'1' => '2',
        b'0'..=b'9' => '1',
        b'a' => 'b',
        _ => 'a',
    };
    format!("{}{other}{}", &example[..at], &example[at + 1..])
}

/// Some of them are refused, such as a certificate that is only an example.
fn edits(shape: &Shape) -> Vec<Edit> {
    let of = |pairs: Vec<[Value; 2]>| pairs.into_iter().map(|layers| Edit { name: String::new(), layers }).collect();
    let texts = || TEXTS.iter().map(|pair| pair.map(Value::from));
    match &shape.kind {
        Kind::Text(rule) | Kind::Secret(rule) => {
            let all = texts().chain([[rule.example.into(), varied(rule.example).into()]]);
            of(all.filter(|pair| pair.iter().all(|it| rule.apply(it.as_str().unwrap()).is_ok())).collect())
        }
        Kind::Content => of(texts().collect()),
        Kind::Choice(names) => of(names.windows(2).map(|pair| [pair[0].into(), pair[1].into()]).collect()),
        Kind::Bool => of(vec![[false.into(), true.into()]]),
        Kind::Integer(range) => {
            let usual = shape.default.and_then(|text| text.parse().ok()).unwrap_or(*range.start());
            of(vec![[usual.into(), (usual + 1).into()]])
        }
        Kind::Free => ["size", "token"]
            .iter()
            .flat_map(|key| of(texts().collect()).into_iter().map(|it: Edit| it.below(key, &json!({}))))
            .collect(),
        // A review names a list as a whole.
        Kind::List(item) => edits(item)
            .into_iter()
            .map(|it| Edit { name: String::new(), layers: it.layers.map(|it| json!([it])) })
            .collect(),
        Kind::Map(rule, value) => {
            let keys = [rule.example].into_iter().chain(KEYS).filter(|key| rule.apply(key).is_ok());
            keys.flat_map(|key| edits(value).into_iter().map(move |it| it.below(key, &json!({})))).collect()
        }
        Kind::Record(fields) => {
            let needed = fields.iter().filter(|field| field.shape.required || shape.shorthand == Some(field.name));
            let siblings: Value =
                needed.filter_map(|it| Some((it.name, edits(&it.shape).pop()?.layers[0].clone()))).collect();
            fields
                .iter()
                .flat_map(|field| edits(&field.shape).into_iter().map(|it| it.below(field.name, &siblings)))
                .collect()
        }
    }
}

/// Each parameter is as likely as any other, however many places it has.
fn any_edit() -> impl Strategy<Value = Edit> {
    let of_field = |field: &crate::params::shape::Field| {
        Vec::from_iter(edits(&field.shape).into_iter().map(|it| it.below(field.name, &json!({}))))
    };
    let all: Vec<Vec<Edit>> = ROOT.fields().iter().map(of_field).filter(|edits| !edits.is_empty()).collect();
    let holds_text =
        |edits: &&Vec<Edit>| edits.iter().any(|edit| edit.layers[0].to_string().contains("password=hunter2"));
    let with_free_text: Vec<_> = all.iter().filter(holds_text).cloned().collect();
    prop_oneof![select(all), select(with_free_text)].prop_flat_map(select)
}

thread_local! {
    static TOOLS: (Templates, Bundle) =
        (Templates::load(None, &mut Diagnostics::default()).ok().unwrap(), Bundle::new(Adopted::default(), None).unwrap());
}

/// What the nodes really get, and the golden tree. `None` if the parameters are refused.
fn rendered(base: &str, layer: &Value) -> Option<(Snapshot, Tree)> {
    let (found, reader) = (&mut Diagnostics::default(), &mut FileCache::default());
    let layers =
        Layers::parse(&[Source::new("base", base), Source::new("layer", layer.to_string())], &[], found).ok()?;
    let real = checks::parameters::load(&layers, Secrets::Read, reader, found).ok()?;
    let concealed = checks::parameters::load(&layers, Secrets::Concealed, reader, found).ok()?;
    found.stop_on_error().ok()?;
    TOOLS.with(|(templates, bundle)| {
        let for_nodes = Job { params: &real, templates, bundle };
        let for_review = Job { params: &concealed, templates, bundle: &Bundle::concealed() };
        if real.cluster.format.is_stack() {
            let files = crate::heat::build(for_nodes, &layers, reader, found).ok()?;
            let files = files.into_iter().map(|output| (output.path, output.text.into_bytes())).collect();
            let tree =
                stack::of_stack(&concealed, templates, crate::heat::build(for_review, &layers, reader, found).ok()?);
            return Some((stack::rendered::snapshot(&files, Masking::Off).unwrap(), tree));
        }
        let nodes = for_nodes.render(found, &|| {}).ok()?.nodes.into_iter();
        let machines =
            nodes.map(|node| (node.machine.name.clone(), Subject { config: node.config, ..Subject::default() }));
        let snapshot = Snapshot { machines: machines.collect(), ..Snapshot::default() };
        Some((snapshot, golden::of_cluster(&concealed, &for_review.render(found, &|| {}).ok()?)))
    })
}

/// Each case is one edit already, and rendering a stack is slow, so nothing is shrunk.
fn cases(count: u32) -> ProptestConfig {
    ProptestConfig { max_shrink_iters: 0, ..seeded(count) }
}

fn check(base: &str, edit: &Edit) -> Result<(), TestCaseError> {
    let side = |layer| rendered(base, layer).ok_or(TestCaseError::reject("the parameters are refused"));
    let ((old, old_tree), (new, new_tree)) = (side(&edit.layers[0])?, side(&edit.layers[1])?);
    let real = compare(&old, &new, Masking::Off, None);
    prop_assume!(!real.is_empty());
    let [old, new] = [&old_tree, &new_tree].map(|tree| golden::snapshot(tree, "").unwrap());
    let review = compare(&old, &new, Masking::Off, None);

    // A file's or a unit's text is named by its path on the nodes.
    let not_compared = hidden::places(&new_tree);
    let is_the_place =
        |name: &String| name.starts_with(&edit.name) || edit.name.contains(name.rsplit('/').next().unwrap());
    if not_compared.iter().any(is_the_place) {
        return Ok(());
    }
    prop_assert!(!review.is_empty(), "the review shows nothing, and does not compare {not_compared:?}");
    let shown: BTreeSet<_> = review.changes.iter().map(|change| &change.path).chain(&not_compared).collect();
    for change in real.changes.iter().filter(|change| change.path.starts_with(['/', '('])) {
        let is_of_bundle =
            change.path.starts_with(crate::layout::PKI_DIRECTORY) || change.path.contains("bootstrap-token");
        prop_assert!(is_of_bundle || shown.contains(&change.path), "{} is not among {shown:?}", change.path);
    }
    Ok(())
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    #[ignore = "long"]
    fn on_bare_metal_a_review_hides_no_change(edit in any_edit()) {
        check(BARE_METAL, &edit)?;
    }
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    #[ignore = "long"]
    fn under_heat_a_review_hides_no_change(edit in any_edit()) {
        check(HEAT, &edit)?;
    }

    #[test]
    #[ignore = "long"]
    fn in_a_driver_a_review_hides_no_change(edit in any_edit()) {
        check(MAGNUM, &edit)?;
    }
}
