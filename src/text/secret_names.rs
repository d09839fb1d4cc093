//! Whether a name is that of a secret. The words are those that secret scanners such as gitleaks look for.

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
    policy enabled required authentication encryption command cmd prompt field header key namespace version uid digest cert stdin \
    min max age days algorithm algo method format regex pattern history attempts tries timeout source provider backend store \
    plugin label attribute attr column query hint reset login check cost rounds rotation hashes encrypted";

/// A name that has one of these before its last word refers to a secret, or is public.
const NOT_ITSELF: &str = "public pub from pull existing use automount topology primary foreign cache";

/// A name that begins with one of these is a switch, as sudo's `NOPASSWD` is.
const VERBS: &str = "use enable disable no skip allow permit force ask has is without nopasswd nopass nopassword";

/// systemd's settings that name a credential, or the file that has it.
const CREDENTIAL_VERBS: &str = "load import condition assert pass";

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

#[derive(PartialEq)]
pub enum Naming {
    Innocent,
    Ambiguous,
    Secret,
}

/// `AWS_SECRET_ACCESS_KEY` and `awsSecretAccessKey` give the same words. Digits are dropped.
pub fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for (at, character) in name.char_indices() {
        let ends_acronym = previous.is_ascii_uppercase() && name[at..].starts_with("Secret");
        if !character.is_ascii_alphabetic()
            || ends_acronym
            || (character.is_ascii_uppercase() && previous.is_ascii_lowercase())
        {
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

pub fn naming(name: &str) -> Naming {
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
    let is_of_systemd = last.starts_with("credential") && is_among(previous, CREDENTIAL_VERBS);
    if names_a_cluster || is_of_systemd || (is_among(previous, NOT_ITSELF) && !last.starts_with("pass")) {
        Naming::Innocent
    } else if is_among(&words[0], VERBS) {
        Naming::Ambiguous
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
pub fn may_be_secret_name(name: &str) -> bool {
    naming(name) != Naming::Innocent
}
