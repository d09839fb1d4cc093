//! The kinds of text that parameters hold, and how the ways of writing each become one.

use std::fmt::Write;
use std::net::IpAddr;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;
use regex_lite::Regex;

use crate::kubernetes::Version;
use crate::text::joined;

/// Gives the one spelling of a value, or advice. The advice never repeats a value that may be a secret.
type Normalise = fn(&str) -> Result<String, String>;

pub struct Rule {
    pub what: &'static str,
    pub example: &'static str,
    /// What the normalised value must match as a whole, in syntax that Rust, Python and JavaScript share.
    pub pattern: Option<&'static str>,
    pub normalise: Option<Normalise>,
    /// Blanks and the empty string are part of the value.
    pub verbatim: bool,
    /// A comma does not separate two of these.
    pub keeps_commas: bool,
    /// Where this is a secret, only the login in it is, and a review shows the rest.
    pub is_url_with_login: bool,
    /// A file or variable that holds no URL gives the content itself, as a data URL.
    pub is_source: bool,
    /// For a late parameter: the characters that the pattern admits and that Heat may have to escape.
    pub special: &'static str,
    /// What a stack takes, and its pattern, where that is less than bare metal does.
    pub in_stack: Option<(&'static str, &'static str)>,
    compiled: OnceLock<Option<Regex>>,
}

impl Rule {
    const fn new(what: &'static str, example: &'static str) -> Self {
        Self {
            what,
            example,
            pattern: None,
            normalise: None,
            verbatim: false,
            keeps_commas: false,
            is_url_with_login: false,
            is_source: false,
            special: "",
            in_stack: None,
            compiled: OnceLock::new(),
        }
    }

    const fn matching(mut self, pattern: &'static str) -> Self {
        self.pattern = Some(pattern);
        self
    }

    const fn with(mut self, normalise: Normalise) -> Self {
        self.normalise = Some(normalise);
        self
    }

    const fn admitting(mut self, special: &'static str) -> Self {
        self.special = special;
        self
    }

    const fn in_stack(mut self, what: &'static str, pattern: &'static str) -> Self {
        self.in_stack = Some((what, pattern));
        self
    }

    const fn verbatim(mut self) -> Self {
        self.verbatim = true;
        self
    }

    const fn keeping_commas(mut self) -> Self {
        self.keeps_commas = true;
        self
    }

    const fn url_with_login(mut self) -> Self {
        self.is_url_with_login = true;
        self
    }

    const fn source(mut self) -> Self {
        self.is_source = true;
        self
    }

    pub fn apply(&self, text: &str) -> Result<String, String> {
        let text = if self.verbatim { text } else { text.trim() };
        let advice = |specific: String| match specific.is_empty() {
            false => specific,
            true if text.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) => {
                "replace the typographic quotes with plain ones".to_owned()
            }
            true => format!("write it like `{}`", self.example),
        };
        let text = self.normalise.map_or_else(|| Ok(text.to_owned()), |normalise| normalise(text)).map_err(advice)?;
        let Some(pattern) = self.pattern else { return Ok(text) };
        let compiled = self.compiled.get_or_init(|| Regex::new(&format!("^(?:{pattern})$")).ok());
        if compiled.as_ref().is_some_and(|pattern| pattern.is_match(&text)) {
            Ok(text)
        } else {
            Err(advice(String::new()))
        }
    }
}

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

pub static TEXT: Rule = Rule::new("text", "text").verbatim();
pub static LINE: Rule = Rule::new("one line of text", "text").with(one_line);
pub static SOURCE: Rule = Rule::new("a URL", "https://files.example/app.conf").with(one_line).source();
pub static FLAG_VALUE: Rule = Rule::new("a flag's value", "64").with(one_line).verbatim().keeping_commas();
pub static WORD: Rule = Rule::new("a word", "word").matching("[A-Za-z0-9_][-A-Za-z0-9_.]*");
pub static NAME: Rule = Rule::new("a name of lower-case letters, digits and hyphens", "demo")
    .matching("[a-z0-9](?:[-a-z0-9]{0,48}[a-z0-9])?");
