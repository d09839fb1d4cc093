//! `system_extensions`.

use crate::params::rules::*;
use crate::params::shape::*;

parameters! {
    pub struct Extension {
        /// Where your own image is. Unset, the extension is the one of that name in Flatcar's release.
        url: Option<String> = text(&URL),
        /// The digest of that image.
        sha256: Option<String> = text(&SHA256),
    }
}
