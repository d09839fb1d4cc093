//! What one kustomization file says: the files that it names, its secrets, and the images that it replaces.

use crate::diagnostic::{Diagnostic, suggest};
use crate::document::Node;
use crate::secret_scan::PLACEHOLDER;
use crate::source::Source;

/// kubectl had kustomize 2.0 until this release.
const FIRST_WITH_KUSTOMIZE_4: u32 = 21;
const FIELDS_OF_2: &str = "apiVersion kind bases commonAnnotations commonLabels configMapGenerator configurations crds \
    generatorOptions images imageTags namePrefix nameSuffix namespace patches patchesJson6902 patchesStrategicMerge \
    resources secretGenerator vars";
const LATER_FIELDS: &str = "buildMetadata components generators helmGlobals labels metadata openapi replacements replicas \
    sortOptions transformers validators";
const HELM_FIELDS: [&str; 2] = ["helmCharts", "helmChartInflationGenerator"];
const PLUGIN_FIELDS: [&str; 3] = ["generators", "transformers", "validators"];

pub const BUILD_IT_YOURSELF: &str = "give kubekiln what `kustomize build` prints instead";

pub type Names = std::collections::HashSet<String>;

/// What a named file is to kustomize.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// A manifest, or another kustomization's folder.
    Resource,
    Base,
    Patch,
    /// A patch whose target has no kind, and so may be a Secret.
    OpenPatch,
    /// The settings of a generator or a transformer, or a folder that builds them.
    Plugin,
    Data,
    Secret,
}

pub struct Reference<'a> {
    pub path: &'a str,
    pub node: &'a Node,
    pub role: Role,
}

pub fn is_old(client_minor: Option<u32>) -> bool {
    client_minor.is_some_and(|minor| minor < FIRST_WITH_KUSTOMIZE_4)
}

/// kustomize tells text in place from a path by trying to parse it.
fn is_inline(text: &str) -> bool {
    text.contains('\n') || text.contains(": ") || text.starts_with('{')
}

/// A target's kind is a regular expression.
fn targets_secret(patch: &Node) -> bool {
    let kind = patch.get("target").and_then(|target| target.text_of("kind"));
    kind.is_some_and(|kind| kind.trim_matches(['^', '$', '(', ')']).split('|').any(|it| it == "Secret"))
}

/// Whether its target has no kind, and is not by its name one of `config_maps`.
fn may_target_secret(patch: &Node, config_maps: &Names) -> bool {
    patch.get("target").is_some_and(|target| {
        target.text_of("kind").is_none_or(|kind| kind.contains(['*', '+']))
            && !target.text_of("name").is_some_and(|name| config_maps.contains(name))
    })
}

/// Whether a patch of either kind sets what a Secret's values are in.
pub fn patches_data(patch: &Node) -> bool {
    let is_data = |key: &str| ["data", "stringData"].contains(&key);
    let mut paths =
        patch.items().iter().filter(|step| step.get("value").is_some()).filter_map(|step| step.text_of("path"));
    paths.any(|path| path.split('/').nth(1).is_some_and(is_data)) || patch.entries().any(|(key, _)| is_data(key))
}

fn named<'a>(nodes: impl IntoIterator<Item = &'a Node>, role: Role) -> impl Iterator<Item = Reference<'a>> {
    let reference =
        move |node: &'a Node| Some(Reference { path: node.text().filter(|it| !is_inline(it))?, node, role });
    nodes.into_iter().filter_map(reference)
}

fn of_generator(generator: &Node, role: Role) -> impl Iterator<Item = Reference<'_>> {
    // A file may be given as `KEY=PATH`.
    let files = named(generator.items_of("files"), role)
        .map(|file| Reference { path: file.path.split_once('=').map_or(file.path, |(_, path)| path), ..file });
    files.chain(named(generator.items_of("envs").iter().chain(generator.get("env")), role))
}

fn of_patch<'a>(patch: &'a Node, config_maps: &Names) -> impl Iterator<Item = Reference<'a>> + use<'a> {
    let role = match () {
        () if targets_secret(patch) => Role::Secret,
        () if may_target_secret(patch, config_maps) => Role::OpenPatch,
        () => Role::Patch,
    };
    named(patch.get("path").into_iter().chain(patch.items_of("paths")).chain([patch]), role)
}

