//! Follows a kustomization to every file that it needs. The masters get those files, and build it themselves.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::kustomization::{self, BUILD_IT_YOURSELF, Names, Reference, Role};
use super::manifest::Yaml;
use super::schema::Route;
use super::{Entry, Form, Manifest, objects};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::ADDON;
use crate::document::Node;
use crate::node::File;
use crate::params::reading::convert::{Converter, Secrets};
use crate::secret_scan::PLACEHOLDER;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const FIRST_WITH_KUSTOMIZE: u32 = 14;
const DEEPEST: usize = 32;

/// A file or folder of the kustomization.
#[derive(Clone)]
struct Place {
    /// As it is opened, and as messages show it.
    here: PathBuf,
    /// The real path of the first folder, followed by the references that lead here. The masters have no links, so
    /// this is the layout that they need.
    laid_out: PathBuf,
}

struct Walk<'w, 'c> {
    converter: &'w mut Converter<'c>,
    entry: Entry<'w>,
    /// The highest folder that a reference passes through.
    top: PathBuf,
    /// By `Place::laid_out`. They get their paths on the masters once `top` is known.
    files: BTreeMap<PathBuf, Rc<File>>,
    /// The real paths of the folders that are being read, outermost first.
    open: Vec<PathBuf>,
    /// The images of each folder that has been read.
    done: HashMap<(PathBuf, Role), Vec<String>>,
    /// The real paths of the folders that another one names.
    bases: &'w mut HashSet<PathBuf>,
    /// The kind and the name of each object that has been read.
    objects: HashSet<(String, String)>,
    /// Of the resources in the innermost open folder.
    route: Route,
}

impl Converter<'_> {
    /// `on_masters` is the folder that gets its files. The folders that it builds on are added to `bases`.
    pub(super) fn kustomization(
        &mut self,
        entry: Entry,
        folder: &Path,
        on_masters: &str,
        bases: &mut HashSet<PathBuf>,
    ) -> Result<Option<Manifest>> {
        if let Some(minor) = entry.client_minor().filter(|minor| *minor < FIRST_WITH_KUSTOMIZE) {
            let message =
                format!("{} is a kustomize folder, which the kubectl of v1.{minor} cannot build", folder.display());
            let help = format!("{BUILD_IT_YOURSELF}, or use v1.{FIRST_WITH_KUSTOMIZE} or later");
            self.diagnostics.push(Diagnostic::error(message).rule(ADDON).at(entry.node.span()).help(help));
            return Ok(None);
        }
        let root = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        let (files, open, done, objects) = Default::default();
        let (top, route) = (root.clone(), Route::Built);
        let mut walk = Walk { converter: self, entry, top, files, open, done, bases, objects, route };
        let images = walk.folder(&Place { here: folder.to_owned(), laid_out: root.clone() }, Role::Resource)?;

        let path_of = |laid_out: &Path| {
            let below = laid_out.strip_prefix(&walk.top).unwrap_or(laid_out);
            format!("{on_masters}/{}", below.display()).trim_end_matches('/').to_owned()
        };
        let files =
            walk.files.iter().map(|(laid_out, file)| Rc::new(File { path: path_of(laid_out), ..File::clone(file) }));
        Ok(Some(Manifest { images, ..entry.manifest(Form::Kustomization, path_of(&root), files.collect()) }))
    }
}

impl Walk<'_, '_> {
    fn report(&mut self, fault: Diagnostic) {
        self.converter.diagnostics.push(fault.or_rule(ADDON));
    }

