//! The user's own programs that a rehearsal runs.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;

use super::HOST_ARCH;
use crate::text::joined;

#[derive(Clone, Copy)]
pub enum Program {
    Qemu,
    QemuImg,
    Ssh,
    SshKeygen,
    Curl,
    Gpg,
}

impl Program {
    /// Its name, and then its packages for apt, dnf and Homebrew.
    fn names(self) -> [&'static str; 4] {
        match self {
            Self::Qemu if HOST_ARCH == "arm64" => {
                ["qemu-system-aarch64", "qemu-system-arm qemu-efi-aarch64", "qemu-system-aarch64 edk2-aarch64", "qemu"]
            }
            Self::Qemu => ["qemu-system-x86_64", "qemu-system-x86", "qemu-system-x86", "qemu"],
            Self::QemuImg => ["qemu-img", "qemu-utils", "qemu-img", "qemu"],
            Self::Ssh => ["ssh", "openssh-client", "openssh-clients", "openssh"],
            Self::SshKeygen => ["ssh-keygen", "openssh-client", "openssh-clients", "openssh"],
            Self::Curl => ["curl"; 4],
            Self::Gpg => ["gpg", "gnupg", "gnupg2", "gnupg"],
        }
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn path(self) -> Option<PathBuf> {
        let is_program =
            |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(self.name())).find(is_program)
    }

    pub fn command(self) -> Command {
        let mut command = Command::new(self.name());
        command.stdin(Stdio::null());
        command
    }
}

/// One error for all that are missing.
pub fn require(programs: &[Program]) -> Result<()> {
    let missing: Vec<_> = programs.iter().filter(|program| program.path().is_none()).map(|it| it.names()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let column = |index: usize, gap| joined(missing.iter().map(|names| names[index]).collect::<IndexSet<_>>(), gap);
    bail!(
        "`try` needs {}, which PATH does not have; install with one of:\n  sudo apt install {}\n  sudo dnf install {}\n  brew install {}",
        column(0, ", "),
        column(1, " "),
        column(2, " "),
        column(3, " ")
    )
}

/// What the command prints. If it fails, the error has its own words.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run `{name}`"))?;
    ensure!(output.status.success(), "`{name}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
