use anyhow::Result;

use super::bundle::BundlePath;
use super::console::Console;
use super::inputs::{Inputs, Loaded};
use super::{Report, Verdict};
use crate::components::derived::{Artifact, artifacts, ignition_artifacts};
use crate::heat::{HOSTED_FOLDER, hosted_url};
use crate::resolve::{Late, Resolver};

/// List every image and download that the nodes will fetch, each with its upstream
#[derive(clap::Args)]
#[command(after_help = "\
The columns are the kind, what nodes ask for, its upstream, and a download's key in `checksums`.

Example:
  kubekiln artifacts cluster.yaml | awk '$1 == \"image\" {print $3, $2}' | xargs -L1 crane copy")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    report: Report,
    #[command(flatten)]
    bundle: BundlePath,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let mut loaded = args.inputs.load_concealed(console)?;
    let mut all = artifacts(&Resolver::new(&loaded.params, &loaded.bundle, &Late::new()));
    all.extend(crate::netboot::artifacts(&loaded.params));
    all.extend(ignition_artifacts(&loaded.layers));
    all.extend(hosted_user_data(args, &mut loaded, console)?);
    if args.report == Report::Json {
        return console.json(&serde_json::json!({"artifacts": all}));
    }
    let rows: Vec<_> = all
        .into_iter()
        .map(|artifact| {
            [artifact.kind.to_owned(), artifact.source, artifact.upstream, artifact.name.unwrap_or_default()]
        })
        .collect();
    console.table(args.report, ["Kind", "Fetched as", "Upstream", "Key in checksums"], &rows)
}

/// The upstream of each is its place in what `render` writes.
fn hosted_user_data(args: &Args, loaded: &mut Loaded, console: &mut Console) -> Result<Vec<Artifact>> {
    let cluster = &loaded.params.cluster;
    let Some(base_url) = cluster.user_data_url.clone().filter(|_| cluster.format.is_stack()) else {
        return Ok(Vec::new());
    };
    // The files hold no secret, but flags in them, and so their digests, depend on how many CAs the bundle trusts.
    if let Some(bundle) = args.inputs.open_bundle(&args.bundle, &loaded.params, console)? {
        loaded.bundle = bundle;
    }
    let artifact = |path: String| {
        let source = hosted_url(&base_url, path.strip_prefix(HOSTED_FOLDER)?);
        Some(Artifact { kind: "user-data", source, upstream: path, name: None })
    };
    Ok(loaded.stack(console)?.into_iter().filter_map(|output| artifact(output.path)).collect())
}