    /// Returns the images of the folder's containers. `role` is that of its resources.
    fn folder(&mut self, folder: &Place, role: Role) -> Result<Vec<String>> {
        let real = folder.here.canonicalize()?;
        if self.open.iter().any(|outer| outer.starts_with(&real)) || self.open.len() > DEEPEST {
            bail!("{} leads back to a kustomization that names it", folder.here.display());
        }
        if !self.open.is_empty() {
            self.bases.insert(real.clone());
        }
        let key = (folder.laid_out.clone(), role);
        if let Some(images) = self.done.get(&key) {
            return Ok(images.clone());
        }
        let names: Vec<_> = FILE_NAMES.into_iter().filter(|name| folder.here.join(name).is_file()).collect();
        let [name] = names[..] else {
            bail!("{} must have one kustomization.yaml, and has {}", folder.here.display(), names.len());
        };
        let file = self.place(folder, name);
        let Some(yaml) = self.converter.yaml(&file.here)? else { return Ok(Vec::new()) };
        let settings = match &yaml.documents[..] {
            [(settings, _)] if settings.as_map().is_some() => settings,
            _ => bail!("{} must hold one map of settings", file.here.display()),
        };
        if settings.text_of("kind") == Some("Component") && self.open.is_empty() {
            self.bases.insert(real.clone());
        }
        kustomization::faults(settings, self.entry.client_minor()).into_iter().for_each(|fault| self.report(fault));
        // Messages about the references come before it is known what the patches are for.
        self.hide_settings(&yaml);

        self.open.push(real);
        let outer_route = self.route;
        if kustomization::may_edit(settings) {
            self.route = Route::Patched;
        }
        let mut images = Vec::new();
        for reference in kustomization::references(settings) {
            images.extend(self.follow(folder, &reference, role));
        }
        for (field, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            let names = settings.items_of(field).iter().filter_map(|generator| generator.text_of("name"));
            self.objects.extend(names.map(|name| (kind.to_owned(), name.to_owned())));
        }
        for reference in kustomization::patch_references(settings, &self.config_maps()) {
            images.extend(self.follow(folder, &reference, role));
        }
        self.keep_settings(&file, &yaml);
        for (node, plugin) in kustomization::inline_plugins(settings) {
            self.plugin(folder, &plugin, Some(node));
        }
        self.open.pop();
        self.route = outer_route;
        kustomization::inline_patches(settings).for_each(|patch| objects::container_images(&patch, &mut images));
        let mut images: Vec<_> = images.iter().map(|image| kustomization::replaced_image(settings, image)).collect();
        images.sort();
        images.dedup();
        self.done.insert(key, images.clone());
        Ok(images)
    }

    fn place(&mut self, folder: &Place, path: &str) -> Place {
        let mut laid_out = folder.laid_out.clone();
        for part in Path::new(path).components() {
            match part {
                Component::ParentDir => drop(laid_out.pop()),
                Component::Normal(name) => laid_out.push(name),
                Component::CurDir | Component::RootDir | Component::Prefix(_) => {}
            }
            if self.top.starts_with(&laid_out) {
                self.top.clone_from(&laid_out);
            }
        }
        Place { here: folder.here.join(path), laid_out }
    }

    /// Returns the images of what the reference names. `resources` is the role of the resources in `folder`.
    fn follow(&mut self, folder: &Place, reference: &Reference, resources: Role) -> Vec<String> {
        let place = self.place(folder, reference.path);
        if let Some(fault) = self.unreachable(folder, &place, reference) {
            self.report(fault.at(reference.node.span()));
            return Vec::new();
        }
        let role = if matches!(reference.role, Role::Resource | Role::Base) { resources } else { reference.role };
        let may_be_folder = matches!(role, Role::Resource | Role::Plugin);
        let read = if may_be_folder && place.here.is_dir() {
            self.folder(&place, role)
        } else {
            self.file(folder, &place, role)
        };
        read.unwrap_or_else(|error| {
            let error = Diagnostic::error(format!("{error:#}")).at(reference.node.span());
            self.report(error.help("name a file in this folder, or the folder of another kustomization"));
            Vec::new()
        })
    }

    /// Why kustomize on a master could not load what the reference names.
    fn unreachable(&self, folder: &Place, place: &Place, reference: &Reference) -> Option<Diagnostic> {
        let path = reference.path;
        let is_remote = path.contains("://")
            || ["git@", "git::", "github.com/", "github.com:"].iter().any(|it| path.starts_with(it));
        let is_folder = place.here.is_dir();
        if is_remote && !place.here.exists() {
            if !crate::secret_scan::find(path).is_empty() {
                reference.node.hide();
            }
            let error =
                Diagnostic::error("the masters fetch nothing for a kustomization, since no digest would pin it");
            Some(error.help("copy it into your repository, or make it an add-on of its own, with `url` and `sha256`"))
        } else if path.starts_with('/') || path.contains(char::is_control) {
            Some(
                Diagnostic::error("the masters do not have this path")
                    .help("write it relative to this file, on one line"),
            )
        } else if !is_folder && place.here.exists() && !place.laid_out.starts_with(&folder.laid_out) {
            let error = Diagnostic::error("kustomize reads no file outside the kustomization's own folder");
            Some(error.help("move the file here, or give its folder a kustomization.yaml and name that folder"))
        } else if is_folder && reference.role == Role::Resource && kustomization::is_old(self.entry.client_minor()) {
            Some(kustomization::too_new("a folder in `resources`").help("list the folder under `bases`"))
        } else {
            None
        }
    }

