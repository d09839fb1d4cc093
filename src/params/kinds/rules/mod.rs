//! The kinds of text that parameters hold.

mod normalise;
mod rule;

use normalise::*;
pub use rule::TextRule;

macro_rules! label {
    () => {
        "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
    };
}
macro_rules! domain {
    () => {
        concat!(label!(), r"(?:\.", label!(), ")*")
    };
}
macro_rules! authority {
    () => {
        concat!("(?:", domain!(), r"|\[[0-9a-f:]+\])(?::[0-9]{1,5})?")
    };
}
macro_rules! repository {
    () => {
        concat!(domain!(), "(?::[0-9]{1,5})?(?:/[a-z0-9][-a-z0-9._]*)*")
    };
}
macro_rules! label_key {
    () => {
        concat!("(?:", domain!(), "/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
    };
}
macro_rules! label_value {
    () => {
        "(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?"
    };
}

macro_rules! punctuation {
    () => {
        r##" !"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##
    };
}

pub const AUTHORITY_PATTERN: &str = authority!();

pub static TEXT: TextRule = TextRule::new("text", "text").verbatim();
pub static LINE: TextRule = TextRule::new("one line of text", "text").with(one_line);
pub static ZONE: TextRule = TextRule::new("the name of one zone", "nova").with(zone).matching("[^,]+");
pub static SOURCE: TextRule = TextRule::new("a URL", "https://files.example/app.conf").with(one_line).source();
pub static FLAG_VALUE: TextRule = TextRule::new("a flag's value", "64").with(one_line).verbatim().keeping_commas();
pub static WORD: TextRule = TextRule::new("a word", "word").matching("[A-Za-z0-9_][-A-Za-z0-9_.]*");
pub static NAME: TextRule = TextRule::new("a name of lower-case letters, digits and hyphens", "demo")
    .matching("[a-z0-9](?:[-a-z0-9]{0,48}[a-z0-9])?");
pub static HOST_NAME: TextRule =
    TextRule::new("a lower-case host name", "minion-0").with(host_name).matching(domain!());
pub static DOMAIN: TextRule = TextRule::new("a DNS name", "cluster.local").with(domain).matching(domain!());
pub static HOST: TextRule = TextRule::new("an IP address or a DNS name", "10.0.0.10").with(host);
pub static CERTIFIED_NAME: TextRule =
    TextRule::new("an IP address or a DNS name, which may begin with `*.`", "api.example").with(certified_name);
pub static NAME_SERVER: TextRule = TextRule::new("an IP address, perhaps with a port", "10.0.0.2").with(name_server);
pub static IP: TextRule = TextRule::new("an IP address", "10.0.0.10").with(ip).matching("[0-9a-f:.]+");
pub static CIDR: TextRule = TextRule::new("an address range", "10.100.0.0/16")
    .with(cidr)
    .matching("[0-9a-f:.]+/[0-9]+")
    .in_stack("an IPv4 range", r"(?:[0-9]+\.){3}[0-9]+/[0-9]+");
pub static MAC: TextRule = TextRule::new("a MAC address", "52:54:00:12:34:56").with(mac);
pub static INTERFACE: TextRule =
    TextRule::new("the name of a network interface", "eno1").matching("[A-Za-z0-9][-A-Za-z0-9_.]{0,14}");
pub static VERSION: TextRule = TextRule::new("a Kubernetes version", "v1.34.3")
    .with(version)
    .matching(r"v1\.[0-9]+\.[0-9]+(?:[-+_][-+A-Za-z0-9_.]+)?");
pub static RELEASE: TextRule =
    TextRule::new("a release number", "v1.9.1").with(|text| Ok(with_v(text))).matching(r"v[0-9]+\.[0-9]+\.[0-9]+");
pub static ETCD_VERSION: TextRule =
    TextRule::new("a release of etcd", "3.6.5").matching(r"v?3\.[0-9]{1,3}\.[0-9]{1,3}[-.A-Za-z0-9]*");
pub static KUBEKILN_VERSION: TextRule =
    TextRule::new("a version of kubekiln", "0.2.0").matching(r"[vV]?[0-9]{1,9}(?:\.[0-9]{1,9}){1,2}");
pub static REPOSITORY: TextRule = TextRule::new("an image repository, with no tag", "quay.io/coreos/hyperkube")
    .with(repository)
    .matching(repository!());
pub static TAG: TextRule = TextRule::new("an image tag", "v1.18.8-rancher1").matching("[A-Za-z0-9_][-A-Za-z0-9_.]*");
pub static IMAGE: TextRule = TextRule::new("an image, with its registry and tag", "registry.example/tools/oc:4.20")
    .matching(concat!(repository!(), "/[a-z0-9][-a-z0-9._]*:[A-Za-z0-9_][-A-Za-z0-9_.]*"));
pub static REGISTRY: TextRule =
    TextRule::new("a registry's host and port", "registry.example:5000").with(registry_key).matching(authority!());
pub static REGISTRY_URL: TextRule = TextRule::new("a registry's host and port", "registry.example:5000")
    .with(registry_url)
    .matching(concat!("(?:https?://)?", authority!()))
    .admitting("[]");
pub static URL: TextRule = TextRule::new("an http or https URL, with no password", "https://host.example:5000/v3")
    .with(url)
    .matching(r"https?://[-A-Za-z0-9.:\[\]]+(?:/[-A-Za-z0-9._/:=+,]*)?")
    .admitting("[]");
/// Unlike in a [`URL`], a slash at the end counts.
pub static ISSUER: TextRule = TextRule::new("an https URL, with no password, query or fragment", "https://id.example")
    .matching(r"https://[-A-Za-z0-9._:\[\]]+(?:/[-A-Za-z0-9._~%/:=+,@]*)?");
pub static CLAIM: TextRule = TextRule::new("a claim's name", "hd").matching("[-A-Za-z0-9_.:/]+");
pub static SIGNING_ALGORITHM: TextRule =
    TextRule::new("RS, ES or PS with 256, 384 or 512", "RS256").matching("[REP]S(?:256|384|512)");
pub static STANDARD_VERSION: TextRule =
    TextRule::new("`latest`, or a minor release", "v1.34").matching(r"latest|v1\.(?:0|[1-9][0-9]{0,2})");
pub static MINOR: TextRule = TextRule::new("a minor release of Kubernetes", "v1.33").matching(r"v1\.[1-9][0-9]{0,2}");
pub static NAMESPACE_NAME: TextRule =
    TextRule::new("a namespace's name", "monitoring").matching("[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?");
pub static LOG_FILE: TextRule =
    TextRule::new("a file's absolute path, of letters, digits and `-_.`", "/var/log/kubernetes/audit.log")
        .matching("(?:/[-A-Za-z0-9_][-A-Za-z0-9_.]*)+");
pub static MANIFEST_URL: TextRule =
    TextRule::new("an http or https URL, with no password", "https://releases.example/v1/cni.yaml")
        .with(|text| url(text).map(|_| text.to_owned()))
        .matching(r"https?://[-A-Za-z0-9.:\[\]]+/[-A-Za-z0-9._/:=+,%~@?&]+");
pub static PROXY: TextRule = TextRule::new("a proxy's URL", "http://proxy.example:3128")
    .with(proxy)
    .matching(r"(?:https?|socks5h?)://(?:(?:[-A-Za-z0-9._~:]|%[0-9A-Fa-f]{2})+@)?[-A-Za-z0-9._:\[\]]+/?")
    .admitting("%[]~")
    .url_with_login();
pub static NO_PROXY: TextRule = TextRule::new("a host, a domain or an address range", ".example.com")
    .matching(r"[-A-Za-z0-9_.:/*\[\]]+")
    .admitting("*[]");
pub static DIRECTORY: TextRule = TextRule::new("an absolute path of letters, digits and `-_.`", "/etc/kubernetes/ssl")
    .with(directory)
    .matching("(?:/[A-Za-z0-9_][-A-Za-z0-9_.]*)+");
pub static PATH: TextRule = TextRule::new("an absolute path", "/etc/motd").with(path);
pub static MODE: TextRule = TextRule::new("an octal mode", "0644").with(mode);
pub static OWNER: TextRule =
    TextRule::new("`user` or `user:group`", "core:core").matching("[a-z0-9_][-a-z0-9_]*(?::[a-z0-9_][-a-z0-9_]*)?");
pub static ACCOUNT: TextRule = TextRule::new("the name of a user or group", "ops").matching("[a-z_][-a-z0-9_]{0,31}");
pub static UNIT: TextRule =
    TextRule::new("a unit's name", "hello.service").with(unit).matching(r"[A-Za-z0-9_][-A-Za-z0-9_.:@\\]*");
pub static DROPIN: TextRule =
    TextRule::new("a drop-in's name", "10-limits.conf").matching(r"[A-Za-z0-9_][-A-Za-z0-9_.]*\.conf");
pub static GATE: TextRule =
    TextRule::new("a feature gate's name", "UserNamespacesSupport").matching("[A-Za-z][A-Za-z0-9]*");
pub static FLAG: TextRule = TextRule::new("a flag's name", "max-pods")
    .with(|text| Ok(text.trim_start_matches('-').to_owned()))
    .matching("[A-Za-z0-9][-A-Za-z0-9_.]*");
pub static VARIABLE: TextRule = TextRule::new("a variable's name", "GOMEMLIMIT").matching("[A-Za-z_][A-Za-z0-9_]*");
pub static MODULE: TextRule =
    TextRule::new("a kernel module's name", "nf_conntrack").matching("[A-Za-z0-9][-A-Za-z0-9_]*");
pub static LABEL_KEY: TextRule = TextRule::new("a label's key", "example.com/tier").matching(label_key!());
pub static ANNOTATION_KEY: TextRule = TextRule::new("an annotation's key", "example.com/team").matching(label_key!());
pub static LABEL_VALUE: TextRule = TextRule::new("a label's value", "web").label().verbatim().matching(label_value!());
pub static TAINT: TextRule = TextRule::new("a taint", "gpu=true:NoSchedule")
    .label()
    .with(|text| Ok(if text.contains('=') { text.to_owned() } else { text.replacen(':', "=:", 1) }))
    .matching(concat!(label_key!(), "=", label_value!(), ":(?:NoSchedule|PreferNoSchedule|NoExecute)"));
pub static SYSCTL: TextRule =
    TextRule::new("a sysctl's name", "vm.max_map_count").matching(r"[a-z][a-z0-9_]*(?:[./][-A-Za-z0-9_*]+)+");
pub static KERNEL_ARGUMENT: TextRule = TextRule::new("a kernel argument", "console=ttyS0,115200")
    .matching(r"[-A-Za-z0-9_.,:=/+@](?:[-A-Za-z0-9_.,:=/+@!#$%&'()*;<>?\[\]^|~]|\\\$)*")
    .keeping_commas();
pub static SSH_KEY: TextRule =
    TextRule::new("a public SSH key", "ssh-ed25519 AAAA... ops@example").with(ssh_key).keeping_commas();
pub static CERTIFICATE: TextRule =
    TextRule::new("certificates in PEM", "-----BEGIN CERTIFICATE----- ...").with(certificates);
pub static CERTIFICATE_LINE: TextRule = TextRule::new("certificates in PEM", "-----BEGIN CERTIFICATE----- ...")
    .with(|text| certificates(text).map(|pem| pem.replace('\n', "\\n")))
    .matching(r"[ -~\n]*")
    .admitting(concat!(punctuation!(), "\n"));
pub static PRIVATE_KEY: TextRule =
    TextRule::new("a private key in PEM", "{file: service-account.pem}").with(private_key);
pub static ENCRYPTION_KEY: TextRule =
    TextRule::new("32 random bytes in base64", "{env: ENCRYPTION_KEY}").matching("[A-Za-z0-9+/]{43}=");
pub static PASSWORD: TextRule = TextRule::new("a password in printable ASCII", "{env: PASSWORD}")
    .matching("[ -~]*")
    .admitting(punctuation!())
    .verbatim();
pub static PASSWORD_HASH: TextRule =
    TextRule::new("a password hash from `mkpasswd`", "$6$salt$hash").matching(r"\$[A-Za-z0-9./$=,]+");
pub static ID: TextRule =
    TextRule::new("an OpenStack ID", "5d12f6fd-a196-4bf0-ae4c-1f639a523a52").matching("[-A-Za-z0-9_.]+");
pub static CLOUD_SECTION: TextRule =
    TextRule::new("a section of cloud.conf", "LoadBalancer").matching(r#"[A-Za-z]+(?: "[-A-Za-z0-9_.]+")?"#);
pub static CLOUD_SETTING: TextRule =
    TextRule::new("a setting of cloud.conf, with hyphens", "lb-provider").matching("[A-Za-z][-A-Za-z0-9]*");
pub static SHA256: TextRule = TextRule::new("a SHA-256 digest", "64 hexadecimal digits")
    .with(|text| Ok(text.trim_start_matches("sha256:").trim_start_matches("sha256-").to_lowercase()))
    .matching("[0-9a-f]{64}");
pub static DOWNLOAD: TextRule = TextRule::new("a download's name", "kubelet-v1.34.3-amd64")
    .matching("(?:kubelet|kubectl|cni-plugins)-v[-+A-Za-z0-9_.]+-(?:amd64|arm64)");
pub static WEEKLY_TIME: TextRule = TextRule::new("a day and a time", "Sun 03:00")
    .matching("(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) (?:[01][0-9]|2[0-3]):[0-5][0-9]");
pub static INTERVAL: TextRule =
    TextRule::new("a number of minutes, hours or days", "6h").matching("[1-9][0-9]{0,3}[mhd]");
pub static DEVICE: TextRule = TextRule::new("a disk", "/dev/sda").matching("/dev/[-A-Za-z0-9_./:+]+");
pub static MOUNT_OPTION: TextRule = TextRule::new("a mount option", "noatime").matching("[a-z][-A-Za-z0-9_.:=/@]*");
pub static SIZE: TextRule = TextRule::new("a size in M or G", "4G")
    .with(|text| Ok(text.trim_end_matches('B').trim_end_matches('i').replace(' ', "").to_uppercase()))
    .matching("[1-9][0-9]{0,5}[MG]");
pub static LINK_ADDRESS: TextRule =
    TextRule::new("an address with its prefix length", "10.1.0.30/24").with(link_address);

fn zone(text: &str) -> Result<String, String> {
    if text.contains(',') {
        return Err(
            "spread the masters with `master_availability_zones`, and minions with a pool for each zone".to_owned()
        );
    }
    one_line(text)
}
