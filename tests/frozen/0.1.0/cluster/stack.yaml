# The folder `stack` is what 0.1.0 gave for: kubekiln render bed.yaml stack.yaml --out stack
format: heat
os: flatcar
kube_version: v1.34.0
certificates: magnum
fixed_network_cidr: 10.77.0.0/24
ssh_authorized_keys:
- ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA+jjB13muG5xk2bPWS1vWEJYoDHBCHugAKcHHcb5jzd tests
