//! The built-in templates, and the user's over them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use anyhow::Context as _;
use include_dir::{Dir, include_dir};
use tera::{Context, ErrorKind, Tera, TeraResult};

use super::exposure::Exposure;
use super::{filters, growth, names};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, closest};
use crate::limits;
use crate::source::{Source, Span};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// An override reaches the template that it replaces under this prefix.
const PREFIX: &str = "builtin/";

/// The names and texts of the templates in these folders.
fn in_folders(folders: &[&str]) -> BTreeMap<&'static str, &'static str> {
    let files =
        BUILT_IN.dirs().filter(|dir| folders.iter().any(|name| dir.path() == Path::new(name))).flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?))).collect()
}

/// Its templates make a Heat stack. They see other names than those of nodes' files, and are compiled apart.
const STACK_FOLDER: &str = "heat/";

fn of_nodes() -> BTreeMap<&'static str, &'static str> {
    in_folders(&["common", "classic", "current"])
}

pub fn built_in_names() -> Vec<&'static str> {
    of_nodes().into_keys().chain(in_folders(&["heat"]).into_keys()).collect()
}

/// Each built-in template is wrapped in one block, so that an override can extend any of them.
fn with_overrides(built_in: BTreeMap<&str, &str>, overrides: &BTreeMap<String, Rc<Source>>) -> Vec<(String, String)> {
    let wrap = |text: &str| {
        if text.contains("{% extends") { text.to_owned() } else { format!("{{% block all %}}{text}{{% endblock %}}") }
    };
    let built_in = built_in.into_iter().map(|(name, text)| (format!("{PREFIX}{name}"), wrap(text)));
    built_in.chain(overrides.iter().map(|(name, source)| (name.clone(), growth::bounded(&source.text)))).collect()
}

pub fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.get_file(name)?.contents_utf8()
}

pub struct Templates {
    tera: Tera,
    pub(super) overrides: BTreeMap<String, Rc<Source>>,
    /// The overrides in [`STACK_FOLDER`], until [`Self::of_stack`] compiles them.
    stack_overrides: BTreeMap<String, Rc<Source>>,
    pub(super) exposure: Exposure,
    /// What [`Self::variables`] has found. A stack asks for them again for each of its variants.
    variables: RefCell<HashMap<String, Rc<HashSet<String>>>>,
}

impl Templates {
    pub fn load(directory: Option<&Path>, diagnostics: &mut Diagnostics) -> Result<Self, Refused> {
        let mut overrides = BTreeMap::new();
        if let Some(directory) = directory {
            read_overrides(directory, "", &mut overrides)
                .map_err(|error| diagnostics.refuse(Diagnostic::error(format!("{error:#}"))))?;
        }
        let names = built_in_names();
        for (name, source) in overrides.iter().filter(|(name, _)| !names.contains(&name.as_str())) {
            let is_quoted = |text: &str| text.contains(&format!("\"{name}\"")) || text.contains(&format!("'{name}'"));
            // A Heat template may name it as a resource's type, or in `get_file`.
            let is_used = |text: &str| name.strip_prefix(STACK_FOLDER).is_some_and(|path| names_file(text, path));
            if overrides.values().any(|other| is_quoted(&other.text) || is_used(&other.text)) {
                continue;
            }
            let in_a_folder = names.iter().copied().find(|known| known.ends_with(&format!("/{name}")));
            let help =
                in_a_folder.or(closest(name, names.iter().copied())).map(|meant| format!("did you mean `{meant}`?"));
            let error = Diagnostic::error(format!("{} replaces no template, and no template includes it", source.name));
            diagnostics
                .push(error.help(help.unwrap_or_else(|| "`kubekiln templates list` shows the names".to_owned())));
        }

        let (stack_overrides, overrides) = overrides.into_iter().partition(|(name, _)| name.starts_with(STACK_FOLDER));
        let templates = Self::compile(with_overrides(of_nodes(), &overrides), overrides);
        Ok(Self { stack_overrides, ..templates.map_err(|error| diagnostics.refuse(*error))? })
    }

