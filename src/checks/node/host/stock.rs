//! What each operating system has before it is provisioned.
//!
//! The accounts are those of Flatcar's baselayout and of fedora-coreos-config. The units are the well-known ones, not all.

use crate::params::Os;

const COMMON_USERS: &str = "root core bin daemon adm lp sync shutdown halt operator nobody sshd tcpdump etcd polkitd tss \
    systemd-network systemd-resolve systemd-timesync systemd-coredump";
const FLATCAR_USERS: &str = "news uucp man netperf messagebus syslog ntp dhcp docker portage systemd-journal-remote";
const FEDORA_USERS: &str = "mail games ftp dbus rpc rpcuser nfsnobody sssd dockerroot kube chrony ceph zincati";

/// Besides the group that each user has.
const COMMON_GROUPS: &str = "sys tty disk mem kmem wheel sudo docker floppy audio cdrom tape video input lock render kvm users utmp dialout systemd-journal man";
const FLATCAR_GROUPS: &str = "console cdrw usb sgx nogroup rkt";
const FEDORA_GROUPS: &str = "dip utempter ssh_keys";

/// `useradd` sees only /etc/group, and these systems keep their other groups under /usr.
const COMMON_JOINABLE: &str = "root core wheel sudo docker systemd-journal";
const FEDORA_JOINABLE: &str = "adm";

const SHELLS: &str = "bash sh nologin false true toolbox";

/// A `*` stands for any ending.
const COMMON_UNITS: &str = "systemd-* getty@* serial-getty@* console-getty.service autovt@* user@* user-runtime-dir@* modprobe@* \
    dbus* sshd* ssh-key* containerd.service docker.service docker.socket iscsi* multipathd* lvm2-* dm-event* mdmonitor* \
    mdadm* mdcheck* nfs* rpc* auth-rpcgss* auditd.service audit-rules.service sssd* polkit.service fstrim.* logrotate.* \
    nftables.service ip6tables* iptables* ebtables* ipset* ipvsadm* kmod-static-nodes.service ldconfig.service \
    debug-shell.service emergency.service rescue.service afterburn* coreos-* ignition-* nvme* nvmf* clevis* kdump.service \
    qemu-guest-agent.service vmtoolsd.service rngd.service wg-quick@* tmp.mount -.mount boot.mount usr.mount sysroot.mount \
    var.mount sys-* dev-* proc-* run-* rc-local.service";
const FLATCAR_UNITS: &str = "update-engine* locksmithd.service flatcar-* etcd-member.service etcd2.service etcd.service \
    flanneld.service flannel-docker-opts.service fleet.* rkt-* ntpd.service ntpdate.service sntp.service oem* user-* \
    usr-share-oem.mount ensure-sysext.service update-ca-certificates.service update-ssh-keys* clean-ca-certificates.service \
    motdgen.* issuegen.* extend-filesystems.service media* nvidia.service tcsd.service torcx* amazon-ssm-agent.service \
    waagent.service setup-nsswitch.service selinux* system-cloudinit@* prepare-oem* rsyncd.service";
const FEDORA_UNITS: &str = "zincati.service rpm-ostree* ostree-* bootupd* bootloader-update.service bootc-* NetworkManager* \
    nm-* chronyd* chrony-wait.service podman* irqbalance.service console-login-helper* fwupd* gssproxy.service teamd@* \
    stalld.service crio.service selinux* raid-check.* etc.mount";
const TARGETS: &str = "default multi-user graphical basic sysinit sockets timers paths slices swap local-fs local-fs-pre \
    remote-fs remote-fs-pre remote-cryptsetup cryptsetup cryptsetup-pre network network-pre network-online nss-lookup \
    nss-user-lookup time-set time-sync first-boot-complete boot-complete getty getty-pre shutdown reboot halt poweroff kexec \
    final umount sleep suspend hibernate hybrid-sleep emergency rescue ctrl-alt-del machines syslog system-config user-config \
    initrd initrd-fs initrd-root-fs exit";

#[derive(Clone, Copy)]
pub struct Stock {
    os: Option<Os>,
}

impl Stock {
    /// With no `os`, whatever one of the systems has.
    pub fn of(os: Option<Os>) -> Self {
        Self { os }
    }

    pub fn name(self) -> String {
        self.os.map_or("the system".to_owned(), |os| os.to_string())
    }

    fn words(
        self,
        common: &'static str,
        flatcar: &'static str,
        fedora: &'static str,
    ) -> impl Iterator<Item = &'static str> {
        let own = match self.os {
            Some(Os::ContainerLinux | Os::Flatcar) => [flatcar, ""],
            Some(Os::FedoraCoreos) => [fedora, ""],
            None => [flatcar, fedora],
        };
        [common].into_iter().chain(own).flat_map(str::split_whitespace)
    }

    pub fn users(self) -> impl Iterator<Item = &'static str> {
        self.words(COMMON_USERS, FLATCAR_USERS, FEDORA_USERS)
    }

    pub fn groups(self) -> impl Iterator<Item = &'static str> {
        self.words(COMMON_GROUPS, FLATCAR_GROUPS, FEDORA_GROUPS).chain(self.users())
    }

    /// The groups that Ignition can add a user to.
    pub fn joinable_groups(self) -> impl Iterator<Item = &'static str> {
        self.words(COMMON_JOINABLE, "", FEDORA_JOINABLE)
    }

    pub fn has_shell(self, path: &str) -> bool {
        let name = ["/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"].iter().find_map(|folder| path.strip_prefix(folder));
        name.is_some_and(|name| SHELLS.split(' ').any(|shell| shell == name))
    }

    pub fn has_unit(self, name: &str) -> bool {
        let fits = |known: &str| known.strip_suffix('*').map_or(known == name, |start| name.starts_with(start));
        // systemd makes these as they are needed.
        [".device", ".slice", ".scope"].iter().any(|kind| name.ends_with(kind))
            || name.strip_suffix(".target").is_some_and(|stem| TARGETS.split_whitespace().any(|known| known == stem))
            || self.words(COMMON_UNITS, FLATCAR_UNITS, FEDORA_UNITS).any(fits)
    }

    /// The units whose whole names are known, for suggestions.
    pub fn units(self) -> impl Iterator<Item = String> {
        let units = self.words(COMMON_UNITS, FLATCAR_UNITS, FEDORA_UNITS).filter(|name| !name.ends_with('*'));
        units.map(str::to_owned).chain(TARGETS.split_whitespace().map(|stem| format!("{stem}.target")))
    }
}
