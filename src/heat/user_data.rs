//! One role's user data: its fragments in each variant, and the proof that Heat would put them together right.

mod fit;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::{Value, json};

pub use fit::hopeless;

use super::Output;
use super::conditions::{ALL_SET, Condition, NONE_SET, Variant, completions};
use super::group::Group;
use super::hidden::{self, Form, Hidden, SecretFile, has_tokens};
use super::late::{LateValues, placeholder, str_replace};
use super::packing::{HOSTED_FOLDER, Packer, Packing, Style};
use super::payload::Payload;
use super::substitutes::Substitutes;
use crate::components::Name;
use crate::components::derived::catalogue;
use crate::diagnostic::{Diagnostic, Diagnostics, rules};
use crate::format::cloud_config::START_UNIT;
use crate::format::{self, Carriage};
use crate::node::{File, NodeConfig};
use crate::pipeline::Job;
use crate::render::Renderer;
use crate::resolve::{Late, Resolver};
use crate::secrecy;
use crate::text::joined;

rules! {
    /// A Magnum driver would include a file that looks secret.
    PUBLISHED_SECRET = ("published-secret", Heat, Warning);
}

/// One bad template can spoil every file, and the first few say enough.
const MOST_FAULTS: usize = 3;

pub fn render(job: Job, group: Group, late: &Late, diagnostics: &mut Diagnostics) -> NodeConfig {
    let mut late = late.clone();
    if group.has_own_version(job.params) {
        late.remove("kube_version");
    }
    let resolver = Resolver::new(job.params, job.bundle, &late);
    let config = Renderer::new(&resolver, job.templates, diagnostics).node(group.model(job.params), diagnostics);
    let config = super::defaults::with_record(&config, job.params, group);
    if !job.params.is_driver() {
        return config;
    }
    hidden::published_in_driver(config, |file| {
        let warning = Diagnostic::warning(format!("{} looks like a secret, and the driver publishes it", file.path));
        let help = "if it is none, mark it `secret: false`; else remove it, or use the format `heat`";
        diagnostics.push(warning.rule(PUBLISHED_SECRET).at(file.provenance.place.as_ref()).help(help));
    })
}

pub struct Fragment {
    pub path: String,
    pub text: String,
    /// What it holds, with tokens for the late values and nothing encoded.
    pub content: NodeConfig,
}

/// A file's path and content, and whether it may be compressed.
type EntryKey = (String, Vec<u8>, bool);

pub struct RoleUserData<'a> {
    pub group: Group<'a>,
    payload: Payload,
    late: &'a LateValues,
    /// Rendered with tokens, by variant.
    variants: Vec<NodeConfig>,
    pub hidden: Hidden,
    /// Stands for the users and Ignition settings, if they hold a secret.
    hidden_settings: Option<String>,
    /// From each hidden parameter's marker to its placeholder.
    markers: Substitutes,
    /// From each placeholder to a value that Heat might give it.
    samples: Substitutes,
    packing: Packing,
    packed_paths: BTreeSet<String>,
    /// What the user must serve at `user_data_url`.
    pub hosted: Option<Output>,
    compressed: BTreeSet<String>,
    entries: std::cell::RefCell<HashMap<EntryKey, Rc<str>>>,
}

