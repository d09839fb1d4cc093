//! Making the user data fit Nova's limit, at the least cost to the people who read its fragments.

use super::Draft;
use crate::checks::node;
use crate::diagnostic::common_rules::SIZE;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::format::{Carriage, gzip};
use crate::heat::conditions::ALL_SET;
use crate::heat::group::Group;
use crate::heat::hidden::has_tokens;
use crate::heat::packing::Style;
use crate::heat::payload::Payload;
use crate::limits::NOVA_USER_DATA_BYTES;
use crate::node::File;
use crate::params::{Params, Role, Target};
use crate::pipeline::Job;

/// Kept free while that costs only readability, for values that grow at stack creation, such as the cloud's CA.
const HEADROOM: usize = 2500;
/// Only Magnum knows its cloud's CA, which may be a chain.
const HEADROOM_IN_DRIVER: usize = 10_000;

fn limit(params: &Params) -> usize {
    let own = params.cluster.max_user_data_bytes.filter(|limit| *limit > 0);
    own.map_or(NOVA_USER_DATA_BYTES, |limit| limit.min(NOVA_USER_DATA_BYTES))
}

/// The size error for files of which a sample alone is far over the limit. Packing all of them would take long.
pub fn hopeless(params: &Params) -> Option<Diagnostic> {
    const SAMPLE_BYTES: usize = 2 << 20;
    let limit = limit(params);
    Group::all(params)
        .filter(|_| params.cluster.user_data_url.is_none())
        .find_map(|group| {
            let addons =
                params.manifests.iter().filter(|_| group.role == Role::Master).flat_map(|manifest| &manifest.files);
            let files: Vec<&File> =
                group.model(params).profile.files.iter().chain(addons).map(|file| &**file).collect();
            let total: usize = files.iter().map(|file| file.content.len()).sum();
            let sample = || Vec::from_iter(files.iter().flat_map(|file| &file.content).take(SAMPLE_BYTES).copied());
            if total < SAMPLE_BYTES || gzip(&sample()).len() < 2 * limit {
                return None;
            }
            let what = format!("before compression, the user data of {}", group.member());
            node::oversized(&what, total, limit, files.iter().map(|file| (*file, file.content.len())))
        })
        .map(with_hosting_advice)
}

fn with_hosting_advice(error: Diagnostic) -> Diagnostic {
    let hosting = "set `user_data_url`, and serve there the part that holds no secret";
    let help = format!("{hosting}; or {}", error.help.as_deref().unwrap_or_default());
    error.help(help)
}

impl Draft<'_> {
    /// Compresses files one by one, and packs them if that is not enough.
    pub(super) fn fit(&mut self, job: Job) {
        let headroom = if job.params.cluster.format == Target::Magnum { HEADROOM_IN_DRIVER } else { HEADROOM };
        let wanted = limit(job.params).saturating_sub(headroom);
        self.pack(Style::Plain);
        let is_hosted = job.params.cluster.user_data_url.is_some();
        let fits_as_text = self.payload == Payload::CloudConfig && !is_hosted && self.compress_largest(wanted);
        if fits_as_text {
            return;
        }
        // A file that has late values in the fullest variant may have none in the others.
        let files = self.variants.iter().flat_map(|variant| &variant.files);
        self.compressed.extend(files.filter(|file| !file.provenance.secret).map(|file| file.path.clone()));
        if is_hosted || self.document(ALL_SET).len() > wanted {
            self.pack(Style::Packed);
        }
    }

    /// Stops once the user data has no more than `wanted` bytes, and says whether it got there.
    fn compress_largest(&mut self, wanted: usize) -> bool {
        let mut files: Vec<_> =
            self.all_set().files.iter().filter(|file| !has_tokens(file) && !file.provenance.secret).cloned().collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.content.len()));
        let mut size = self.document(ALL_SET).len();
        for file in files {
            if size <= wanted {
                break;
            }
            let before = self.entry(&file).len();
            self.compressed.insert(file.path.clone());
            size -= before - self.entry(&file).len();
        }
        size <= wanted
    }

    pub(super) fn check_size(&self, job: Job, diagnostics: &mut Diagnostics) {
        let limit = limit(job.params);
        let size = self.document(self.late.given).len();
        if size > limit {
            return diagnostics.extend(self.too_large(size, limit));
        }
        let size = self.document(ALL_SET).len();
        if size > limit {
            let message = format!(
                "with a proxy and an insecure registry set, the user data of {} would have {size} bytes, and Nova would refuse it",
                self.group.member()
            );
            diagnostics.push(Diagnostic::warning(message).rule(SIZE));
        }
    }

    fn too_large(&self, size: usize, limit: usize) -> Option<Diagnostic> {
        let is_hosted = self.hosted.is_some();
        let carried = self.variants[self.late.given].files.iter().filter(|file| !is_hosted || self.is_loose(file));
        let sizes = carried.map(|file| {
            let size = if self.is_loose(file) {
                self.resolved(&self.entry(file)).len()
            } else {
                self.payload.entry(file, Carriage::Compressed).len()
            };
            (&**file, size)
        });
        let error = node::oversized(&format!("the user data of {}", self.group.member()), size, limit, sizes)?;
        if is_hosted {
            return Some(error.note("a file that holds a secret is never served from `user_data_url`"));
        }
        Some(with_hosting_advice(error))
    }
}
