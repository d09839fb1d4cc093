//! Whether a name and a value make a secret.

use super::values::{is_encoded_login, is_literal, is_wordy, looks_random};
use crate::text::secret_names::{Naming, is_among, is_secret_name, naming, words_of};

/// A setting such as `tlsSecret` names a Kubernetes Secret, and says what is in it.
const SECRET_CONTENTS: &str =
    "tls ssl cert certs certificate ca serving credentials creds kubeconfig keyring kubernetes";
/// With one of these before it, `secret` means the thing itself.
const SECRET_KINDS: &str =
    "client app api shared jwt signing cookie session webhook hmac consumer access key oauth oidc credential";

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
        Naming::Secret if value == "simple" || value.starts_with("jwt,") => false,
        Naming::Secret => {
            let names_an_object =
                is_wordy(value) && kind_of_secret(name).is_some_and(|it| is_among(&it, SECRET_CONTENTS));
            is_literal(value) && !names_an_object
        }
    }
}

/// For a name that ends in the word `secret`, the word before that, which may be empty.
fn kind_of_secret(name: &str) -> Option<String> {
    let mut words = words_of(name);
    (words.pop()? == "secret").then(|| words.pop().unwrap_or_default())
}

/// Whether a field of a Kubernetes object, such as `secret: db-login`, is the name of a Secret.
pub(super) fn names_a_secret_object(field: &str, value: &str) -> bool {
    let is_name = |kind: String| {
        is_among(&kind, "password token auth") || (value.contains(['-', '/']) && !is_among(&kind, SECRET_KINDS))
    };
    let is_in_camel_case = field.starts_with(char::is_lowercase) && !field.contains(['_', '-', '.']);
    is_in_camel_case && is_wordy(value) && kind_of_secret(field).is_some_and(is_name)
}
