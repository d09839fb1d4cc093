//! The API server's `AuthenticationConfiguration`. Its CEL expressions are not compiled.

use super::field::{Field, refuse_repeats};
use super::names;
use super::reader::FieldReader;
use super::schema::Decoder;
use crate::go;

pub fn check(root: &Field, reader: &FieldReader) {
    if !reader.decode(root, "AuthenticationConfiguration", Decoder::Strict) {
        return;
    }
    let jwt = root.get("jwt");
    let authenticators = jwt.items();
    if reader.minor() == 29 && authenticators.len() != 1 {
        jwt.refuse("must have exactly one entry in v1.29", "give one, or use v1.30 or later");
    } else if authenticators.len() > 64 {
        jwt.refuse("has too many entries", "give up to 64");
    }
    for key in ["issuer.url", "issuer.discoveryURL"] {
        refuse_repeats(authenticators.iter().map(|one| one.at(key)));
    }
    for authenticator in &authenticators {
        issuer(&authenticator.get("issuer"), reader);
        validation_rules(authenticator);
        mappings(authenticator, reader);
    }
    let conditions = root.at("anonymous.conditions");
    let enabled = root.at("anonymous.enabled");
    if conditions.is_set() && enabled.or(Field::switch, false) == Some(false) {
        conditions.refuse_with(&[&enabled], "needs `enabled: true`", "set it, or remove the conditions");
    }
}

fn issuer(issuer: &Field, reader: &FieldReader) {
    let [url, discovery] = ["url", "discoveryURL"].map(|key| issuer.get(key));
    for address in [url.require(), &discovery] {
        address.expect("a usable URL", "use https, with no user, query or fragment", |text| {
            let is_plain = |url: &go::Url| !url.has_user && url.query.is_empty() && url.fragment.is_empty();
            go::url(text).is_ok_and(|url| url.scheme == "https" && is_plain(&url))
        });
    }
    if url.text().zip(discovery.text()).is_some_and(|(a, b)| a.trim_end_matches('/') == b.trim_end_matches('/')) {
        discovery.refuse_with(&[&url], "is the same as `url`", "remove it");
    }
    let own = reader.invocation.items("service-account-issuer").unwrap_or_default();
    if reader.minor() >= 30 && url.text().is_some_and(|text| own.iter().any(|own| own == text)) {
        url.refuse("is the issuer of the cluster's own service accounts", "name the identity provider");
    }

    let audiences = issuer.get("audiences");
    let policy = issuer.get("audienceMatchPolicy");
    audiences.require().items().iter().for_each(|audience| _ = audience.require());
    refuse_repeats(audiences.items());
    policy.choose(&["MatchAny"]);
    if audiences.items().len() > 1 && reader.minor() == 29 {
        audiences.refuse("must have exactly one entry in v1.29", "give one, or use v1.30 or later");
    } else if audiences.items().len() > 1 && !policy.is_set() {
        audiences.refuse("has several entries", "add `audienceMatchPolicy: MatchAny`");
    }
    let help = "give the certificates themselves, not a path";
    issuer.get("certificateAuthority").expect("PEM", help, |text| text.contains("-----BEGIN CERTIFICATE-----"));
    issuer.get("egressSelectorType").choose(&["controlplane", "cluster"]);
}

fn require_claim_or_expression(holder: &Field) {
    if !holder.get("claim").is_set() && !holder.get("expression").is_set() {
        holder.refuse("needs `claim` or `expression`", "give one of them");
    }
}

fn validation_rules(authenticator: &Field) {
    let of_claims = authenticator.get("claimValidationRules").items();
    let of_user = authenticator.get("userValidationRules").items();
    for rule in &of_claims {
        require_claim_or_expression(rule);
        for (one, other) in [("claim", "expression"), ("message", "claim"), ("requiredValue", "expression")] {
            rule.get(one).exclude(&rule.get(other));
        }
    }
    of_user.iter().for_each(|rule| _ = rule.get("expression").require());
    for (rules, key) in [(&of_claims, "claim"), (&of_claims, "expression"), (&of_user, "expression")] {
        refuse_repeats(rules.iter().map(|rule| rule.get(key)));
    }
}

fn mappings(authenticator: &Field, reader: &FieldReader) {
    let mappings = authenticator.get("claimMappings");
    require_claim_or_expression(&mappings.get("username"));
    for name in ["username", "groups", "uid"] {
        let [claim, expression, prefix] = ["claim", "expression", "prefix"].map(|key| mappings.get(name).get(key));
        claim.exclude(&expression);
        if expression.is_set() && prefix.is_given() {
            prefix.refuse_with(&[&expression], "cannot be used with `expression`", "put it into the expression");
        } else if claim.is_set() && !prefix.is_given() && name != "uid" {
            claim.refuse("needs a `prefix` beside it", "write `prefix: \"\"` for none");
        }
    }
    let extra = mappings.get("extra").items();
    for mapping in &extra {
        mapping.get("valueExpression").require();
        mapping.get("key").require().expect("a valid key", "write it in lower case, like `example.com/team`", |text| {
            let (domain, name) = text.split_once('/').unwrap_or_default();
            names::is_subdomain(domain) && !name.is_empty() && !name.contains(char::is_uppercase)
        });
    }
    refuse_repeats(extra.iter().map(|mapping| mapping.get("key")));

    let username = mappings.at("username.expression");
    let uses_email = username.text().is_some_and(|text| text.split("claims.email").skip(1).any(ends_name));
    let is_verified = || authenticator.node.is_some_and(|node| node.to_json().to_string().contains("email_verified"));
    if uses_email && reader.minor() >= 30 && !is_verified() {
        let help = "add the claim validation rule `expression: claims.?email_verified.orValue(true) == true`";
        username.refuse("uses `claims.email`, and nothing checks `claims.email_verified`", help);
    }
}

fn ends_name(rest: &str) -> bool {
    !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
}