    /// The Heat templates, with the user's over them. `view` has the names that those see beside the built-in ones' own.
    pub fn of_stack(&self, view: &serde_json::Value, diagnostics: &mut Diagnostics) -> Result<Self, Refused> {
        let built_in = in_folders(&["heat"]);
        let names: Vec<String> = built_in.keys().map(|name| format!("{PREFIX}{name}")).collect();
        let templates = Self::compile(with_overrides(built_in, &self.stack_overrides), self.stack_overrides.clone())
            .map_err(|error| diagnostics.refuse(*error))?;
        let mut view = view.clone();
        for name in &names {
            templates.variables(name).iter().for_each(|variable| view[variable] = view[variable].take());
        }
        diagnostics.extend(templates.misspelt_names(&view));
        diagnostics.stop_on_error()?;
        Ok(templates)
    }

    /// The names in overrides that `view` lacks.
    pub fn misspelt_names(&self, view: &serde_json::Value) -> Vec<Diagnostic> {
        let check =
            |(name, source): (&String, _)| names::misspelt(source, &self.variables(name), &self.overrides, view);
        self.overrides.iter().flat_map(check).collect()
    }

    /// The user's own templates, by name.
    pub fn overrides(&self) -> &BTreeMap<String, Rc<Source>> {
        &self.overrides
    }

    /// Whether the override of `name` extends or includes the template that it replaces.
    pub(super) fn builds_on_built_in(&self, name: &str) -> bool {
        self.overrides.get(name).is_some_and(|own| own.text.contains(&format!("{PREFIX}{name}")))
    }

    /// Those of the Heat templates.
    pub fn stack_overrides(&self) -> &BTreeMap<String, Rc<Source>> {
        &self.stack_overrides
    }

    /// The templates in one folder that are not nodes' files.
    pub fn of_folder(folder: &str) -> Result<Self, Box<Diagnostic>> {
        let sources =
            in_folders(&[folder]).into_iter().map(|(name, text)| (format!("{PREFIX}{name}"), text.to_owned()));
        Self::compile(sources.collect(), BTreeMap::new())
    }

    fn compile(
        sources: Vec<(String, String)>,
        overrides: BTreeMap<String, Rc<Source>>,
    ) -> Result<Self, Box<Diagnostic>> {
        let mut templates = Self {
            tera: Tera::new(),
            overrides,
            stack_overrides: BTreeMap::new(),
            exposure: Exposure::default(),
            variables: RefCell::default(),
        };
        filters::install(&mut templates.tera);
        growth::install(&mut templates.tera);
        let loaded =
            templates.tera.set_fallback_prefixes([PREFIX]).and_then(|()| templates.tera.add_raw_templates(sources));
        loaded.map_err(|error| templates.explain(&error, ""))?;
        Ok(templates)
    }

    /// Whether the template, or one that it extends or includes, reads this part of the view.
    pub fn reads(&self, name: &str, root: &str) -> bool {
        self.variables(name).contains(root)
    }

    pub(super) fn variables(&self, name: &str) -> Rc<HashSet<String>> {
        let find = || self.tera.get_template_variables(name).into_iter().flatten().map(str::to_owned).collect();
        Rc::clone(self.variables.borrow_mut().entry(name.to_owned()).or_insert_with(|| Rc::new(find())))
    }

    pub fn place(&self, name: &str) -> Option<Span> {
        self.overrides.get(name).map(|source| source.line_span(1))
    }

    pub fn render(&self, name: &str, context: &Context) -> Result<String, Box<Diagnostic>> {
        self.vetted(name, run(&self.tera, name, context))
    }

    pub(super) fn tera(&self) -> &Tera {
        &self.tera
    }

    /// What [`run`] gave, unless the template failed or printed a value unescaped.
    pub(super) fn vetted(&self, name: &str, output: TeraResult<String>) -> Result<String, Box<Diagnostic>> {
        let output = output.map_err(|error| {
            let mut fault = self.explain(&error, name);
            // Tera's errors quote the value that they fail on, which may be a secret.
            if self.reads(name, "secrets")
                && matches!(error.kind(), ErrorKind::RenderingError(_))
                && fault.message.contains(['`', '"', '\''])
            {
                fault.message = "this expression fails, and the reason may quote a secret".to_owned();
            }
            fault
        })?;
        filters::unguarded(output, name.ends_with(".yaml")).map_err(|(number, start)| {
            let error = Diagnostic::error(format!("{name} prints a value that must be escaped, on line {number} of its output"));
            let help = "pass it through the filter for that place: `yaml`, `json`, `toml`, `sh`, `env`, `systemd_arg`, `systemd_env`, `pod_arg` or `line`";
            Box::new(error.at(self.printing_line(name, &start).as_ref()).help(help))
        })
    }

