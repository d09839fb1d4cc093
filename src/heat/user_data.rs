//! One group's user data: its fragments in each variant.

mod fit;
mod verify;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::{Value, json};

pub use fit::hopeless;

use super::Output;
use super::conditions::{ALL_SET, Condition, NONE_SET, Variant, completions};
use super::group::Group;
use super::hidden::{self, Hidden, SecretFile, has_tokens};
use super::late::{LateValues, placeholder, str_replace};
use super::packing::{HOSTED_FOLDER, Packer, Packing, Style};
use super::payload::Payload;
use super::renders::{self, Renders};
use super::substitutes::Substitutes;
use crate::components::Name;
use crate::components::derived::catalogue;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::format::Carriage;
use crate::node::{File, NodeConfig};
use crate::pipeline::Job;
use crate::secrecy;
use crate::text::joined;

pub struct UserData {
    /// Rendered with tokens, and every condition holding.
    pub all_set: NodeConfig,
    /// The names whose placeholders some variant has.
    pub used_names: Vec<String>,
    pub secrets: Vec<SecretFile>,
    pub fragments: Vec<Output>,
    /// For each job, the Heat expression that picks among its variants.
    pub choices: Vec<Value>,
    /// The Heat expression for what follows them.
    pub tail: Value,
    /// What the user must serve at `user_data_url`.
    pub hosted: Option<Output>,
}

pub type ByGroup<'a> = IndexMap<Group<'a>, Rc<UserData>>;

/// What a driver's earlier stacks have, by group. Most of what tells its stacks apart reaches only the masters.
#[derive(Default)]
pub struct Earlier(HashMap<String, Vec<(Samples, Rc<UserData>)>>);

type Samples = crate::resolve::Late;

/// Everything in the templates comes from `concealed`, so they cannot hold a secret.
pub fn of_groups<'a>(
    concealed: Job<'a>,
    revealed: Option<Job>,
    late: &LateValues,
    earlier: &mut Earlier,
    diagnostics: &mut Diagnostics,
) -> Result<ByGroup<'a>, Refused> {
    let groups = Vec::from_iter(Group::all(concealed.params));
    let samples = late.samples(ALL_SET);
    let mut found = HashMap::new();
    // An override could make the other variants differ where this one does not.
    if !earlier.0.is_empty() && concealed.templates.overrides().is_empty() {
        for (group, config) in renders::render(concealed, &groups, &late.tokens(ALL_SET), diagnostics) {
            let mut others = earlier.0.get(&group.to_string()).into_iter().flatten();
            let same = others.find(|(theirs, other)| *theirs == samples && other.all_set == config);
            found.extend(same.map(|(_, same)| (group, Rc::clone(same))));
        }
    }
    let new = Vec::from_iter(groups.iter().copied().filter(|group| !found.contains_key(group)));
    let renders = |job| Renders::new(job, late, &new);
    let mut sources =
        Sources { concealed: renders(concealed), revealed: revealed.map(renders), read_parts: HashMap::new() };
    for group in &new {
        found.insert(*group, Rc::new(Draft::new(*group, &mut sources, diagnostics).finish()));
    }
    diagnostics.stop_on_error()?;
    for group in &new {
        earlier.0.entry(group.to_string()).or_default().push((samples.clone(), Rc::clone(&found[group])));
    }
    Ok(groups.into_iter().map(|group| (group, Rc::clone(&found[&group]))).collect())
}

struct Sources<'a> {
    concealed: Renders<'a>,
    revealed: Option<Renders<'a>>,
    read_parts: verify::ReadParts,
}

/// A file's path and content, and whether it may be compressed.
type EntryKey = (String, Vec<u8>, bool);

