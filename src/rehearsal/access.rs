//! How the user, and `apply`, get into a rehearsal.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::folder::{Folder, KNOWN_HOSTS, KUBECONFIG, Record, SSH_CONFIG, SSH_KEY, SSH_PUBLIC_KEY};
use super::programs::{Program, output_of};
use crate::secrets::Bundle;
use crate::secrets::kubeconfig::{self, ADMINISTRATORS};
use crate::text::{escape, joined};

pub struct Access<'a>(pub &'a Folder);

impl Access<'_> {
    pub fn make_ssh_key(&self) -> Result<()> {
        let options = ["-q", "-t", "ed25519", "-N", "", "-C", "kubekiln-try", "-f"];
        output_of(Program::SshKeygen.command().args(options).arg(self.0.path.join(SSH_KEY))).map(drop)
    }

    pub fn public_key(&self) -> Result<String> {
        let path = self.0.path.join(SSH_PUBLIC_KEY);
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(text.trim().to_owned())
    }

    /// The value for `--ssh`.
    pub fn ssh_command(&self) -> String {
        let config = self.0.path.join(SSH_CONFIG).display().to_string();
        format!("ssh -F {}", escape::sh_word(&config))
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.0.path.join(KUBECONFIG)
    }

    /// Both files have the ports of `record`.
    pub fn write(&self, record: &Record, bundle: &Bundle) -> Result<()> {
        self.0.write(SSH_CONFIG, &self.ssh_config(record))?;
        let leaf = bundle.ca.issuing.issue("admin", &[ADMINISTRATORS], 365)?;
        // Merged with the real cluster's kubeconfig, it must not replace that one's entries.
        let (name, server) = (format!("{}-try", record.cluster_name), format!("https://127.0.0.1:{}", record.api_port));
        self.0.write(KUBECONFIG, &kubeconfig::document(&name, &server, "admin", Some((bundle, &leaf))))
    }

    fn ssh_config(&self, record: &Record) -> String {
        let mut text = String::new();
        for guest in &record.guests {
            let (name, addresses, port) = (&guest.name, joined(&guest.ips, " "), guest.ssh_port);
            let _ = writeln!(
                text,
                "Host {name} {addresses}\n  HostName 127.0.0.1\n  Port {port}\n  HostKeyAlias {name}\n  ProxyCommand none\n"
            );
        }
        let path = |name| self.0.path.join(name).display().to_string().replace('%', "%%");
        text + &format!(
            "\
Host *
  # Any other address may be a real node's.
  ProxyCommand sh -c 'echo \"the rehearsal has no such machine\" >&2'
  User core
  IdentityFile \"{}\"
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile \"{}\"
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking accept-new
  UpdateHostKeys no
  BatchMode yes
  ConnectTimeout 60
  LogLevel ERROR
",
            path(SSH_KEY),
            path(KNOWN_HOSTS)
        )
    }
}
