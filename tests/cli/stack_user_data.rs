//! How much a stack's user data holds, and how kubekiln reads it back. tests/real has nodes unpack it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use crate::common::Folder;

const FLATCAR: &str = "kube_version: v1.34.3\n";
const CLASSIC: &str = "kube_version: v1.16.4\n";
const WITH_BLOB: &str = "format: heat\nnumber_of_masters: 3\nfiles:\n  /opt/blob: {source: blob}\n";
const HOSTED: &str = "user_data_url: https://files.example/demo/\n";

/// Digests do not compress.
pub fn noise(bytes: usize) -> Vec<u8> {
    (0u32..).flat_map(|n| Sha256::digest(n.to_le_bytes())).take(bytes).collect()
}

fn with_blob(parameters: &str, bytes: usize) -> Folder {
    let folder = Folder::with_cluster(&format!("{WITH_BLOB}{parameters}"));
    folder.write("blob", noise(bytes));
    folder
}

/// The limit is what such a master took with 0.1.0, so whatever fitted beside it then still does.
#[test]
fn a_master_leaves_as_much_room_as_it_did() {
    Folder::with_examples().run("render params/heat.yaml --set max_user_data_bytes=42400 --out out").succeeds();
}

#[test]
fn a_master_takes_12_kib_that_do_not_compress() {
    for system in [FLATCAR, &format!("{FLATCAR}os: fedora-coreos\n"), CLASSIC] {
        with_blob(system, 12 * 1024).run("render cluster.yaml --out out").succeeds();
    }
}

#[test]
fn packed_files_can_be_shown_and_reviewed() {
    for (system, fragment) in [(FLATCAR, "packed.ign"), (CLASSIC, "packed.yaml")] {
        let folder = with_blob(system, 12 * 1024);
        folder.run("render cluster.yaml --out out").succeeds();
        let show = folder.run(&format!("show out/fragments/master/{fragment}")).succeeds_without_warning();
        show.prints("--advertise-address=$NODE_IP").prints("/opt/blob").omits("kubekiln/packed");

        folder.run("golden update cluster.yaml --dir golden").succeeds();
        let check = folder.run("golden check cluster.yaml --dir golden --set extra_args.apiserver.v=4");
        check.exits(1).prints("--v=4");
    }
}

#[test]
fn user_data_over_novas_limit_names_the_largest_file_and_the_fix() {
    for system in [CLASSIC, FLATCAR] {
        let folder = with_blob(system, 0);
        folder.write("blob", STANDARD.encode(noise(60_000)));
        let run = folder.run("render cluster.yaml --out out").refuses("over Nova's limit of 49149");
        run.says("/opt/blob").says("cluster.yaml:4").says("set `user_data_url`");
        assert!(!folder.exists("out"));
        folder.write("blob", "compressible\n".repeat(5000)).run("render cluster.yaml --out out").succeeds();
    }
}

#[test]
fn a_hosted_file_is_named_by_its_digest_and_listed() {
    for system in [CLASSIC, FLATCAR] {
        let folder = with_blob(&format!("{system}{HOSTED}"), 60_000);
        folder.run("render cluster.yaml --out out").succeeds_without_warning();
        let hosted = folder.files("out/hosted");
        let listed = folder.run("artifacts cluster.yaml").succeeds().stdout;
        assert_eq!(hosted.paths().len(), 2);
        for name in hosted.paths() {
            let name = name.trim_start_matches('/');
            let digest = Sha256::digest(folder.read(&format!("out/hosted/{name}")));
            assert!(name.contains(&digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>()));
            assert!(listed.contains(&format!("https://files.example/demo/{name}")), "{listed}");
            folder
                .run(&format!("show out/hosted/{name}"))
                .succeeds()
                .prints("/opt/blob")
                .prints("NODE_IP=\"$NODE_IP\"");
        }
    }
}

#[test]
fn a_hosted_file_holds_no_secret() {
    let secrets = "https_proxy: http://user:canary@proxy.example:3128
extra_args: {kubelet: {node-labels: token=canary}}
addons: {kubectl: {command: [/opt/bin/kubectl, --token, canary]}}
files:
  /etc/declared: {content: canary, secret: true}
  /etc/closed: {content: canary, mode: '0600'}
  /etc/spelt: {content: 'password: canary'}
";
    let of_ignition =
        "users: {ops: {password_hash: $6$canary}}\nregistries: {r.example: {username: u, password: canary}}\n";
    for system in [CLASSIC, &format!("{FLATCAR}{of_ignition}")] {
        let folder = Folder::with_cluster(&format!("format: heat\n{system}{HOSTED}{secrets}"));
        folder.run("render cluster.yaml --out out").succeeds();
        assert!(folder.read("out/secrets-environment.yaml").contains("canary"));
        for name in folder.files("out/hosted").paths() {
            let show = folder.run(&format!("show --show-secrets out/hosted/{name}")).succeeds();
            let shown = show.prints("/opt/kubekiln/lib.sh").omits("canary").omits("-----BEGIN");
            assert!(!shown.stdout.contains("==> /etc/kubekiln/pki/"));
        }
    }
}

#[test]
fn a_secret_too_large_is_refused_even_with_hosting() {
    let folder = with_blob(&format!("{FLATCAR}{HOSTED}"), 60_000);
    folder.run("render cluster.yaml --set files./opt/blob.secret=true --out out").refuses("is never served");
}