pub static HOST_NAME: Rule = Rule::new("a lower-case host name", "minion-0").with(host_name).matching(domain!());
pub static DOMAIN: Rule = Rule::new("a DNS name", "cluster.local").with(domain).matching(domain!());
pub static HOST: Rule = Rule::new("an IP address or a DNS name", "10.0.0.10").with(host);
pub static IP: Rule = Rule::new("an IP address", "10.0.0.10").with(ip).matching("[0-9a-f:.]+");
pub static CIDR: Rule = Rule::new("an address range", "10.100.0.0/16")
    .with(cidr)
    .matching("[0-9a-f:.]+/[0-9]+")
    .in_stack("an IPv4 range", r"(?:[0-9]+\.){3}[0-9]+/[0-9]+");
pub static MAC: Rule = Rule::new("a MAC address", "52:54:00:12:34:56").with(mac);
pub static INTERFACE: Rule =
    Rule::new("the name of a network interface", "eno1").matching("[A-Za-z0-9][-A-Za-z0-9_.]{0,14}");
pub static VERSION: Rule = Rule::new("a Kubernetes version", "v1.34.3")
    .with(version)
    .matching(r"v1\.[0-9]+\.[0-9]+(?:[-+_][-+A-Za-z0-9_.]+)?");
pub static RELEASE: Rule =
    Rule::new("a release number", "v1.9.1").with(|text| Ok(with_v(text))).matching(r"v[0-9]+\.[0-9]+\.[0-9]+");
pub static KUBEKILN_VERSION: Rule =
    Rule::new("a version of kubekiln", "0.2.0").matching(r"[vV]?[0-9]{1,9}(?:\.[0-9]{1,9}){1,2}");
pub static REPOSITORY: Rule =
    Rule::new("an image repository, with no tag", "quay.io/coreos/hyperkube").with(repository).matching(repository!());
pub static TAG: Rule = Rule::new("an image tag", "v1.18.8-rancher1").matching("[A-Za-z0-9_][-A-Za-z0-9_.]*");
pub static IMAGE: Rule = Rule::new("an image, with its registry and tag", "registry.example/tools/oc:4.20")
    .matching(concat!(repository!(), "/[a-z0-9][-a-z0-9._]*:[A-Za-z0-9_][-A-Za-z0-9_.]*"));
pub static REGISTRY: Rule =
    Rule::new("a registry's host and port", "registry.example:5000").with(registry_key).matching(authority!());
pub static REGISTRY_URL: Rule = Rule::new("a registry's host and port", "registry.example:5000")
    .with(registry_url)
    .matching(concat!("(?:https?://)?", authority!()))
    .admitting("[]");
pub static URL: Rule = Rule::new("an http or https URL, with no password", "https://host.example:5000/v3")
    .with(url)
    .matching(r"https?://[-A-Za-z0-9.:\[\]]+(?:/[-A-Za-z0-9._/:=+,]*)?")
    .admitting("[]");
/// Unlike in a [`URL`], a slash at the end counts.
pub static ISSUER: Rule = Rule::new("an https URL, with no password, query or fragment", "https://id.example")
    .matching(r"https://[-A-Za-z0-9._:\[\]]+(?:/[-A-Za-z0-9._~%/:=+,@]*)?");
pub static CLAIM: Rule = Rule::new("a claim's name", "hd").matching("[-A-Za-z0-9_.:/]+");
pub static SIGNING_ALGORITHM: Rule =
    Rule::new("RS, ES or PS with 256, 384 or 512", "RS256").matching("[REP]S(?:256|384|512)");
pub static STANDARD_VERSION: Rule =
    Rule::new("`latest`, or a minor release", "v1.34").matching(r"latest|v1\.(?:0|[1-9][0-9]{0,2})");
pub static NAMESPACE_NAME: Rule =
    Rule::new("a namespace's name", "monitoring").matching("[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?");
