//! The command lines with which a node starts Kubernetes and etcd.

use std::rc::Rc;

use crate::document::Node;
use crate::go;
use crate::kubernetes::flags::{self, Type};
use crate::kubernetes::{Program, Release, gates};
use crate::node::File;

/// One word of a command line, after the expansions that can be made here.
pub struct Word {
    pub text: String,
    pub line: usize,
    /// False if it holds an unexpanded variable or a secret's placeholder.
    pub is_known: bool,
}

pub struct Flag {
    /// Without its dashes. Kubernetes reads `_` in a name as `-`, and so it is here.
    pub name: String,
    /// `None` if it is not known until the node runs. A switch that stands alone has `true`.
    pub value: Option<String>,
    /// A line of [`Invocation::file`].
    pub line: usize,
}

/// One program as a static pod, a unit or a DaemonSet starts it.
///
/// The methods that give a value return `None` when it is unknown, and when it does not parse, which has its own
/// finding. A check says nothing then.
pub struct Invocation {
    pub program: Program,
    /// For a rendered config, the machine's `kube_version`. For etcd and for the user's own pods, the image's tag.
    pub release: Release,
    /// The manifest, or the unit file or drop-in that has the `ExecStart` in force.
    pub file: Rc<File>,
    /// Where the command begins.
    pub line: usize,
    /// In the order given, repeats included. etcd's `ETCD_` variables come first, as the flags that they stand for.
    pub flags: Vec<Flag>,
    /// The lines of words that are neither a flag nor a flag's value.
    pub stray_words: Vec<usize>,
    /// Whether there may be more flags, as in a variable that is not in sight. No default is then certain.
    pub is_partial: bool,
    /// `None` for a unit.
    pub pod: Option<Pod>,
}

/// The parts of a manifest that say what the program can see, and how it is probed.
pub struct Pod {
    pub spec: Node,
    pub container: Node,
}

impl Invocation {
    /// `words` are those after the program's name.
    pub(super) fn new(program: Program, release: Release, file: &Rc<File>, line: usize, words: &[Word]) -> Self {
        let mut invocation = Self {
            program,
            release,
            file: Rc::clone(file),
            line,
            flags: Vec::new(),
            stray_words: Vec::new(),
            is_partial: false,
            pod: None,
        };
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            let Some((name, attached)) = split_flag(program, &word.text) else {
                invocation.is_partial |= !word.is_known;
                let is_stray = word.is_known && !word.text.is_empty() && !word.text.starts_with('-');
                invocation.stray_words.extend(is_stray.then_some(word.line));
                continue;
            };
            let value = match attached {
                Some(value) => word.is_known.then(|| value.to_owned()),
                None => {
                    let needs_value = flags::fact(program, &name, release.minor).map(|fact| fact.kind.needs_value());
                    match words.next_if(|next| needs_value.unwrap_or(!next.text.starts_with('-'))) {
                        Some(next) => next.is_known.then(|| next.text.clone()),
                        None => (needs_value == Some(false)).then(|| "true".to_owned()),
                    }
                }
            };
            invocation.flags.push(Flag { name, value, line: word.line });
        }
        invocation
    }

    /// The last flag of this name.
    pub fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.name == name)
    }

    /// Whether the flag is on the command line, whatever its value.
    pub fn has(&self, name: &str) -> bool {
        self.flag(name).is_some()
    }

    /// The last value given, else the default. A flag that is not given and has no default is empty, 0 or false.
    ///
    /// The default is the flag's own. A file given with `--config` may set another value.
    pub fn value(&self, name: &str) -> Option<&str> {
        match self.flag(name) {
            Some(flag) => flag.value.as_deref(),
            None if self.is_partial || !flags::accepts(self.program.key(), name, self.release.minor) => None,
            None => flags::fact(self.program, name, self.release.minor)?.default,
        }
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        go::switch(self.value(name)?).ok()
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        go::integer(self.value(name)?, 64).ok()
    }

    /// In nanoseconds.
    pub fn duration(&self, name: &str) -> Option<i64> {
        go::duration(self.value(name)?).ok()
    }

    /// The items of a comma-separated flag, else of its default. Repeats add up where the program adds them up.
    pub fn items(&self, name: &str) -> Option<Vec<String>> {
        let given = || self.flags.iter().filter(|flag| flag.name == name).map(|flag| flag.value.as_deref());
        let split = |text: &str| text.split(',').filter(|item| !item.is_empty()).map(str::to_owned).collect();
        let lists: Option<Vec<Vec<String>>> = match flags::fact(self.program, name, self.release.minor)?.kind {
            Type::List if self.has(name) => given().map(|value| go::csv(value?).ok()).collect(),
            Type::Repeated if self.has(name) => given().map(|value| Some(vec![value?.to_owned()])).collect(),
            Type::Named("map") if self.has(name) => given().map(|value| value.map(split)).collect(),
            _ => Some(vec![split(self.value(name)?)]),
        };
        Some(lists?.concat())
    }

    /// What `--feature-gates` sets, in order. For the kubelet, these go over `featureGates` in its file.
    pub fn gates(&self) -> Option<Vec<(&str, bool)>> {
        let given = self.flags.iter().filter(|flag| flag.name == "feature-gates");
        let parse = |value| gates::parse(self.program, self.release.minor, value).ok();
        let lists: Option<Vec<_>> = given.map(|flag| parse(flag.value.as_deref()?)).collect();
        Some(lists.filter(|_| !self.is_partial)?.concat())
    }

    /// Whether a feature gate is on, by `--feature-gates` or by default.
    pub fn gate(&self, name: &str) -> Option<bool> {
        gates::is_on(self.program, self.release.minor, name, &self.gates()?)
    }
}

/// The flag's name, and its value if the same word holds it.
fn split_flag(program: Program, word: &str) -> Option<(String, Option<&str>)> {
    let rest = match (word.strip_prefix("--"), program) {
        (Some(rest), _) => rest,
        // Go's own flags take one dash or two. pflag has one short flag with a value.
        (None, Program::Etcd) => word.strip_prefix('-')?,
        (None, _) => {
            let level = word.strip_prefix("-v")?;
            return Some(("v".to_owned(), (!level.is_empty()).then(|| level.strip_prefix('=').unwrap_or(level))));
        }
    };
    let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value)));
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_name.then(|| (if program == Program::Etcd { name.to_owned() } else { name.replace('_', "-") }, value))
}

/// The program that `words` begin with, and how many of them name it: two for hyperkube.
pub(super) fn program_at(words: &[Word]) -> Option<(Program, usize)> {
    let name = |at: usize| words.get(at).and_then(|word| word.text.rsplit('/').next());
    if name(0)? == "env" {
        return program_at(&words[1..]).map(|(program, length)| (program, length + 1));
    }
    if name(0)? == "hyperkube" {
        let is_meant =
            |program: &Program| [Some(program.name()), program.name().strip_prefix("kube-")].contains(&name(1));
        return Program::KUBERNETES.into_iter().find(is_meant).filter(|_| words.len() > 1).map(|program| (program, 2));
    }
    let name = name(0)?.trim_end_matches("-wrapper");
    let program = Program::ALL.into_iter().find(|program| program.name() == name)?;
    // These are other programs in etcd's binary, with flags of their own.
    let is_other = words.get(1).is_some_and(|word| ["gateway", "grpc-proxy"].contains(&word.text.as_str()));
    (!is_other).then_some((program, 1))
}