fn patches(kustomization: &Node) -> impl Iterator<Item = &Node> {
    ["patches", "patchesJson6902", "patchesStrategicMerge"].into_iter().flat_map(|key| kustomization.items_of(key))
}

/// Whether it can change any field of its resources.
pub fn may_edit(kustomization: &Node) -> bool {
    patches(kustomization).next().is_some()
        || ["components", "transformers", "replacements"].iter().any(|key| !kustomization.items_of(key).is_empty())
}

pub fn patch_references<'a>(kustomization: &'a Node, config_maps: &Names) -> Vec<Reference<'a>> {
    patches(kustomization).flat_map(|patch| of_patch(patch, config_maps)).collect()
}

/// All but the patches.
pub fn references(kustomization: &Node) -> Vec<Reference<'_>> {
    let items = |key| kustomization.items_of(key);
    let mut all: Vec<_> = named(items("resources"), Role::Resource).collect();
    all.extend(named(items("bases").iter().chain(items("components")), Role::Base));
    all.extend(named(PLUGIN_FIELDS.into_iter().flat_map(items), Role::Plugin));
    all.extend(items("configMapGenerator").iter().flat_map(|generator| of_generator(generator, Role::Data)));
    all.extend(items("secretGenerator").iter().flat_map(|generator| of_generator(generator, Role::Secret)));
    let with_path = items("replacements").iter().chain(kustomization.get("openapi")).filter_map(|it| it.get("path"));
    all.extend(named(items("crds").iter().chain(items("configurations")).chain(with_path), Role::Data));
    all
}

/// The settings of plugins that stand in the kustomization itself.
pub fn inline_plugins(kustomization: &Node) -> impl Iterator<Item = (&Node, Node)> {
    let items = PLUGIN_FIELDS.into_iter().flat_map(|key| kustomization.items_of(key));
    items.flat_map(|item| inline_documents(item).into_iter().map(move |plugin| (item, plugin)))
}

pub fn inline_patches(kustomization: &Node) -> impl Iterator<Item = Node> {
    patches(kustomization).flat_map(|patch| inline_documents(patch.get("patch").unwrap_or(patch)))
}

fn inline_documents(node: &Node) -> Vec<Node> {
    let text = node.text().filter(|text| is_inline(text)).unwrap_or_default();
    let parsed = crate::document::parse_yaml(&Source::new("", text)).unwrap_or_default();
    parsed.documents.into_iter().map(|(document, _)| document).collect()
}

/// The files that the settings of one of kustomize's own plugins name.
pub fn plugin_references<'a>(plugin: &'a Node, config_maps: &Names) -> Vec<Reference<'a>> {
    let role = if plugin.text_of("kind") == Some("SecretGenerator") { Role::Secret } else { Role::Data };
    let paths = plugin.items_of("replacements").iter().filter_map(|it| it.get("path"));
    let others = named(paths.chain(plugin.get("targetFilePath")), Role::Data);
    of_generator(plugin, role).chain(of_patch(plugin, config_maps)).chain(others).collect()
}

/// Why kubectl will not run this plugin.
pub fn plugin_fault(plugin: &Node) -> Option<Diagnostic> {
    let is_own = plugin.text_of("apiVersion") == Some("builtin")
        && plugin.text_of("kind") != Some("HelmChartInflationGenerator");
    (!is_own).then(|| Diagnostic::error("the masters run no kustomize plugins and no Helm").help(BUILD_IT_YOURSELF))
}