pub static LOG_FILE: Rule =
    Rule::new("a file's absolute path, of letters, digits and `-_.`", "/var/log/kubernetes/audit.log")
        .matching("(?:/[-A-Za-z0-9_][-A-Za-z0-9_.]*)+");
pub static MANIFEST_URL: Rule =
    Rule::new("an http or https URL, with no password", "https://releases.example/v1/cni.yaml")
        .with(|text| url(text).map(|_| text.to_owned()))
        .matching(r"https?://[-A-Za-z0-9.:\[\]]+/[-A-Za-z0-9._/:=+,%~@?&]+");
pub static PROXY: Rule = Rule::new("a proxy's URL", "http://proxy.example:3128")
    .with(proxy)
    .matching(r"(?:https?|socks5h?)://(?:(?:[-A-Za-z0-9._~:]|%[0-9A-Fa-f]{2})+@)?[-A-Za-z0-9._:\[\]]+/?")
    .admitting("%[]~")
    .url_with_login();
pub static NO_PROXY: Rule = Rule::new("a host, a domain or an address range", ".example.com")
    .matching(r"[-A-Za-z0-9_.:/*\[\]]+")
    .admitting("*[]");
pub static DIRECTORY: Rule = Rule::new("an absolute path of letters, digits and `-_.`", "/etc/kubernetes/ssl")
    .with(directory)
    .matching("(?:/[A-Za-z0-9_][-A-Za-z0-9_.]*)+");
pub static PATH: Rule = Rule::new("an absolute path", "/etc/motd").with(path);
pub static MODE: Rule = Rule::new("an octal mode", "0644").with(mode);
pub static OWNER: Rule =
    Rule::new("`user` or `user:group`", "core:core").matching("[a-z0-9_][-a-z0-9_]*(?::[a-z0-9_][-a-z0-9_]*)?");
pub static ACCOUNT: Rule = Rule::new("the name of a user or group", "ops").matching("[a-z_][-a-z0-9_]{0,31}");
pub static UNIT: Rule =
    Rule::new("a unit's name", "hello.service").with(unit).matching(r"[A-Za-z0-9_][-A-Za-z0-9_.:@\\]*");
pub static DROPIN: Rule =
    Rule::new("a drop-in's name", "10-limits.conf").matching(r"[A-Za-z0-9_][-A-Za-z0-9_.]*\.conf");
pub static GATE: Rule = Rule::new("a feature gate's name", "UserNamespacesSupport").matching("[A-Za-z][A-Za-z0-9]*");
pub static FLAG: Rule = Rule::new("a flag's name", "max-pods")
    .with(|text| Ok(text.trim_start_matches('-').to_owned()))
    .matching("[A-Za-z0-9][-A-Za-z0-9_.]*");
pub static LABEL_KEY: Rule = Rule::new("a label's key", "example.com/tier").matching(label_key!());
pub static LABEL_VALUE: Rule = Rule::new("a label's value", "web").verbatim().matching(label_value!());
pub static TAINT: Rule = Rule::new("a taint", "gpu=true:NoSchedule")
    .with(|text| Ok(if text.contains('=') { text.to_owned() } else { text.replacen(':', "=:", 1) }))
    .matching(concat!(label_key!(), "=", label_value!(), ":(?:NoSchedule|PreferNoSchedule|NoExecute)"));
pub static SYSCTL: Rule =
    Rule::new("a sysctl's name", "vm.max_map_count").matching(r"[a-z][a-z0-9_]*(?:[./][-A-Za-z0-9_*]+)+");
pub static KERNEL_ARGUMENT: Rule = Rule::new("a kernel argument", "console=ttyS0,115200")
    .matching(r"[-A-Za-z0-9_.,:=/+@](?:[-A-Za-z0-9_.,:=/+@!#$%&'()*;<>?\[\]^|~]|\\\$)*")
    .keeping_commas();
pub static SSH_KEY: Rule =
    Rule::new("a public SSH key", "ssh-ed25519 AAAA... ops@example").with(ssh_key).keeping_commas();
