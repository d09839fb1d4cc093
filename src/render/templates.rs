//! The built-in templates, and the user's over them.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Context as _;
use include_dir::{Dir, include_dir};
use tera::{Context, ErrorKind, Tera};

use super::exposure::Exposure;
use super::filters;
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

/// The templates of nodes' files, which are the ones that users may override.
fn of_nodes() -> BTreeMap<&'static str, &'static str> {
    in_folders(&["common", "classic", "current"])
}

pub fn built_in_names() -> Vec<&'static str> {
    of_nodes().into_keys().collect()
}

pub fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.get_file(name)?.contents_utf8()
}

pub struct Templates {
    tera: Tera,
    pub(super) overrides: BTreeMap<String, Rc<Source>>,
    pub(super) exposure: Exposure,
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
            if overrides
                .values()
                .any(|other| other.text.contains(&format!("\"{name}\"")) || other.text.contains(&format!("'{name}'")))
            {
                continue;
            }
            let in_a_folder = names.iter().copied().find(|known| known.ends_with(&format!("/{name}")));
            let help =
                in_a_folder.or(closest(name, names.iter().copied())).map(|meant| format!("did you mean `{meant}`?"));
            let error = Diagnostic::error(format!("{} replaces no template, and no template includes it", source.name));
            diagnostics
                .push(error.help(help.unwrap_or_else(|| "`kubekiln templates list` shows the names".to_owned())));
        }

        // Each built-in template is wrapped in one block, so that an override can extend any of them.
        let wrap = |text: &str| {
            if text.contains("{% extends") {
                text.to_owned()
            } else {
                format!("{{% block all %}}{text}{{% endblock %}}")
            }
        };
        let built_in = of_nodes().into_iter().map(|(name, text)| (format!("{PREFIX}{name}"), wrap(text)));
        let sources: Vec<_> =
            built_in.chain(overrides.iter().map(|(name, source)| (name.clone(), source.text.clone()))).collect();
        Self::compile(sources, overrides).map_err(|error| diagnostics.refuse(*error))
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
        let mut templates = Self { tera: Tera::new(), overrides, exposure: Exposure::default() };
        filters::install(&mut templates.tera);
        let loaded =
            templates.tera.set_fallback_prefixes([PREFIX]).and_then(|()| templates.tera.add_raw_templates(sources));
        loaded.map_err(|error| templates.explain(&error, ""))?;
        Ok(templates)
    }

    /// Whether the template, or one that it extends or includes, reads this part of the view.
    pub fn reads(&self, name: &str, root: &str) -> bool {
        self.variables(name).contains(root)
    }

    pub(super) fn variables(&self, name: &str) -> std::collections::HashSet<&str> {
        self.tera.get_template_variables(name).unwrap_or_default()
    }

    pub fn place(&self, name: &str) -> Option<Span> {
        self.overrides.get(name).map(|source| source.line_span(1))
    }

    pub fn render(&self, name: &str, context: &Context) -> Result<String, Box<Diagnostic>> {
        filters::reset_steps();
        let mut output = Bounded(Vec::new());
        self.tera.render_to(name, context, &mut output).map_err(|error| {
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
        let output = String::from_utf8_lossy(&output.0).into_owned();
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
                    Some(source) => Diagnostic::error(report.message()).at(&source.span(report.span().range.clone())),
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
