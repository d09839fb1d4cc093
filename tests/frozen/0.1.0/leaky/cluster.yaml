kube_version: v1.34.3
api_address: 10.0.0.10
kernel_arguments: [quiet, rd.iscsi.password=hunter2, "netroot=iscsi:user:hunter2@10.0.0.1::::iqn.example", rd.luks.pass=hunter2]
containerd_config:
  plugins: {io.containerd.grpc.v1.cri: {registry: {configs: {r.example: {auth: {username: u, password: hunter2}}}}}}
files:
  /etc/app.conf: {content: "hunter2\n", mode: 0640}
units:
  kubelet.service: {dropins: {aws.conf: "[Service]\nEnvironment=AWS_SECRET_ACCESS_KEY=hunter2\n"}}
ignition:
  storage:
    luks: [{name: data, device: /dev/sdb, keyFile: {source: "data:,hunter2"}}]
    files:
    - {path: /etc/app.key, mode: 0600, contents: {source: "data:,hunter2"}}
    - {path: /etc/app.env, contents: {source: "data:,API_TOKEN=hunter2"}}
