//! What only Canonical's cloud-init reads: its other kinds of user data, and its keys.

use std::rc::Rc;

use super::{Consumer, Outcome, UserDataReader};
use crate::diagnostic::common_rules::HEADER;
use crate::diagnostic::{Diagnostic, closest};
use crate::document::{Node, parse_yaml};
use crate::source::Source;

const ARCHIVE: &str = "#cloud-config-archive";
const HEADERS: [&str; 7] =
    [ARCHIVE, "#cloud-config-jsonp", "#include-once", "#include", "#cloud-boothook", "#part-handler", "## template:"];

/// Those of cloud-init's schema, and of its own configuration, which user data may change.
const KEYS: &str = "allow_public_ssh_keys ansible apk_repos apt apt_pipelining apt_reboot_if_required apt_update \
    apt_upgrade authkey_hash autoinstall bootcmd byobu_by_default ca-certs ca_certs chef chpasswd cloud_config_modules \
    cloud_final_modules cloud_init_modules create_hostname_file datasource datasource_list def_log_file device_aliases \
    disable_ec2_metadata disable_root disable_root_opts disk_setup drivers fan final_message fqdn fs_setup groups growpart \
    grub-dpkg grub_dpkg hostname keyboard landscape launch-index locale locale_configfile log_cfgs lxd manage_etc_hosts \
    manage_resolv_conf manual_cache_clean mcollective merge_how merge_type migrate mount_default_fields mounts network \
    no_ssh_fingerprints ntp output package_reboot_if_required package_update package_upgrade packages password phone_home \
    power_state prefer_fqdn_over_hostname preserve_hostname puppet random_seed reporting resize_rootfs resolv_conf \
    rh_subscription rpi rsyslog runcmd salt_minion snap spacewalk ssh ssh_authorized_keys ssh_deletekeys \
    ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id ssh_key_console_blacklist ssh_keys ssh_publish_hostkeys \
    ssh_pwauth ssh_quiet_keygen swap syslog_fix_perms system_info timezone ubuntu_advantage ubuntu_pro updates user users \
    vendor_data version wireguard write_files yum_repo_dir yum_repos zypper";
const FILE_KEYS: &str = "path content permissions owner encoding append defer source";
/// Those that a user of coreos-cloudinit does not have.
const USER_KEYS: &str = "create_groups doas expiredate hashed_passwd inactive lock_passwd plain_text_passwd selinux_user \
    snapuser ssh_import_id ssh_redirect_user sudo uid";

pub fn header_of(text: &str) -> Option<&'static str> {
    HEADERS.into_iter().find(|header| text.get(..header.len()).is_some_and(|start| start.eq_ignore_ascii_case(header)))
}

/// Whether cloud-init knows `key` in the map at `path`.
pub fn knows(path: &[&str], key: &str) -> bool {
    keys_at(path)
        .is_some_and(|keys| keys.split_whitespace().any(|known| known == key.replace('-', "_") || known == key))
}

fn keys_at(path: &[&str]) -> Option<&'static str> {
    match path {
        [] => Some(KEYS),
        ["write_files", _] => Some(FILE_KEYS),
        ["users", _] => Some(USER_KEYS),
        _ => None,
    }
}

/// For a key that cloud-init would ignore. It passes any key of a user on, so those are not judged.
pub fn ignored_key(path: &[&str], key: &str) -> Option<Diagnostic> {
    let keys = || keys_at(path).into_iter().flat_map(str::split_whitespace);
    if path.first().is_some_and(|first| *first != "write_files") || keys().any(|known| known == key) {
        return None;
    }
    let help = match closest(key, keys()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if key == "coreos" => "only Container Linux and Flatcar read it".to_owned(),
        None => "remove it, unless a module of your own reads it".to_owned(),
    };
    let shown = key.split([':', '=', ' ']).next().unwrap_or_default();
    Some(Diagnostic::error(format!("cloud-init ignores the key `{shown}`")).help(help))
}

impl UserDataReader {
    pub(super) fn of_cloud_init(&mut self, header: &str, source: &Rc<Source>, bytes: &[u8]) -> Outcome {
        self.sign_of_cloud_init.get_or_insert_with(|| format!("the header `{header}`"));
        if self.consumer != Consumer::CloudInit {
            let error = Diagnostic::error(format!("only Canonical's cloud-init reads `{header}`")).rule(HEADER);
            self.findings.push(error.at(&source.line_span(1)).help("write one #cloud-config, or an Ignition config"));
        }
        if header != ARCHIVE {
            let kind = header.trim_matches(['#', ' ', ':']);
            self.unnamed(kind, bytes.to_vec(), source);
            return Ok(());
        }
        self.kinds.push("cloud-config-archive".to_owned());
        let parsed = parse_yaml(source)?;
        let parts = parsed.documents.first().map(|(root, _)| root);
        if let Some(other) = parts.filter(|root| root.items().is_empty()) {
            return Err(Diagnostic::error("an archive is a list of parts").at(other.span()).into());
        }
        for (index, part) in parts.into_iter().flat_map(Node::items).enumerate() {
            let content = part.text().or(part.text_of("content")).unwrap_or_default();
            let default_kind = if content.starts_with('#') { "text/plain" } else { "text/cloud-config" };
            self.part(index, part.text_of("type").unwrap_or(default_kind), content.into(), source)?;
        }
        Ok(())
    }
}
