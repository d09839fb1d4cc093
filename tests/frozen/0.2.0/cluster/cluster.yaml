os: flatcar
kube_version: v1.33.4
api_address: 10.77.0.5
ssh_authorized_keys:
- ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA+jjB13muG5xk2bPWS1vWEJYoDHBCHugAKcHHcb5jzd tests
nodes:
  minion: {role: minion}
