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
    "env:\n- value: CANARY\n  name: DB_PASSWORD\n",
    "env:\n- value: |\n    first\n    CANARY\n  name: DB_PASSWORD\n",
    "- name: DB_PASSWORD # of the app\n  value: >-\n    CANARY\n",
    "env: [{value: CANARY, name: API_TOKEN}]",
    "{\n  \"value\": \"CANARY\",\n  \"name\": \"API_TOKEN\"\n}",
    "db:\n  password:\n    CANARY\n  user: app\n",
    "password: # of the app\n  'two CANARY'\n",
    "postgres://u:a/CANARY@db",
    "postgres://u:12/CANARY@db/app",
    "https://u:CANARY/b@git.example/repo",
    "- op: add\n  path: /stringData/x\n  value: CANARY\n",
    "- op: add\n  value: CANARY\n  path: /stringData/x\n",
    "- op: add\n  path: /stringData\n  value:\n    x: CANARY\n",
    "[{\"op\": \"add\", \"path\": \"/stringData\", \"value\": {\"x\": \"CANARY\"}}]",
    "SetCredential=db:CANARY",
    "PROXY_PASS=CANARY",
    "password: $CANARY-x7",
    "sed -i 's/password=.*/password=CANARY/' app.conf",
    "auth_pass CANARY\n",
    "PASSWD: CANARY",
    "password=/CANARY",
    "secret_key=/CANARY0aB1/cD2eF3gH4iJ5",
    "# password = CANARY",
    "mkdir /a && useradd -m -p CANARY app",
    "ExecStart=/usr/bin/sshpass -p CANARY ssh host",
    "apiVersion: a/v1\nkind: Connector\nspec: {clientSecret: CANARY, labels: {a: b}}\n",
    "apiVersion: v1\nkind: Pod\nmetadata:\n  labels:\n    a: b # password=CANARY\n",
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
    "bob ALL=(ALL) NOPASSWD: ALL",
    "%ops ALL=(root) NOPASSWD:/bin/journalctl, PASSWD: ALL",
    "Defaults passwd_tries=5, !rootpw",
    "LoadCredential=db:/etc/db.pw\nImportCredential=app.*\nConditionCredential=|sysusers.extra",
    "location / {\n  proxy_pass api;\n  fastcgi_pass 127.0.0.1:9000;\n}",
    "useradd app && mkdir -p data",
    "mysql -p$$ROOT_PASSWORD\ntoken: $slack-token\n# labels: key1=value1,key2=value2,key3=value3",
    "sshpass -f /run/a ssh -p 2222 host",
    "docker run --name mongo -p 27017:27017 mongo",
    "find /var/lib/mysql -print",
    "docker run -v /etc/passwd:/host/passwd:ro busybox",
    "--node-labels=smoke-pass=a,example.com/needs-secret=b,tier=web --register-with-taints=token=c:NoSchedule",
    "kubectl label node a example.com/needs-secret=b",
    "token: /data/vault/token\nprivateKey: certs/tls.key",
    "--tls-secret=ingress/default-tls",
    "password_min_length = 12\npassword_algorithm: bcrypt\nskip-password: 1",
    "passwd: db files\nkpasswd 464/tcp",
    "# input_password = secret\nchallengePassword = A challenge password\npassword: <your-password>",
    "encryptionKey: # the ID of the key\nnext: 1",
    "password:\n  valueFrom: vault\ncredentials:\n  - first\n",
    "- value: web\n  name: TIER\n- name: DB_PASSWORD\n  valueFrom: {}\n",
    "https://registry.example:5000/a/b@sha256:0a1b https://a.example:8443/users/@ops",
    "apiVersion: external-secrets.io/v1\nkind: ExternalSecret\nspec:\n  data:\n  - secretKey: password\n    remoteRef: {key: 0aB1cD2eF3gH4iJ5k}\n",
    "apiVersion: v1\nkind: Pod\nmetadata: {labels: {smoke-pass: a}}\nspec:\n  nodeSelector:\n    has-vault.token: b\n",
    "apiVersion: a/v1\nkind: Backup\nspec: {secret: s3-login, serverTLSSecret: web, login: {secretName: a, password: password}}\n",
    "apiVersion: a/v1\nkind: CustomResourceDefinition\nspec:\n  description: |-\n    token: Used to log in\n",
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

#[test]
fn a_mask_ends_where_its_value_does() {
    for (text, shown) in [
        ("-o user=a,password=hunter2,uid=0", "-o user=a,password=<secret>,uid=0"),
        ("-o user=a,password=hun,ter2", "-o user=a,password=<secret>"),
        ("https://a.example/?token=hunter2&role=admin", "https://a.example/?token=<secret>&role=admin"),
        ("Server=db;Password=hunter2;Encrypt=no", "Server=db;Password=<secret>;Encrypt=no"),
        ("{password: hunter2, admin: true}", "{password: <secret>, admin: true}"),
        ("password:\n  hunter2\nadmin: true\n", "password:\n  <secret>\nadmin: true\n"),
        ("SetCredential=db:hunter2", "SetCredential=db:<secret>"),
        ("echo a:b >f; echo 'root:hunter2' | chpasswd", "echo a:b >f; echo 'root:<secret>' | chpasswd"),
    ] {
        assert_eq!(conceal(text), shown);
    }
}

#[test]
fn a_password_of_plain_words_is_not_taken_for_a_secrets_name() {
    let config_map = "apiVersion: v1\nkind: ConfigMap\ndata:\n  appSecret: a-swordfish\n  secret: a-swordfish\n";
    for text in ["application-credential-secret = swordfish", "token_secret=swordfish", config_map] {
        assert!(!conceal(text).contains("swordfish"), "{text}");
    }
}