struct Draft<'a> {
    group: Group<'a>,
    payload: Payload,
    late: &'a LateValues,
    /// Rendered with tokens, by variant.
    variants: Vec<NodeConfig>,
    hidden: Hidden,
    /// Stands for the users and Ignition settings, if they hold a secret.
    hidden_settings: Option<String>,
    /// From each hidden parameter's marker to its placeholder.
    markers: Substitutes,
    /// From each placeholder to a value that Heat might give it.
    samples: Substitutes,
    packing: Packing,
    packed_paths: BTreeSet<String>,
    hosted: Option<Output>,
    compressed: BTreeSet<String>,
    entries: std::cell::RefCell<HashMap<EntryKey, Rc<str>>>,
}

impl<'a> Draft<'a> {
    fn new(group: Group<'a>, sources: &mut Sources<'a>, diagnostics: &mut Diagnostics) -> Self {
        let (concealed, late) = (sources.concealed.job, sources.concealed.late);
        let variants: Vec<_> =
            (NONE_SET..=ALL_SET).map(|variant| sources.concealed.with_tokens(group, variant, diagnostics)).collect();
        let payload = concealed.payload();
        let mut hidden = Hidden::new(group, payload, concealed.params.is_driver());
        let real = sources.revealed.as_mut().map(|renders| renders.with_tokens(group, ALL_SET, diagnostics));
        for (variant, config) in variants.iter().enumerate().rev() {
            let is_new = |file: &&Rc<File>| Hidden::is_needed_for(file) && hidden.published(file).is_none();
            let files: Vec<_> = config.files.iter().filter(is_new).collect();
            // Few secrets differ from one variant to another, so the others are seldom rendered a second time.
            let own = sources.revealed.as_mut().filter(|_| variant != ALL_SET && !files.is_empty());
            let own = own.map(|renders| renders.with_tokens(group, variant, diagnostics));
            for file in files {
                let real = own.as_ref().or(real.as_ref()).and_then(|real| real.file(&file.path));
                hidden.add_file(file, real.map(Rc::as_ref));
            }
        }
        let is_whole_secret = |file: &&Rc<File>| file.provenance.secret && !has_tokens(file);
        for file in real.iter().flat_map(|real| &real.files).filter(is_whole_secret) {
            diagnostics.extend(concealed.linter().check(&NodeConfig::new(vec![Rc::clone(file)], Rc::default())));
        }
        let profile = &group.model(concealed.params).profile;
        let real_system = real.as_ref().map(|real| real.system.as_ref());
        let hidden_settings = hidden.add_system(profile, &variants[ALL_SET].system, real_system);
        if hidden_settings.is_some() && payload == Payload::CloudConfig {
            let error = Diagnostic::error(
                "Heat templates hold no secrets, and cloud-config cannot take a password beside them",
            );
            diagnostics.push(error.at(profile.place(&["users"])).help("remove `password_hash`, and log in with a key"));
        }
        let markers =
            hidden.all.iter().map(|secret| (hidden::marker(&secret.parameter), placeholder(&secret.parameter)));
        let of_late = late.all.iter().map(|it| (placeholder(it.name()), str_replace(&it.sample, &it.escapes(payload))));
        let value = |secret: &SecretFile| secret.value.clone().unwrap_or_else(|| secret.stand_in.clone());
        let of_secrets = hidden.all.iter().map(|secret| (placeholder(&secret.parameter), value(secret)));
        let mut user_data = Self {
            markers: Substitutes::new(hidden::MARKER_START, markers),
            samples: Substitutes::new("$", of_late.chain(of_secrets)),
            packed_paths: BTreeSet::new(),
            group,
            payload,
            late,
            variants,
            hidden,
            hidden_settings,
            packing: Packing::default(),
            hosted: None,
            compressed: BTreeSet::new(),
            entries: Default::default(),
        };
        user_data.fit(concealed);
        // A hosted file cannot be read back, so the same files are checked while the user data still holds them.
        user_data.verify(sources, diagnostics);
        if let Some(url) = &concealed.params.cluster.user_data_url {
            user_data.pack(Style::Hosted(url));
        }
        user_data.check_size(concealed, diagnostics);
        user_data
    }

