kube_version: v1.34.3
format: heat
kernel_arguments: [rd.iscsi.password=hunter2]
units:
  kubelet.service: {dropins: {aws.conf: "[Service]\nEnvironment=AWS_SECRET_ACCESS_KEY=hunter2\n"}}