pub static CERTIFICATE: Rule = Rule::new("certificates in PEM", "-----BEGIN CERTIFICATE----- ...").with(certificates);
pub static CERTIFICATE_LINE: Rule = Rule::new("certificates in PEM", "-----BEGIN CERTIFICATE----- ...")
    .with(|text| certificates(text).map(|pem| pem.replace('\n', "\\n")))
    .matching(r"[ -~\n]*")
    .admitting(concat!(punctuation!(), "\n"));
pub static PRIVATE_KEY: Rule = Rule::new("a private key in PEM", "{file: service-account.pem}").with(private_key);
pub static ENCRYPTION_KEY: Rule =
    Rule::new("32 random bytes in base64", "{env: ENCRYPTION_KEY}").matching("[A-Za-z0-9+/]{43}=");
pub static PASSWORD: Rule = Rule::new("a password in printable ASCII", "{env: PASSWORD}")
    .matching("[ -~]*")
    .admitting(punctuation!())
    .verbatim();
pub static PASSWORD_HASH: Rule =
    Rule::new("a password hash from `mkpasswd`", "$6$salt$hash").matching(r"\$[A-Za-z0-9./$=,]+");
pub static ID: Rule = Rule::new("an OpenStack ID", "5d12f6fd-a196-4bf0-ae4c-1f639a523a52").matching("[-A-Za-z0-9_.]+");
pub static CLOUD_SECTION: Rule =
    Rule::new("a section of cloud.conf", "LoadBalancer").matching(r#"[A-Za-z]+(?: "[-A-Za-z0-9_.]+")?"#);
pub static CLOUD_SETTING: Rule =
    Rule::new("a setting of cloud.conf, with hyphens", "lb-provider").matching("[A-Za-z][-A-Za-z0-9]*");
pub static SHA256: Rule = Rule::new("a SHA-256 digest", "64 hexadecimal digits")
    .with(|text| Ok(text.trim_start_matches("sha256:").trim_start_matches("sha256-").to_lowercase()))
    .matching("[0-9a-f]{64}");
pub static DOWNLOAD: Rule = Rule::new("a download's name", "kubelet-v1.34.3-amd64")
    .matching("(?:kubelet|kubectl|cni-plugins)-v[-+A-Za-z0-9_.]+-(?:amd64|arm64)");
pub static WEEKLY_TIME: Rule = Rule::new("a day and a time", "Sun 03:00")
    .matching("(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) (?:[01][0-9]|2[0-3]):[0-5][0-9]");
pub static INTERVAL: Rule = Rule::new("a number of minutes, hours or days", "6h").matching("[1-9][0-9]{0,3}[mhd]");
pub static DEVICE: Rule = Rule::new("a disk", "/dev/sda").matching("/dev/[-A-Za-z0-9_./:+]+");
pub static MOUNT_OPTION: Rule = Rule::new("a mount option", "noatime").matching("[a-z][-A-Za-z0-9_.:=/@]*");
pub static SIZE: Rule = Rule::new("a size in M or G", "4G")
    .with(|text| Ok(text.trim_end_matches('B').trim_end_matches('i').replace(' ', "").to_uppercase()))
    .matching("[1-9][0-9]{0,5}[MG]");
pub static LINK_ADDRESS: Rule = Rule::new("an address with its prefix length", "10.1.0.30/24").with(link_address);

fn require(holds: bool, advice: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(advice.to_owned()) }
}

fn one_line(text: &str) -> Result<String, String> {
    require(!text.contains(char::is_control), "remove the line break or control character")?;
    Ok(text.to_owned())
}

fn host_name(text: &str) -> Result<String, String> {
    require(text.len() <= 63, "Kubernetes puts a node's name in a label, which holds at most 63 characters")?;
    Ok(text.to_owned())
}

fn domain(text: &str) -> Result<String, String> {
    Ok(text.trim_end_matches('.').to_lowercase())
}