    fn finish(self) -> UserData {
        let (mut fragments, choices) = self.fragments();
        UserData {
            tail: self.tail(&mut fragments),
            all_set: self.all_set().clone(),
            used_names: self.used_names(),
            secrets: self.hidden.all,
            hosted: self.hosted,
            fragments,
            choices,
        }
    }

    fn pack(&mut self, style: Style) {
        let packer = Packer {
            group: &self.group.to_string(),
            payload: self.payload,
            late: self.late,
            variants: &self.variants,
            fullest: self.all_set(),
            hidden_settings: self.hidden_settings.as_deref(),
        };
        let mut packing = packer.pack(style);
        packing.tail = self.with_placeholders(&packing.tail);
        self.hosted = packing.hosted.take().map(|file| Output::new(format!("{HOSTED_FOLDER}{}", file.name), file.text));
        self.packed_paths = packing.files.iter().map(|file| file.path.clone()).collect();
        self.packing = packing;
    }

    fn all_set(&self) -> &NodeConfig {
        &self.variants[ALL_SET]
    }

    fn with_placeholders(&self, text: &str) -> String {
        self.markers.replace_in(&self.late.with_placeholders(text))
    }

    fn entry(&self, file: &File) -> Rc<str> {
        let compress = self.compressed.contains(&file.path) && !has_tokens(file);
        let encode = || match self.hidden.published(file) {
            Some((published, carriage)) => self.payload.entry(published, *carriage),
            None if has_tokens(file) => self.payload.entry(file, Carriage::Readable),
            None => {
                let readable = Some(self.payload.entry(file, Carriage::Readable))
                    .filter(|entry| self.samples.found_in(entry).next().is_none());
                let packed = compress.then(|| {
                    [Carriage::Base64, Carriage::Compressed].map(|carriage| self.payload.entry(file, carriage))
                });
                readable
                    .into_iter()
                    .chain(packed.into_iter().flatten())
                    .min_by_key(String::len)
                    .unwrap_or_else(|| self.payload.entry(file, Carriage::Base64))
            }
        };
        let mut entries = self.entries.borrow_mut();
        Rc::clone(
            entries
                .entry((file.path.clone(), file.content.clone(), compress))
                .or_insert_with(|| self.with_placeholders(&encode()).into()),
        )
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.late
            .all
            .iter()
            .map(|value| value.name())
            .chain(self.hidden.all.iter().map(|secret| secret.parameter.as_str()))
    }

    fn is_loose(&self, file: &File) -> bool {
        !self.packed_paths.contains(&file.path)
    }

    fn body(&self, files: &[Rc<File>]) -> String {
        joined(files.iter().filter(|file| self.is_loose(file)).map(|file| self.entry(file)), self.payload.separator())
    }

    /// The Heat expression for the tail. One that carries files is a fragment.
    fn tail(&self, fragments: &mut Vec<Output>) -> Value {
        if self.payload == Payload::CloudConfig {
            return self.packing.tail.as_str().into();
        }
        let name = if self.packing.values.is_some() { "packed" } else { "constant" };
        let content = NodeConfig::new(for_reviews(&self.packing.files), Rc::clone(&self.all_set().system));
        // As a document of its own, it has no entry before its first.
        let separator =
            Some(self.payload.separator()).filter(|it| self.packing.tail.starts_with(it)).unwrap_or_default();
        let file = self.add_fragment(name, &self.packing.tail[separator.len()..], content, fragments);
        json!({"str_replace": {"template": file, "params": {self.payload.head(): separator}}})
    }

    /// Returns the Heat expression that reads it. `text` is all that follows the head.
    fn add_fragment(&self, name: &str, text: &str, content: NodeConfig, fragments: &mut Vec<Output>) -> Value {
        let path = format!("fragments/{}/{name}.{}", self.group, self.payload.extension());
        fragments.push(Output {
            path: path.clone(),
            text: format!("{}{text}", self.payload.head()),
            content: Some(content),
        });
        json!({"get_file": path})
    }