    fn file(&mut self, folder: &Place, file: &Place, role: Role) -> Result<Vec<String>> {
        if matches!(role, Role::Data | Role::Secret) {
            let is_secret = role == Role::Secret;
            let content = match self.converter.secrets {
                Secrets::Concealed if is_secret => format!("{PLACEHOLDER}\n").into_bytes(),
                _ => self.converter.reader.read(file.here.clone())?.to_vec(),
            };
            self.keep(file, self.entry.file(file.name(), content, is_secret));
            return Ok(Vec::new());
        }
        let Some(yaml) = self.converter.yaml(&file.here)? else { return Ok(Vec::new()) };
        if role == Role::Plugin {
            self.keep_settings(file, &yaml);
            yaml.objects().for_each(|plugin| self.plugin(folder, plugin, None));
            return Ok(Vec::new());
        }
        if role == Role::Resource {
            let (entry, route) = (self.entry, self.route);
            self.converter.diagnostics.extend(yaml.objects().flat_map(|object| objects::faults(object, entry, route)));
            let identity =
                |object: &Node| Some((object.text_of("kind")?.to_owned(), objects::name_of(object)?.to_owned()));
            self.objects.extend(yaml.objects().filter_map(identity));
        }
        if role == Role::OpenPatch && yaml.documents.iter().any(|(patch, _)| kustomization::patches_data(patch)) {
            return self.file(folder, file, Role::Secret);
        }
        let shipped = self.converter.shipped(self.entry, &yaml, file.name(), yaml.hide_secrets());
        self.keep(file, shipped);
        Ok(yaml.images())
    }

    /// `within` is the text that holds the plugin's settings, if they have no file of their own.
    fn plugin(&mut self, folder: &Place, plugin: &Node, within: Option<&Node>) {
        if let Some(fault) = kustomization::plugin_fault(plugin) {
            return self.report(fault.at(within.unwrap_or(plugin).span()));
        }
        for reference in kustomization::plugin_references(plugin, &self.config_maps()) {
            self.follow(folder, &Reference { node: within.unwrap_or(reference.node), ..reference }, Role::Resource);
        }
    }

    /// The names that a ConfigMap has, and no Secret.
    fn config_maps(&self) -> Names {
        let names = self.objects.iter().filter(|(kind, _)| kind == "ConfigMap").map(|(_, name)| name.clone());
        names.filter(|name| !self.objects.contains(&("Secret".to_owned(), name.clone()))).collect()
    }

    /// For a kustomization, or the settings of plugins. Returns the secrets.
    fn hide_settings<'y>(&self, yaml: &'y Yaml) -> Vec<&'y Node> {
        let config_maps = self.config_maps();
        let secrets: Vec<_> = yaml.objects().flat_map(|it| kustomization::secrets(it, &config_maps)).collect();
        secrets.iter().for_each(|secret| secret.hide());
        yaml.source.mark_vetted();
        secrets
    }

    fn keep_settings(&mut self, file: &Place, yaml: &Yaml) {
        let secrets = self.hide_settings(yaml);
        let reviewable = (!secrets.is_empty()).then(|| kustomization::without(&yaml.source.text, &secrets));
        let shipped = self.converter.shipped(self.entry, yaml, file.name(), reviewable);
        self.keep(file, shipped);
    }

    /// A file that is named twice is a secret if either use makes it one.
    fn keep(&mut self, place: &Place, file: Rc<File>) {
        let is_closed = |kept: &Rc<File>| !kept.is_world_readable();
        if !self.files.get(&place.laid_out).is_some_and(is_closed) {
            self.files.insert(place.laid_out.clone(), file);
        }
    }
}

impl Place {
    /// Stands for the path on the masters, where only the file's name counts.
    fn name(&self) -> String {
        format!("/{}", self.laid_out.file_name().unwrap_or_default().to_string_lossy())
    }
}