fn host(text: &str) -> Result<String, String> {
    require(!text.contains('/'), "give the host alone, with no scheme, path or prefix length")?;
    if text.chars().all(|c| c.is_ascii_digit() || c == '.') || text.contains(':') {
        return ip(text).map_err(|_| "give a valid address or a name, with no port".to_owned());
    }
    DOMAIN.apply(text).map_err(|_| String::new())
}

fn ip(text: &str) -> Result<String, String> {
    require(!text.contains('/'), "give the address alone; its prefix length goes in `network.subnet`")?;
    let address: IpAddr = text.trim_start_matches('[').trim_end_matches(']').parse().map_err(|_| String::new())?;
    require(!address.is_unspecified() && !address.is_multicast(), "give the address of one machine")?;
    Ok(address.to_string())
}

fn cidr(text: &str) -> Result<String, String> {
    let range: IpNet = text.parse().map_err(|_| String::new())?;
    require(range == range.trunc(), &format!("it has host bits set; did you mean `{}`?", range.trunc()))?;
    Ok(range.to_string())
}

fn link_address(text: &str) -> Result<String, String> {
    let given: IpNet = text.parse().map_err(|_| String::new())?;
    let address = given.addr();
    let is_reserved =
        address.is_ipv4() && given.prefix_len() < 31 && [given.network(), given.broadcast()].contains(&address);
    let is_special = address.is_unspecified() || address.is_multicast() || address.is_loopback();
    require(!is_reserved && !is_special && given.prefix_len() > 0, "give the node's own address in that subnet")?;
    Ok(given.to_string())
}

fn mac(text: &str) -> Result<String, String> {
    let digits: Vec<char> = text.to_lowercase().chars().filter(|c| !":-. ".contains(*c)).collect();
    require(digits.len() == 12 && digits.iter().all(char::is_ascii_hexdigit), "")?;
    Ok(joined(digits.chunks(2).map(String::from_iter), ":"))
}

fn with_v(text: &str) -> String {
    format!("v{}", text.trim_start_matches(['v', 'V']))
}

fn version(text: &str) -> Result<String, String> {
    let text = with_v(text);
    let is_partial = text.strip_prefix("v1.").is_some_and(|minor| minor.parse::<u32>().is_ok());
    require(!is_partial, &format!("give the full version, such as `{text}.0`"))?;
    Version::parse(&text).map(|version| version.to_string()).ok_or_else(String::new)
}

fn repository(text: &str) -> Result<String, String> {
    let text = text.trim_start_matches("docker://").trim_end_matches('/');
    require(!text.contains("://"), "leave out the scheme; `insecure_registry_url` allows plain HTTP")?;
    let has_tag = text.split_once('/').is_some_and(|(_, name)| name.contains([':', '@']));
    require(!has_tag, "leave out the tag: it comes from `kube_version`, or from `hyperkube_tag`")?;
    Ok(text.to_owned())
}

fn registry_url(text: &str) -> Result<String, String> {
    let text = text.trim_end_matches('/').to_lowercase();
    require(
        !text.rsplit("://").next().is_some_and(|rest| rest.contains('/')),
        "leave out the path: a registry is a host and a port",
    )?;
    Ok(text)
}

fn registry_key(text: &str) -> Result<String, String> {
    Ok(registry_url(text)?.trim_start_matches("https://").to_owned())
}

fn url(text: &str) -> Result<String, String> {
    url::Url::parse(text).map_err(|_| String::new())?;
    Ok(text.trim_end_matches('/').to_owned())
}

/// Percent-encodes the user and password, so that the URL needs no quoting anywhere.
fn proxy(text: &str) -> Result<String, String> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let mut out = format!("{}://", scheme.to_lowercase());
    let (login, host) = rest.rsplit_once('@').unwrap_or(("", rest));
    for (at, byte) in login.bytes().enumerate() {
        let is_encoded = byte == b'%'
            && login.as_bytes().get(at + 1..at + 3).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit));
        if is_encoded || byte.is_ascii_alphanumeric() || b"-._~:".contains(&byte) {
            out.push(char::from(byte));
        } else {
            let _ = write!(out, "%{byte:02X}");
        }
    }
    out += if login.is_empty() { "" } else { "@" };
    out += host;
    url::Url::parse(&out).map_err(|_| String::new())?;
    Ok(out)
}