    /// The entries of those `files` that are not packed, and then all that ends the document.
    fn ending(&self, files: &[Rc<File>]) -> String {
        let files: Vec<_> = files.iter().chain(&self.packing.values).cloned().collect();
        [self.body(&files).as_str(), &self.packing.entries, &self.packing.tail].concat()
    }

    fn used_names(&self) -> Vec<String> {
        let mut files = Vec::from_iter(self.variants.iter().flat_map(|variant| &variant.files).cloned());
        files.sort_by(|one, other| one.path.cmp(&other.path));
        files.dedup();
        let text = self.ending(&files);
        let is_whole = |end: usize| !text[end..].starts_with(|c: char| c.is_ascii_uppercase() || c == '_');
        let used: BTreeSet<&str> =
            self.samples.found_in(&text).filter(|at| is_whole(at.end)).map(|at| &text[at]).collect();
        self.names().filter(|name| used.contains(placeholder(name).as_str())).map(str::to_owned).collect()
    }

    /// What Heat would make of `text` with the sample values.
    fn resolved(&self, text: &str) -> String {
        self.samples.replace_in(text)
    }

    fn document(&self, variant: Variant) -> String {
        self.resolved(&[self.payload.head(), &self.ending(&self.variants[variant].files)].concat())
    }

    /// The fragments, and for each job the Heat expression that picks among its variants.
    fn fragments(&self) -> (Vec<Output>, Vec<Value>) {
        let mut jobs: IndexMap<&str, Vec<Vec<Rc<File>>>> =
            Name::ALL.iter().map(|name| (name.fragment(), Vec::new())).collect();
        for (variant, config) in self.variants.iter().enumerate() {
            for file in config.files.iter().filter(|file| self.is_loose(file)) {
                let variants = jobs.entry(catalogue::fragment_of(file)).or_default();
                variants.resize(ALL_SET + 1, Vec::new());
                variants[variant].push(Rc::clone(file));
            }
        }
        let mut fragments = Vec::new();
        let jobs = jobs.iter().filter(|(_, variants)| !variants.is_empty());
        let mut choices: Vec<_> =
            jobs.map(|(job, variants)| self.choose(job, variants, NONE_SET, &Condition::ALL, &mut fragments)).collect();
        if let Some(values) = &self.packing.values {
            choices.push(self.choose("late-values", &[vec![Rc::clone(values)]], NONE_SET, &[], &mut fragments));
        }
        if !self.packing.entries.is_empty() {
            let content = NodeConfig::new(for_reviews(&self.packing.files), Rc::default());
            choices.push(self.add_fragment("packed", &self.packing.entries, content, &mut fragments));
        }
        (fragments, choices)
    }

    /// Branches on each of the `undecided` conditions that makes a difference. `variant` has the others that hold.
    fn choose(
        &self,
        name: &str,
        variants: &[Vec<Rc<File>>],
        variant: Variant,
        undecided: &[Condition],
        fragments: &mut Vec<Output>,
    ) -> Value {
        let Some((condition, later)) = undecided.split_first() else {
            if variants[variant].is_empty() {
                return json!("");
            }
            let text = self.body(&variants[variant]) + &self.payload.foot();
            let content = NodeConfig::new(for_reviews(&variants[variant]), Rc::default());
            return self.add_fragment(name, &text, content, fragments);
        };
        let if_unset = self.choose(name, variants, variant, later, fragments);
        let matters = |other: Variant| variants[other] != variants[condition.added_to(other)];
        if !completions(variant, later).into_iter().any(matters) {
            return if_unset;
        }
        let if_set = self.choose(&condition.qualify(name), variants, condition.added_to(variant), later, fragments);
        json!({"if": [condition.name_in_heat(), if_set, if_unset]})
    }
}

fn for_reviews(files: &[Rc<File>]) -> Vec<Rc<File>> {
    files.iter().map(secrecy::for_review).collect()
}
