//! Whether a name and a value make a secret. The words are those that secret scanners such as gitleaks look for.

/// Every name of a secret has one of these in it. Looking for them first rules out nearly all words quickly.
const STEMS: [&str; 11] = ["pass", "pw", "secret", "token", "key", "auth", "cred", "psk", "trust", "salt", "sig"];

/// The last word of a secret's name ends like this, as in `PGPASSWORD`.
const ENDINGS: &str = "password passwords passwd passphrase secret token credential credentials authorization rootpw bindpw \
    requirepass masterauth storepass keypass sshpass";
/// The same, but only as a whole word, since `bypass` is no password.
const LAST_WORDS: &str = "pass pwd pw psk creds";
/// What makes a `key` a secret one.
const KEY_KINDS: &str = "api access secret private priv encryption encrypt signing master shared preshared auth license \
    licence account client db database session certificate hmac gossip enrollment activation app admin root fastopen wep";
/// These end a secret's name too, but also many others. They count if the value looks random.
const AMBIGUOUS: &str = "key keys auth salt sig signature secrets tokens";
/// Words that may follow a secret's name, as in `SECRET_KEY_BASE`.
const SUFFIXES: &str = "data hash base value string text plain raw hex b";
/// A name that ends like this tells about a secret, and does not hold it.
const ABOUT: &str = "file files path dir name names ref url uri endpoint id ids ttl expiration expiry length size type mode \
    policy enabled required authentication encryption command cmd prompt field header key namespace version uid digest cert stdin";
/// A name that has one of these before its last word refers to a secret, or is public.
const NOT_ITSELF: &str = "public pub from pull existing use automount topology primary foreign cache";

fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

#[derive(PartialEq)]
enum Naming {
    Innocent,
    Ambiguous,
    Secret,
}

/// `AWS_SECRET_ACCESS_KEY` and `awsSecretAccessKey` give the same words. Digits are dropped.
pub(super) fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for character in name.chars() {
        if !character.is_ascii_alphabetic() || (character.is_ascii_uppercase() && previous.is_ascii_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_ascii_alphabetic()) {
            word.push(character.to_ascii_lowercase());
        }
        previous = character;
    }
    words.retain(|word| !word.is_empty());
    words
}

fn has_stem(name: &str) -> bool {
    let bytes = name.as_bytes();
    let is_at = |at: usize, stem: &&str| {
        bytes.get(at..at + stem.len()).is_some_and(|part| part.eq_ignore_ascii_case(stem.as_bytes()))
    };
    let starts = (0..bytes.len()).filter(|at| b"pstkac".contains(&bytes[*at].to_ascii_lowercase()));
    starts.into_iter().any(|at| STEMS.iter().any(|stem| is_at(at, stem)))
}

fn naming(name: &str) -> Naming {
    if name.len() > 100 || !has_stem(name) {
        return Naming::Innocent;
    }
    let mut words = words_of(name);
    while words.len() > 1 && words.last().is_some_and(|word| is_among(word, SUFFIXES)) {
        words.pop();
    }
    let Some((last, earlier)) = words.split_last() else { return Naming::Innocent };
    let previous = earlier.last().map_or("", String::as_str);
    let ends_like_a_secret = |word: &String| ENDINGS.split_ascii_whitespace().any(|ending| word.ends_with(ending));
    let is_secret_key = last.strip_suffix("key").is_some_and(|kind| {
        is_among(if kind.is_empty() { previous } else { kind }, KEY_KINDS)
            || (kind.is_empty() && name.ends_with("-data"))
    });

    // etcd's --initial-cluster-token only tells one cluster from another.
    let names_a_cluster = words.ends_with(&["initial", "cluster", "token"].map(String::from));
    let is_switch = earlier.first().is_some_and(|first| is_among(first, "use enable disable"));
    if names_a_cluster || is_switch || (is_among(previous, NOT_ITSELF) && !last.starts_with("pass")) {
        Naming::Innocent
    } else if ends_like_a_secret(last)
        || is_among(last, LAST_WORDS)
        || is_secret_key
        || (previous == "trust" && last == "id")
    {
        Naming::Secret
    } else if is_among(last, AMBIGUOUS) {
        Naming::Ambiguous
    } else if is_among(last, ABOUT) {
        Naming::Innocent
    } else if earlier.iter().any(|word| word == "password") {
        Naming::Secret
    } else if earlier.iter().any(ends_like_a_secret) {
        Naming::Ambiguous
    } else {
        Naming::Innocent
    }
}

/// Whether whatever has this name is a secret.
pub fn is_secret_name(name: &str) -> bool {
    naming(name) == Naming::Secret
}

/// Whether the name could be a secret's. [`is_secret_setting`] then decides.
pub(super) fn may_be_secret_name(name: &str) -> bool {
    naming(name) != Naming::Innocent
}

/// The same for a value that stands alone in structured data, where nothing expands `$` and braces.
pub fn is_secret_datum(name: &str, value: &str) -> bool {
    is_secret_setting(name, value)
        || (is_secret_name(name) && value.starts_with(['$', '{', '[', '`']))
        || (name == "auth" && is_literal(value))
}

pub(super) fn is_secret_setting(name: &str, value: &str) -> bool {
    match naming(name) {
        Naming::Innocent => false,
        Naming::Ambiguous => is_literal(value) && (looks_random(value) || is_encoded_login(value)),
        // etcd's --auth-token says which kind of token it hands out.
        Naming::Secret => is_literal(value) && value != "simple" && !value.starts_with("jwt,"),
    }
}

/// Whether a value begins a structure or an expansion.
pub(super) fn is_indirect(value: &str) -> bool {
    const PLACEHOLDER_IN_BASE64: &str = "PHNlY3JldD4=";
    ["{", "[", "`", "env.", "%s", "<secret", PLACEHOLDER_IN_BASE64, "$(", "${", "__LATE_"]
        .iter()
        .any(|start| value.starts_with(start))
}

/// Whether a value is a credential itself, and not a switch, a variable or the place where one is kept.
pub(super) fn is_literal(value: &str) -> bool {
    const SWITCHES: &str = "true false yes no on off none null ~ | |- > >- \\ required optional files compat";
    const PLACES: [&str; 12] = [
        "/etc/", "/var/", "/run/", "/opt/", "/usr/", "/home/", "/root/", "/srv/", "/dev/", "./", "http://", "https://",
    ];
    let value = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
    let is_variable = value.strip_prefix('$').map(|name| name.trim_end_matches(['\\', ','])).is_some_and(|name| {
        let has_one_case =
            !name.contains(|c: char| c.is_ascii_lowercase()) || !name.contains(|c: char| c.is_ascii_digit());
        let stem = name.split('/').next().unwrap_or_default();
        has_one_case && stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    });
    !value.is_empty()
        && !is_variable
        && !is_indirect(value)
        && !is_among(&value.to_ascii_lowercase(), SWITCHES)
        && !PLACES.iter().any(|place| value.starts_with(place))
}

/// Long, with no blank, and switching between letters and digits or between cases more often than words do.
pub(super) fn looks_random(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let characters: Vec<u8> = value.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let switches = characters.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let has_digit_or_padding = value.ends_with('=') || value.contains(|c: char| c.is_ascii_digit());
    characters.len() >= 16 && !value.contains(' ') && has_digit_or_padding && switches * 4 >= characters.len()
}

/// `user:password` in base64, as Docker and containerd keep it.
fn is_encoded_login(value: &str) -> bool {
    super::shapes::decoded_base64(value)
        .is_some_and(|login| login.contains(':') && login.chars().all(|c| c.is_ascii_graphic() || c == ' '))
}
