use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{conceal, find};

/// `CANARY` stands for the secret.
const SPELLINGS: &[&str] = &[
    "kubeadm join 10.0.0.1:6443 --token CANARY --discovery-token-ca-cert-hash sha256:1234",
    "kubeadm join --control-plane \\\n  --certificate-key \\\n  CANARY",
    "args:\n- --token\n- CANARY\n",
    "command: [\"k3s\", \"--token\", \"CANARY\"]",
    "set -- '--token' 'CANARY'",
    "[Interface]\nPrivateKey = CANARY\n",
    "PresharedKey=CANARY",
    "SECRET_KEY_BASE=CANARY",
    "Environment=\"AWS_SECRET_ACCESS_KEY=CANARY\"",
    "export PGPASSWORD='two CANARY'",
    "DB_PASS=CANARY",
    "Pass: correct horse CANARY",
    "log in with `password: CANARY`",
    "MYSQL_PWD=CANARY",
    "password_admin: CANARY",
    "rd.iscsi.password=CANARY rd.iscsi.in.password=CANARY",
    "netroot=iscsi:user:CANARY@10.0.0.1::::iqn.example",
    "password CANARY",
    "requirepass \"CANARY\"",
    "machine git.example login ops password CANARY",
    "bindpw CANARY\n",
    "psk=CANARY",
    "password: correct horse CANARY # a note",
    "password = correct horse CANARY",
    "clientSecret: |\n  first\n  CANARY\nnext: 1\n",
    "- name: DB_PASSWORD\n  value: CANARY\n",
    "env: [{name: API_TOKEN, value: \"CANARY\"}]",
    "{\"name\": \"API_TOKEN\", \"value\": \"CANARY\"}",
    "<password>CANARY</password>",
    "'apiKey' => 'CANARY',",
    "identitytoken = \"CANARY\"",
    "Authorization = [\"Bearer CANARY\"]",
    "Authorization:\n- Bearer CANARY\n",
    "curl -H 'X-Api-Key: CANARY' https://api.example",
    "curl -H \"Authorization: token CANARY\" https://api.example",
    "curl -fsS -u ops:CANARY https://api.example",
    "docker login -u ops -p CANARY registry.example",
    "sshpass -p 'CANARY' ssh host",
    "mysql -uroot -pCANARY",
    "echo 'root:CANARY' | sudo chpasswd",
    "https://files.example/a?access_token=CANARY",
    "https://files.example/a?sv=1&sig=CANARY0aB1cD2eF3gH4",
    "https://CANARY0aB1cD2eF3gH4@git.example/repo",
    "postgres://app:CANARY@db.example/app",
    "url: https://hooks.slack.com/services/T0/B0/CANARY",
    "ops:$6$CANARY$abcdefghijklmnop:19000",
    "key: CANARY0aB1cD2eF3gH4",
    "kind: Secret\nmetadata: {name: a}\nstringData:\n  a: CANARY\n",
    "{\"kind\":\"Secret\",\"data\":{\"a\":\"CANARY\"}}",
    "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nCANARY\n-----END PGP PRIVATE KEY BLOCK-----",
    "source: data:,password%3DCANARY",
];

const INNOCENT: &[&str] = &[
    "PasswordAuthentication no",
    "password required pam_unix.so",
    "passwd: files systemd",
    "automountServiceAccountToken: false",
    "tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token",
    "--tls-private-key-file=/etc/kubernetes/ssl/apiserver-key.pem",
    "--kubelet-client-key=/etc/kubernetes/ssl/kubelet-client-key.pem",
    "--initial-cluster-token=etcd-cluster-1 --auth-token=jwt,pub-key=a --enable-bootstrap-token-auth=true",
    "--discovery-token-ca-cert-hash sha256:0a1b2c3d4e5f0a1b2c3d4e5f",
    "docker login --password-stdin registry.example",
    "docker run --user 1000:100 busybox",
    "mkdir -p /var/lib/app",
    "proxy_pass http://backend;",
    "PASSWORD=\"$PASSWORD\"\nTOKEN=${TOKEN}\nK3S_TOKEN=$K3S_TOKEN\nSECRET=$(cat /run/secret)",
    "PASSWORD=\nUSER=ops",
    "PublicKey = xTIBA5rboUvnH4htodjb6e697QjLERt1NAB4mZqp8Dg=",
    "- {key: node-role.kubernetes.io/control-plane, operator: Exists}",
    "topologyKey: kubernetes.io/hostname",
    "secretName: webhook-tls\nimagePullSecret: registry\nexistingSecret: admin",
    "secret:\n  secretName: tls\n",
    "- name: DB_PASSWORD\n  valueFrom: {secretKeyRef: {name: db, key: password}}",
    "cert-manager.io/inject-ca-from-secret: ns/ca\nnginx.example/auth-secret: basic",
    "description: 'secret: secret represents a secret that should populate this volume'",
    "description: Uses a Bearer token for the\n  password field.",
    "kind: SecretProviderClass\ndata:\n  a: b\n",
    "auth: ldap",
    "If the account has `automountServiceAccountToken: true`, set the field",
    "- Pass: Leaves the packet to the rules of the next tier",
    "password: example # kubekiln:public",
    "password: <secret>\nurl: http://u:<secret>@host",
];

#[test]
fn the_usual_spellings_of_a_secret_are_concealed() {
    let missed: Vec<_> = SPELLINGS.iter().filter(|text| conceal(text).contains("CANARY")).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn concealing_twice_changes_nothing_more() {
    for text in SPELLINGS {
        assert_eq!(conceal(&conceal(text)), conceal(text));
    }
}

#[test]
fn a_secret_is_found_through_base64() {
    for text in SPELLINGS.iter().filter(|text| text.len() >= 12) {
        assert_eq!(
            conceal(&format!("echo {} | base64 -d", STANDARD.encode(text))),
            "echo <secret> | base64 -d",
            "{text}"
        );
    }
    assert_eq!(conceal(&format!("auth = \"{}\"", STANDARD.encode("u:p"))), "auth = \"<secret>\"");
}

#[test]
fn a_token_is_known_by_its_shape() {
    let tail = "a1B2c3D4e5".repeat(4);
    let prefixed = ["AKIA", "ghp_", "glpat-", "xoxb-", "hvs.", "sha256~"].map(|prefix| format!("{prefix}{tail}"));
    for token in
        prefixed.into_iter().chain([format!("eyJ{tail}.eyJ{tail}.{tail}"), "abc123.0123456789abcdef".to_owned()])
    {
        assert!(conceal(&format!("run {token} now")).ends_with("<secret> now"), "{token}");
    }
}

#[test]
fn what_only_speaks_of_secrets_is_left_alone() {
    let taken: Vec<_> = INNOCENT.iter().filter(|text| !find(text).is_empty()).map(|text| conceal(text)).collect();
    assert!(taken.is_empty(), "{taken:#?}");
}