/// The values in a kustomization, or in a plugin's settings, that end up in a Secret.
pub fn secrets<'a>(settings: &'a Node, config_maps: &Names) -> Vec<&'a Node> {
    let own = Some(settings).filter(|it| it.text_of("kind") == Some("SecretGenerator"));
    let literals = settings.items_of("secretGenerator").iter().chain(own).flat_map(|it| it.items_of("literals"));
    let is_secret =
        |object: &Node| object.text_of("kind") == Some("Secret") || !secrets(object, config_maps).is_empty();
    let plugins = PLUGIN_FIELDS.into_iter().flat_map(|key| settings.items_of(key));
    let inline = patches(settings).chain(plugins).chain([settings]).filter_map(|item| {
        let text = item.get("patch").unwrap_or(item);
        let documents = inline_documents(text);
        let holds_one = (targets_secret(item) && text.text().is_some())
            || (may_target_secret(item, config_maps) && documents.iter().any(patches_data))
            || documents.iter().any(is_secret);
        holds_one.then_some(text)
    });
    literals.chain(inline).collect()
}

/// `text` with a placeholder for each of `secrets`, which are values in it.
pub fn without(text: &str, secrets: &[&Node]) -> String {
    let mut places: Vec<_> = secrets.iter().filter_map(|secret| Some(secret.span()?.range.clone())).collect();
    places.sort_by_key(|place| place.start);
    let mut out = String::new();
    let mut done = 0;
    for place in places {
        if place.start >= done {
            out += &format!("{}{PLACEHOLDER}", &text[done..place.start]);
            done = place.end;
        }
    }
    out + &text[done..]
}

pub fn faults(kustomization: &Node, client_minor: Option<u32>) -> Vec<Diagnostic> {
    let known = || FIELDS_OF_2.split_whitespace().chain(LATER_FIELDS.split_whitespace());
    let mut faults = Vec::new();
    let mut newer = Vec::new();
    for (key, entry) in kustomization.entries() {
        // kustomize reads the names of fields in any case.
        let is_key = |name: &str| name.eq_ignore_ascii_case(key);
        if HELM_FIELDS.into_iter().any(is_key) {
            let error = Diagnostic::error(format!("`{key}` needs Helm, which the masters do not have"));
            faults.push(error.at(entry.key.span()).help(BUILD_IT_YOURSELF));
        } else if !known().any(|name| name == key) {
            entry.node.hide();
            let error = Diagnostic::error(format!("a kustomization has no field `{key}`"));
            faults.push(error.at(entry.key.span()).help(suggest(key, known())));
        } else if LATER_FIELDS.split_whitespace().any(is_key) {
            newer.push((format!("`{key}`"), entry.key.span()));
        }
    }
    let generators = ["configMapGenerator", "secretGenerator"].into_iter().flat_map(|key| kustomization.items_of(key));
    for generator in generators {
        for key in ["envs", "options"].into_iter().filter(|key| generator.get(key).is_some()) {
            newer.push((format!("`{key}` in a generator"), generator.key_place(&[key])));
        }
    }
    if kustomization.items_of("patches").iter().any(|patch| patch.as_map().is_some()) {
        newer.push(("maps in `patches`".to_owned(), kustomization.key_place(&["patches"])));
    }
    if is_old(client_minor) {
        faults.extend(newer.into_iter().map(|(what, place)| too_new(&what).at(place)));
    }
    faults
}

pub fn too_new(what: &str) -> Diagnostic {
    Diagnostic::error(format!("this release's kubectl has kustomize 2.0, which does not take {what}"))
        .help(format!("{BUILD_IT_YOURSELF}, or name a newer client in `addons.kubectl`"))
}

/// `image` as the kustomization's `images` leave it.
pub fn replaced_image(kustomization: &Node, image: &str) -> String {
    let mut image = image.to_owned();
    for rule in kustomization.items_of("images") {
        let last_part = image.rfind('/').unwrap_or_default();
        let (name, version) =
            image.split_at(image[last_part..].find([':', '@']).map_or(image.len(), |at| last_part + at));
        if rule.text_of("name") != Some(name) {
            continue;
        }
        let tag = rule.text_of("newTag").map(|tag| format!(":{tag}")).unwrap_or_default();
        let digest = rule.text_of("digest").map(|digest| format!("@{digest}")).unwrap_or_default();
        let version = Some(tag + &digest).filter(|new| !new.is_empty()).unwrap_or_else(|| version.to_owned());
        image = format!("{}{version}", rule.text_of("newName").unwrap_or(name));
    }
    image
}