    /// The line of an override that probably printed the output line that begins with `start`.
    fn printing_line(&self, name: &str, start: &str) -> Option<Span> {
        let own = self.overrides.get(name);
        let likeness = |line: &str| {
            line.split_once("{{").filter(|(literal, _)| start.starts_with(literal)).map(|(literal, _)| literal.len())
        };
        let lines = own.into_iter().chain(self.overrides.values().filter(|_| own.is_none())).flat_map(|source| {
            source.text.lines().enumerate().filter_map(move |(index, line)| Some((likeness(line)?, source, index + 1)))
        });
        lines
            .max_by_key(|(likeness, ..)| *likeness)
            .map(|(_, source, line)| source.line_span(line))
            .or_else(|| self.place(name))
    }

    fn explain(&self, error: &tera::Error, name: &str) -> Box<Diagnostic> {
        Box::new(match error.kind() {
            ErrorKind::SyntaxError(report) | ErrorKind::RenderingError(report) => {
                match self.overrides.get(report.filename()) {
                    Some(source) => {
                        let range = &report.span().range;
                        let [start, end] = [range.start, range.end].map(|at| growth::original_place(&source.text, at));
                        Diagnostic::error(report.message()).at(&source.span(start..end))
                    }
                    None => Diagnostic::error(report.message()).note(format!(
                        "in {}:{}",
                        report.filename(),
                        report.span().start_line
                    )),
                }
            }
            ErrorKind::Io(_) => {
                let message =
                    format!("{name} is over the limit of {} of output", limits::in_mib(limits::TEMPLATE_OUTPUT_BYTES));
                Diagnostic::error(message).at(self.place(name).as_ref())
            }
            ErrorKind::MissingParent { current, .. } => {
                Diagnostic::error(error.to_string()).at(self.place(current).as_ref())
            }
            ErrorKind::CircularExtend { tpl, .. } | ErrorKind::CircularInclude { tpl, .. } => {
                let help = format!("to build on the built-in template, name it \"{PREFIX}{tpl}\"");
                Diagnostic::error(format!("{tpl} extends or includes itself")).at(self.place(tpl).as_ref()).help(help)
            }
            _ => self.reported_as_text(&error.to_string()),
        })
    }

    /// Tera reports an unknown filter or include as finished text, with a ` --> NAME:LINE:COLUMN` line.
    fn reported_as_text(&self, report: &str) -> Diagnostic {
        let message = report.lines().next().unwrap_or_default().trim_start_matches("error: ");
        let place = report.lines().find_map(|line| {
            let mut parts = line.trim().strip_prefix("--> ")?.split(':');
            Some(self.overrides.get(parts.next()?)?.line_span(parts.next()?.parse().ok()?))
        });
        Diagnostic::error(message).at(place.as_ref())
    }
}

pub(super) fn run(tera: &Tera, name: &str, context: &Context) -> TeraResult<String> {
    filters::reset_steps();
    let mut output = Bounded(Vec::new());
    tera.render_to(name, context, &mut output)?;
    Ok(String::from_utf8_lossy(&output.0).into_owned())
}

fn names_file(text: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    text.split(|c: char| c.is_whitespace() || "\"'{},/".contains(c)).any(|word| word == name)
}

fn read_overrides(directory: &Path, prefix: &str, overrides: &mut BTreeMap<String, Rc<Source>>) -> anyhow::Result<()> {
    anyhow::ensure!(prefix.matches('/').count() < 8, "{} is more than 8 folders deep", directory.display());
    for entry in
        std::fs::read_dir(directory).with_context(|| format!("cannot list the templates in {}", directory.display()))?
    {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
        if name.starts_with('.') || name.ends_with('~') || name.ends_with(".md") {
            continue;
        }
        if path.is_dir() {
            read_overrides(&path, &format!("{prefix}{name}/"), overrides)?;
        } else {
            let source = Source::read(&path)?;
            source.mark_vetted();
            overrides.insert(format!("{prefix}{name}"), source);
        }
    }
    Ok(())
}

struct Bounded(Vec<u8>);

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > limits::TEMPLATE_OUTPUT_BYTES {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
