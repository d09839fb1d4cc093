//! How the ways of writing a value become one.

use std::fmt::Write;
use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;

use super::DOMAIN;
use crate::kubernetes::Version;
use crate::text::joined;

fn require(holds: bool, advice: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(advice.to_owned()) }
}

pub fn one_line(text: &str) -> Result<String, String> {
    require(!text.contains(char::is_control), "remove the line break or control character")?;
    Ok(text.to_owned())
}

pub fn host_name(text: &str) -> Result<String, String> {
    require(text.len() <= 63, "Kubernetes puts a node's name in a label, which holds at most 63 characters")?;
    Ok(text.to_owned())
}

pub fn domain(text: &str) -> Result<String, String> {
    Ok(text.trim_end_matches('.').to_lowercase())
}

pub fn host(text: &str) -> Result<String, String> {
    require(!text.contains('/'), "give the host alone, with no scheme, path or prefix length")?;
    if text.chars().all(|c| c.is_ascii_digit() || c == '.') || text.contains(':') {
        return ip(text).map_err(|_| "give a valid address or a name, with no port".to_owned());
    }
    DOMAIN.apply(text).map_err(|_| String::new())
}

/// A certificate may also name what is no one machine.
pub fn certified_name(text: &str) -> Result<String, String> {
    match (text.strip_prefix("*."), text.parse::<IpAddr>()) {
        (Some(domain), _) => DOMAIN.apply(domain).map(|domain| format!("*.{domain}")).map_err(|_| String::new()),
        (None, Ok(address)) => Ok(address.to_string()),
        (None, Err(_)) => host(text),
    }
}

pub fn name_server(text: &str) -> Result<String, String> {
    text.parse::<std::net::SocketAddr>().map_or_else(|_| ip(text), |socket| Ok(socket.to_string()))
}

pub fn ip(text: &str) -> Result<String, String> {
    require(!text.contains('/'), "give the address alone; its prefix length goes in `network.subnet`")?;
    let address: IpAddr = text.trim_start_matches('[').trim_end_matches(']').parse().map_err(|_| String::new())?;
    require(!address.is_unspecified() && !address.is_multicast(), "give the address of one machine")?;
    Ok(address.to_string())
}

pub fn cidr(text: &str) -> Result<String, String> {
    let range: IpNet = text.parse().map_err(|_| String::new())?;
    require(range == range.trunc(), &format!("it has host bits set; did you mean `{}`?", range.trunc()))?;
    Ok(range.to_string())
}

pub fn link_address(text: &str) -> Result<String, String> {
    let given: IpNet = text.parse().map_err(|_| String::new())?;
    let address = given.addr();
    let is_reserved =
        address.is_ipv4() && given.prefix_len() < 31 && [given.network(), given.broadcast()].contains(&address);
    let is_special = address.is_unspecified() || address.is_multicast() || address.is_loopback();
    require(!is_reserved && !is_special && given.prefix_len() > 0, "give the node's own address in that subnet")?;
    Ok(given.to_string())
}

pub fn mac(text: &str) -> Result<String, String> {
    let digits: Vec<char> = text.to_lowercase().chars().filter(|c| !":-. ".contains(*c)).collect();
    require(digits.len() == 12 && digits.iter().all(char::is_ascii_hexdigit), "")?;
    Ok(joined(digits.chunks(2).map(String::from_iter), ":"))
}

pub fn with_v(text: &str) -> String {
    format!("v{}", text.trim_start_matches(['v', 'V']))
}

pub fn version(text: &str) -> Result<String, String> {
    let text = with_v(text);
    let is_partial = text.strip_prefix("v1.").is_some_and(|minor| minor.parse::<u32>().is_ok());
    require(!is_partial, &format!("give the full version, such as `{text}.0`"))?;
    Version::parse(&text).map(|version| version.to_string()).ok_or_else(String::new)
}

pub fn repository(text: &str) -> Result<String, String> {
    let text = text.trim_start_matches("docker://").trim_end_matches('/');
    require(!text.contains("://"), "leave out the scheme; `insecure_registry_url` allows plain HTTP")?;
    let has_tag = text.split_once('/').is_some_and(|(_, name)| name.contains([':', '@']));
    require(!has_tag, "leave out the tag: it comes from `kube_version`, or from `hyperkube_tag`")?;
    Ok(text.to_owned())
}

pub fn registry_url(text: &str) -> Result<String, String> {
    let text = text.trim_end_matches('/').to_lowercase();
    require(
        !text.rsplit("://").next().is_some_and(|rest| rest.contains('/')),
        "leave out the path: a registry is a host and a port",
    )?;
    Ok(text)
}

pub fn registry_key(text: &str) -> Result<String, String> {
    Ok(registry_url(text)?.trim_start_matches("https://").to_owned())
}

pub fn url(text: &str) -> Result<String, String> {
    url::Url::parse(text).map_err(|_| String::new())?;
    Ok(text.trim_end_matches('/').to_owned())
}

/// Percent-encodes the user and password, so that the URL needs no quoting anywhere.
pub fn proxy(text: &str) -> Result<String, String> {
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

pub fn directory(text: &str) -> Result<String, String> {
    path(text.trim_end_matches('/'))
}

pub fn path(text: &str) -> Result<String, String> {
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
pub fn mode(text: &str) -> Result<String, String> {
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

pub fn unit(text: &str) -> Result<String, String> {
    let is_network = [".network", ".netdev", ".link"].iter().any(|suffix| text.ends_with(suffix));
    require(!is_network, "networkd's files are not units: put this in `files`, under /etc/systemd/network")?;
    require(
        crate::node::is_unit_name(text) && text.len() <= 238,
        "end it with its type, such as `.service` or `.timer`",
    )?;
    Ok(text.to_owned())
}

pub fn ssh_key(text: &str) -> Result<String, String> {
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

pub fn certificates(text: &str) -> Result<String, String> {
    let blocks = pem_blocks(text).ok_or("paste the text from `-----BEGIN CERTIFICATE-----` to the END line")?;
    let is_certificate = |block: &pem::Pem| {
        block.tag() == "CERTIFICATE" && x509_parser::parse_x509_certificate(block.contents()).is_ok()
    };
    require(blocks.iter().all(is_certificate), "it must hold whole certificates, and no key")?;
    Ok(pem_text(&blocks))
}

pub fn private_key(text: &str) -> Result<String, String> {
    // A Heat stack generates this key as 64 hexadecimal digits, which are a P-256 private key.
    if text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(text.to_owned());
    }
    let is_key = |block: &pem::Pem| ["PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"].contains(&block.tag());
    let key = pem_blocks(text).and_then(|blocks| blocks.into_iter().find(is_key));
    Ok(pem_text(&[key.ok_or("make one with `openssl genrsa 2048`, with no passphrase")?]))
}