impl<'a> RoleUserData<'a> {
    /// Everything in the templates comes from `concealed`, so they cannot hold a secret.
    pub fn new(
        concealed: Job,
        revealed: Option<Job>,
        group: Group<'a>,
        late: &'a LateValues,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let variants: Vec<_> =
            (NONE_SET..=ALL_SET).map(|variant| render(concealed, group, &late.tokens(variant), diagnostics)).collect();
        let payload = concealed.payload();
        let mut hidden = Hidden::new(group, payload, concealed.params.is_driver());
        let real = revealed.map(|job| render(job, group, &late.tokens(ALL_SET), diagnostics));
        for (variant, config) in variants.iter().enumerate().rev() {
            let is_new = |file: &&Rc<File>| Hidden::is_needed_for(file) && hidden.published(file).is_none();
            let files: Vec<_> = config.files.iter().filter(is_new).collect();
            // Few secrets differ from one variant to another, so the others are seldom rendered a second time.
            let own = revealed.filter(|_| variant != ALL_SET && !files.is_empty());
            let own = own.map(|job| render(job, group, &late.tokens(variant), diagnostics));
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
        user_data.verify(concealed, revealed, diagnostics);
        if let Some(url) = &concealed.params.cluster.user_data_url {
            user_data.pack(Style::Hosted(url));
        }
        user_data.check_size(concealed, diagnostics);
        user_data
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

    pub fn all_set(&self) -> &NodeConfig {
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
    pub fn tail(&self, fragments: &mut Vec<Fragment>) -> Value {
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
    fn add_fragment(&self, name: &str, text: &str, content: NodeConfig, fragments: &mut Vec<Fragment>) -> Value {
        let path = format!("fragments/{}/{name}.{}", self.group, self.payload.extension());
        fragments.push(Fragment { path: path.clone(), text: format!("{}{text}", self.payload.head()), content });
        json!({"get_file": path})
    }

    /// The entries that are not packed, and then all that ends the document.
    fn after_head(&self, variant: Variant) -> String {
        let files: Vec<_> = self.variants[variant].files.iter().chain(&self.packing.values).cloned().collect();
        [self.body(&files).as_str(), &self.packing.entries, &self.packing.tail].concat()
    }

    /// The names whose placeholders some variant has.
    pub fn used_names(&self) -> Vec<&str> {
        let text = joined((NONE_SET..=ALL_SET).map(|variant| self.after_head(variant)), "");
        let is_whole = |end: usize| !text[end..].starts_with(|c: char| c.is_ascii_uppercase() || c == '_');
        let used: BTreeSet<&str> =
            self.samples.found_in(&text).filter(|at| is_whole(at.end)).map(|at| &text[at]).collect();
        self.names().filter(|name| used.contains(placeholder(name).as_str())).collect()
    }

    /// What Heat would make of `text` with the sample values.
    fn resolved(&self, text: &str) -> String {
        self.samples.replace_in(text)
    }

    fn document(&self, variant: Variant) -> String {
        self.resolved(&[self.payload.head(), &self.after_head(variant)].concat())
    }

    /// What Heat resolves must equal a direct render with the same values, and that render must pass the lint rules.
    fn verify(&self, job: Job, revealed: Option<Job>, diagnostics: &mut Diagnostics) {
        let system = &self.all_set().system;
        let has_stretches = self.hidden.all.iter().any(|secret| secret.form == Form::Stretch);
        let job = revealed.filter(|_| has_stretches).unwrap_or(job);
        let whole = self.hidden.all.iter().filter(|secret| secret.form != Form::Stretch);
        let hidden_whole: BTreeSet<&String> = whole.map(|secret| &secret.file.path).collect();
        // The other variants differ too little to be worth the time of the lint rules. In a driver, which has many
        // stacks, they are read back only if an override could have spoilt them.
        let is_main = |variant: &Variant| [ALL_SET, self.late.given].contains(variant);
        let reads_all = !job.params.is_driver() || !job.templates.overrides().is_empty();
        for variant in (NONE_SET..=ALL_SET).filter(|variant| reads_all || is_main(variant)) {
            let direct = render(job, self.group, &self.late.samples(variant), diagnostics);
            if is_main(&variant) {
                diagnostics.extend(job.linter().check_rendered(self.group.model(job.params), &direct));
            }
            let resolved =
                format::read("", self.document(variant).as_bytes()).map(|read| read.config).unwrap_or_default();
            let is_lost = |file: &&Rc<File>| {
                resolved.file(&file.path).is_none_or(|found| found != *file && !hidden_whole.contains(&file.path))
            };
            let is_extra = |file: &&Rc<File>| {
                direct.file(&file.path).is_none() && !file.path.ends_with(START_UNIT) && system.other.is_empty()
            };
            for file in
                direct.files.iter().filter(is_lost).chain(resolved.files.iter().filter(is_extra)).take(MOST_FAULTS)
            {
                let error = Diagnostic::error(format!(
                    "in a Heat stack, {} would not be what a direct render gives",
                    file.path
                ));
                let place = direct.file(&file.path).and_then(|file| file.provenance.place.as_ref());
                diagnostics.push(error.at(place).help("a template may print a late value or ask whether it is set, but not compute from it; and beside one, write ${NAME} for a shell's $NAME"));
            }
        }
    }

    /// The fragments, and for each job the Heat expression that picks among its variants.
    pub fn fragments(&self) -> (Vec<Fragment>, Vec<Value>) {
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
        fragments: &mut Vec<Fragment>,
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