fn directory(text: &str) -> Result<String, String> {
    path(text.trim_end_matches('/'))
}

fn path(text: &str) -> Result<String, String> {
    let parts = text.strip_prefix('/').ok_or("start it with `/`")?;
    require(
        parts.split('/').all(|part| !matches!(part, "" | "." | "..")),
        "write it without `..`, `.`, `//` or a final `/`",
    )?;
    require(
        parts.split('/').all(|part| part.len() <= 240) && text.len() <= 1024,
        "a path holds up to 1,024 bytes, and each name in it 240",
    )?;
    one_line(text)
}

/// The digits are octal however they are written, as they are for chmod.
fn mode(text: &str) -> Result<String, String> {
    let digits = text.strip_prefix("0o").unwrap_or(text);
    require(digits.len() >= 3 && digits.bytes().all(|digit| digit.is_ascii_digit()), "")?;
    let mode = u32::from_str_radix(digits, 8).map_err(|_| "modes are octal, as for chmod: 0600, not 384")?;
    require(mode <= 0o777, "setuid, setgid and sticky bits are lost by both cloud-config and Ignition 3.3")?;
    if let Some(meant) =
        digits.parse().ok().and_then(|decimal| crate::node::usual_mode(decimal).filter(|_| !text.starts_with('0')))
    {
        return Err(format!(
            "this looks like {meant:04o} in decimal; write `{meant:04o}`, or `0{digits}` if you mean that"
        ));
    }
    Ok(format!("{mode:04o}"))
}

fn unit(text: &str) -> Result<String, String> {
    let is_network = [".network", ".netdev", ".link"].iter().any(|suffix| text.ends_with(suffix));
    require(!is_network, "networkd's files are not units: put this in `files`, under /etc/systemd/network")?;
    require(
        crate::node::is_unit_name(text) && text.len() <= 238,
        "end it with its type, such as `.service` or `.timer`",
    )?;
    Ok(text.to_owned())
}

fn ssh_key(text: &str) -> Result<String, String> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_key = |pair: &[&str]| {
        ["ssh-", "ecdsa-", "sk-"].iter().any(|kind| pair[0].starts_with(kind)) && pair[1].starts_with("AAAA")
    };
    require(words.windows(2).any(is_key), "paste the one line of a `.pub` file")?;
    require(text.matches(" AAAA").count() < 2, "give each key as an item of its own")?;
    one_line(&text.replace('\t', " "))
}

/// PEM as a file holds it, also from one line with `\n` in it, as Magnum writes it, or from base64.
fn pem_blocks(text: &str) -> Option<Vec<pem::Pem>> {
    let decoded = STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    pem::parse_many(decoded.as_deref().unwrap_or(text).replace("\\n", "\n")).ok().filter(|blocks| !blocks.is_empty())
}

fn pem_text(blocks: &[pem::Pem]) -> String {
    pem::encode_many_config(blocks, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}

fn certificates(text: &str) -> Result<String, String> {
    let blocks = pem_blocks(text).ok_or("paste the text from `-----BEGIN CERTIFICATE-----` to the END line")?;
    let is_certificate = |block: &pem::Pem| {
        block.tag() == "CERTIFICATE" && x509_parser::parse_x509_certificate(block.contents()).is_ok()
    };
    require(blocks.iter().all(is_certificate), "it must hold whole certificates, and no key")?;
    Ok(pem_text(&blocks))
}

fn private_key(text: &str) -> Result<String, String> {
    // A Heat stack generates this key as 64 hexadecimal digits, which are a P-256 private key.
    if text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(text.to_owned());
    }
    let is_key = |block: &pem::Pem| ["PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"].contains(&block.tag());
    let key = pem_blocks(text).and_then(|blocks| blocks.into_iter().find(is_key));
    Ok(pem_text(&[key.ok_or("make one with `openssl genrsa 2048`, with no passphrase")?]))
}
