//! API versions that Kubernetes has stopped serving.

pub struct Removal {
    pub minor: u32,
    pub successor: Option<&'static str>,
}

/// The removal of `kind` from `api_version`, if it has happened by 1.`minor`.
pub fn removal(api_version: &str, kind: &str, minor: u32) -> Option<Removal> {
    let [_, _, removed, successor] =
        super::table::Table(include_str!("apis.tsv")).rows().find(|row| row[0] == api_version && row[1] == kind)?;
    let removed = removed.parse().ok().filter(|removed| *removed <= minor)?;
    // The successor may be gone as well.
    let successor = Some(successor).filter(|successor| *successor != "-");
    let successor = successor.and_then(|next| removal(next, kind, minor).map_or(Some(next), |later| later.successor));
    Some(Removal { minor: removed, successor })
}
