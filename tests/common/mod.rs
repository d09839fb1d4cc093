//! Runs the built binary in a temporary folder, as a user would.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubekiln");

/// The least that renders a `master` and a `minion` of each stack.
pub const CLASSIC: &str = "kube_version: v1.18.8\napi_address: 10.0.0.10\n";
pub const CURRENT: &str = "kube_version: v1.34.3\napi_address: 10.0.0.10\n";

/// A path in the checkout, such as `params/flatcar.yaml`.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A temporary working folder, which goes when this is dropped.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Holds `cluster.yaml` with these parameters, and a new `secrets.yaml` beside it.
    pub fn with_cluster(parameters: &str) -> Self {
        let folder = Self::empty();
        folder.write("cluster.yaml", parameters).run("secrets init secrets.yaml").succeeds();
        folder
    }

    /// Holds `params/` as a fresh checkout has it.
    pub fn like_a_checkout() -> Self {
        let folder = Self::empty();
        for (path, file) in
            Files::under(&checkout("params")).0.iter().filter(|(path, _)| !path.ends_with("secrets.yaml"))
        {
            folder.write(&format!("params/{path}"), &file.bytes);
        }
        folder
    }

    /// The same, with a new `params/secrets.yaml`.
    pub fn with_examples() -> Self {
        let folder = Self::like_a_checkout();
        folder.run("secrets init params/secrets.yaml").succeeds();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Makes the folders above the file too.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// The binary in this folder with an empty environment, for tests that add variables or pipes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_clear().stdin(Stdio::null());
        command
    }

    /// `line` is split at blanks. For an argument that has some, use `Run::of(folder.command(..).arg(..))`.
    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Runs a line of bash, in which `kubekiln` is the binary.
    pub fn shell(&self, script: &str) -> Run {
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-c", script]).current_dir(self.0.path()).env_clear().env("PATH", path).stdin(Stdio::null());
        Run::of(&mut command)
    }

    /// Renders `arguments` as a tree. Its paths read `master/etc/hostname`.
    #[track_caller]
    pub fn tree(&self, arguments: &str) -> Files {
        self.run(&format!("render {arguments} --format tree --out rendered-tree")).succeeds();
        let mut files = self.files("rendered-tree");
        files.0.remove(".kubekiln-output");
        fs::remove_dir_all(self.path("rendered-tree")).unwrap();
        files
    }

    /// Every regular file below `name`, hidden ones too.
    pub fn files(&self, name: &str) -> Files {
        Files::under(&self.path(name))
    }
}

/// A finished command. Each check shows the whole run when it fails, and returns the run for the next check.
pub struct Run {
    command: String,
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { command: format!("{command:?}"), status: status.code(), stdout, stderr }.names_each_warnings_rule()
    }

    /// A warning with no rule could not be allowed.
    fn names_each_warnings_rule(self) -> Self {
        let reads_parameters =
            ["\"check\"", "\"render\"", "\"netboot\""].iter().any(|word| self.command.contains(word));
        let has_nameless = self.stderr.lines().any(|line| line.starts_with("warning:"));
        self.require(!(reads_parameters && has_nameless), "a rule on each warning")
    }

    #[track_caller]
    fn require(self, holds: bool, what: &str) -> Self {
        assert!(holds, "expected {what}\n{self}");
        self
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        let holds = self.status == Some(status);
        self.require(holds, &format!("exit status {status}"))
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn succeeds_without_warning(self) -> Self {
        let holds = self.count("warning") == 0;
        self.succeeds().require(holds, "no warning")
    }

    /// Exit status 2, with `text` on standard error.
    #[track_caller]
    pub fn refuses(self, text: &str) -> Self {
        self.exits(2).says(text)
    }

    /// Standard error has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.stderr.contains(text);
        self.require(holds, &format!("{text:?} on standard error"))
    }

    /// Standard output has `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.stdout.contains(text);
        self.require(holds, &format!("{text:?} on standard output"))
    }

    /// Neither stream has `text`.
    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        let holds = !self.stdout.contains(text) && !self.stderr.contains(text);
        self.require(holds, &format!("no {text:?}"))
    }

    #[track_caller]
    pub fn has_errors(self, count: usize) -> Self {
        let holds = self.count("error") == count;
        self.require(holds, &format!("{count} errors"))
    }

    /// How many diagnostics of a severity, `error` or `warning`, were shown. Few test clusters have an SSH key, so the
    /// warning of that does not count.
    pub fn count(&self, severity: &str) -> usize {
        self.stderr
            .lines()
            .filter_map(|line| line.strip_prefix(severity))
            .filter(|rest| rest.starts_with([':', '[']) && !rest.starts_with("[no-login]"))
            .count()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON: {error}\n{self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(f, "{command}\nstatus {status:?}\n--- stdout\n{stdout:.4000}\n--- stderr\n{stderr:.8000}")
    }
}

#[derive(PartialEq, Eq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

/// The files of a folder, by their paths below it.
pub struct Files(pub BTreeMap<String, File>);

impl Files {
    pub fn under(root: &Path) -> Self {
        let mut files = BTreeMap::new();
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let path = entry.path();
                let metadata = entry.metadata().unwrap();
                if metadata.is_dir() {
                    folders.push(path);
                } else if metadata.is_file() {
                    let file = File { bytes: fs::read(&path).unwrap(), mode: metadata.permissions().mode() & 0o7777 };
                    files.insert(path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(), file);
                }
            }
        }
        Self(files)
    }

    pub fn paths(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    #[track_caller]
    pub fn file(&self, path: &str) -> &File {
        self.0.get(path).unwrap_or_else(|| panic!("no {path} among {:#?}", self.paths()))
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> &str {
        std::str::from_utf8(&self.file(path).bytes).unwrap()
    }

    #[track_caller]
    pub fn yaml(&self, path: &str) -> serde_yaml::Value {
        serde_yaml::from_str(self.text(path)).unwrap()
    }

    /// The paths of the files that have `text` in them.
    pub fn containing(&self, text: &str) -> Vec<&str> {
        let found = self.0.iter().filter(|(_, file)| String::from_utf8_lossy(&file.bytes).contains(text));
        found.map(|(path, _)| path.as_str()).collect()
    }

    #[track_caller]
    pub fn assert_has(&self, path: &str, text: &str) -> &Self {
        assert!(self.text(path).contains(text), "no {text:?} in {path}:\n{}", self.text(path));
        self
    }

    #[track_caller]
    pub fn assert_nowhere(&self, text: &str) -> &Self {
        assert!(self.containing(text).is_empty(), "{text:?} is in {:#?}", self.containing(text));
        self
    }

    /// The same paths, bytes and modes.
    #[track_caller]
    pub fn assert_same_as(&self, other: &Self) {
        assert_eq!(self.paths(), other.paths());
        for ((path, ours), theirs) in self.0.iter().zip(other.0.values()) {
            let [our_text, their_text] = [ours, theirs].map(|file| String::from_utf8_lossy(&file.bytes));
            assert!(ours.bytes == theirs.bytes, "{path} differs:\n{our_text}\n--- against\n{their_text}");
            assert_eq!(ours.mode, theirs.mode, "the mode of {path}");
        }
    }
}

/// `text`, followed by all that percent-encoding, base64 and gzip hide in it, to any depth.
pub fn decoded(text: &str) -> String {
    let unescaped = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let mut all = format!("{text}\n{unescaped}");
    let is_base64 = |character: char| character.is_ascii_alphanumeric() || "+/".contains(character);
    for run in unescaped.split(|character| !is_base64(character)).filter(|run| run.len() >= 8) {
        let Ok(bytes) = STANDARD_NO_PAD.decode(run) else { continue };
        let mut inner = String::new();
        if flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut inner).is_err() {
            inner = String::from_utf8_lossy(&bytes).into_owned();
        }
        all += &decoded(&inner);
    }
    all
}
