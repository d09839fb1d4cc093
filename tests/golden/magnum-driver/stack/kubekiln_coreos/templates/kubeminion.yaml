heat_template_version: wallaby

description: One minion. kubecluster.yaml describes and checks the parameters.

parameters:
  name: {type: string}
  flavor: {type: string}
  image: {type: string}
  key_name: {type: string}
  availability_zone: {type: string}
  # Another timeout would replace the wait condition, which wipes the signal that the node has sent.
  wait_condition_timeout: {type: number, immutable: true}
  create_timeout: {type: number, default: 60}
  boot_volume_size: {type: number, default: 0}
  boot_volume_type: {type: string, default: ""}
  zonal_volumes: {type: boolean, default: false}
  server_group: {type: string, default: ""}
  config_drive: {type: boolean, default: false}
  network: {type: string}
  subnet: {type: string}
  security_groups: {type: comma_delimited_list}
  external_network: {type: string}
  floating_ip_enabled: {type: boolean}

  # What goes into the user data.
  kube_certs_path: {type: string}
  host_certs_path: {type: string}
  fixed_network_cidr: {type: string}
  hyperkube_image_repo: {type: string}
  insecure_registry_url: {type: string}
  http_proxy:
    type: string
    hidden: true
  https_proxy:
    type: string
    hidden: true
  no_proxy: {type: string}
  openstack_ca: {type: string}
  kube_version: {type: string}
  api_address: {type: string}
  master_addresses: {type: string}
  etcd_endpoints: {type: string}
  minion_labels: {type: string}
  taints_flag: {type: string}
  kubernetes_images: {type: string}
  coreos_images: {type: string}
  minion_ca_pem:
    type: string
    hidden: true
  minion_etcd_ca_pem:
    type: string
    hidden: true
  minion_etcd_client_key_pem:
    type: string
    hidden: true
  minion_etcd_client_pem:
    type: string
    hidden: true
  minion_worker_key_pem:
    type: string
    hidden: true
  minion_worker_pem:
    type: string
    hidden: true
  vacant_servers:
    type: comma_delimited_list
    default: []

conditions:
  has_server: {not: {contains: [{get_param: name}, {get_param: vacant_servers}]}}
  has_key: {not: {equals: [{get_param: key_name}, ""]}}
  has_zone: {not: {equals: [{get_param: availability_zone}, ""]}}
  has_volume_zone: {and: [has_zone, {get_param: zonal_volumes}]}
  has_boot_volume: {not: {equals: [{get_param: boot_volume_size}, 0]}}
  has_server_group: {not: {equals: [{get_param: server_group}, ""]}}
  has_config_drive: {get_param: config_drive}
  has_floating_ip: {get_param: floating_ip_enabled}
  has_insecure_registry: {not: {equals: [{get_param: insecure_registry_url}, ""]}}
  has_proxy:
    or:
      - {not: {equals: [{get_param: http_proxy}, ""]}}
      - {not: {equals: [{get_param: https_proxy}, ""]}}
  has_no_proxy: {not: {equals: [{get_param: no_proxy}, ""]}}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      name: {get_param: name}
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
      security_groups: {get_param: security_groups}

  floating_ip:
    type: OS::Neutron::FloatingIP
    condition: has_floating_ip
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: port}

  # Remembers the flavor and the image of the present server, so that another value reaches only the next one. A group
  # keeps the removal policy that it was created with, and adds no later entry that is not one of its members.
  made_from:
    type: OS::Heat::ResourceGroup
    condition: has_server
    properties:
      count: 0
      resource_def: {type: OS::Heat::None}
      removal_policies: [{resource_list: [{list_join: ["\n", [{get_param: flavor}, {get_param: image}]]}]}]

  boot_volume:
    type: OS::Cinder::Volume
    condition: {and: [has_server, has_boot_volume]}
    properties:
      name: {list_join: ["-", [{get_param: name}, boot]]}
      image: {yaql: {expression: "switch($.data[0] => $.data[0].join(',').split('\\n')[1], true => $.data[1])", data: [{get_attr: [made_from, removed_rsrc_list]}, {get_param: image}]}}
      size: {get_param: boot_volume_size}
      volume_type: {if: [{not: {equals: [{get_param: boot_volume_type}, ""]}}, {get_param: boot_volume_type}]}
      availability_zone:
        if:
          - has_volume_zone
          - {get_param: availability_zone}


  # Nothing is deployed. Masters can list these entries, and delete the Node of a minion whose entry is gone.
  roster_entry:
    type: OS::Heat::SoftwareDeployment
    properties:
      name: {get_param: name}
      server: kubekiln-roster
      signal_transport: NO_SIGNAL

  wait_handle:
    type: OS::Heat::WaitConditionHandle
    condition: has_server
    # Its token lasts an hour, and copying an image can take much of that.
    depends_on: boot_volume

  wait_condition:
    type: OS::Heat::WaitCondition
    condition: has_server
    depends_on: kube-minion
    properties:
      handle: {get_resource: wait_handle}
      timeout: {get_param: wait_condition_timeout}

  kube-minion:
    type: OS::Nova::Server
    condition: has_server
    depends_on: roster_entry
    properties:
      name: {get_param: name}
      # An `if` with one value leaves its property out. Null would be another value, for which Heat replaces the server.
      image:
        if:
          - {not: has_boot_volume}
          - {yaql: {expression: "switch($.data[0] => $.data[0].join(',').split('\\n')[1], true => $.data[1])", data: [{get_attr: [made_from, removed_rsrc_list]}, {get_param: image}]}}
      # Unlike a rebuild, environment.yaml can forbid this.
      image_update_policy: REPLACE
      block_device_mapping_v2: {if: [has_boot_volume, [{volume_id: {get_resource: boot_volume}, boot_index: 0}]]}
      scheduler_hints: {if: [has_server_group, {group: {get_param: server_group}}]}
      config_drive: {if: [has_config_drive, true]}
      # Heat checks a template before made_from has any attribute.
      flavor: {yaql: {expression: "switch($.data[0] => $.data[0].join(',').split('\\n')[0], true => $.data[1])", data: [{get_attr: [made_from, removed_rsrc_list]}, {get_param: flavor}]}}
      key_name: {if: [has_key, {get_param: key_name}, null]}
      availability_zone:
        if:
          - has_zone
          - {get_param: availability_zone}
          - null
      networks:
        - port: {get_resource: port}
      # New user data reaches new servers only.
      user_data_update_policy: IGNORE
      user_data_format: RAW
      user_data:
        str_replace:
          template:
            list_join:
              - ""
              - - "#cloud-config\nwrite_files:\n"
                # Each fragment is a whole document. Without their frames, they join into one list of files.
                - str_replace:
                    params:
                      "#cloud-config\nwrite_files:\n": ""
                    template:
                      list_join:
                        - ""
                        - filter:
                            - [""]
                            -
                              - {get_file: "fragments/minion/node.yaml"}
                              - {get_file: "fragments/minion/system.yaml"}
                              - if:
                                  - has_proxy
                                  - if:
                                      - has_no_proxy
                                      - {get_file: "fragments/minion/proxy.with-no-proxy.yaml"}
                                      - {get_file: "fragments/minion/proxy.yaml"}
                                  - ""
                              - {get_file: "fragments/minion/certificates.yaml"}
                              - {get_file: "fragments/minion/kubeconfig.yaml"}
                              - {get_file: "fragments/minion/network.yaml"}
                              - if:
                                  - has_insecure_registry
                                  - get_file: "fragments/minion/registry.with-insecure-registry.yaml"
                                  - {get_file: "fragments/minion/registry.yaml"}
                              - if:
                                  - has_insecure_registry
                                  - get_file: "fragments/minion/kubelet.with-insecure-registry.yaml"
                                  - {get_file: "fragments/minion/kubelet.yaml"}
                              - {get_file: "fragments/minion/kube-proxy.yaml"}
                              - {get_file: "fragments/minion/signal.yaml"}
                              - if:
                                  - has_insecure_registry
                                  - if:
                                      - has_proxy
                                      - get_file: "fragments/minion/owned.with-insecure-registry.with-proxy.yaml"
                                      - get_file: "fragments/minion/owned.with-insecure-registry.yaml"
                                  - if:
                                      - has_proxy
                                      - {get_file: "fragments/minion/owned.with-proxy.yaml"}
                                      - {get_file: "fragments/minion/owned.yaml"}
                              - {get_file: "fragments/minion/secrets.yaml"}
                - |
                  hostname: "$NODE_NAME"
                  coreos:
                    units:
                    - name: "flanneld.service"
                      enable: true
                    - name: "kubekiln-metadata-guard.service"
                      enable: true
                    - name: "kubekiln-signal.service"
                      enable: true
                    - name: "kubelet.service"
                      enable: true
                    - name: kubekiln-start.service
                      runtime: true
                      command: start
                      content: |
                        [Unit]
                        Description=Put this cloud-config into effect

                        [Service]
                        Type=oneshot
                        ExecStart=-/bin/sh -c 'test -e /var/lib/kubekiln/started || systemctl --no-block try-restart "$$@"' - docker.service flannel-docker-opts.service flanneld.service locksmithd.service update-engine.service
                        ExecStart=/usr/bin/install -D -m 0644 /dev/null /var/lib/kubekiln/started
                        ExecStart=/usr/bin/systemctl --no-block start flanneld.service kubekiln-metadata-guard.service kubekiln-signal.service kubelet.service
          params:
            "$KUBE_CERTS_PATH": {get_param: kube_certs_path}
            "$HOST_CERTS_PATH": {get_param: host_certs_path}
            "$FIXED_NETWORK_CIDR": {get_param: fixed_network_cidr}
            "$HYPERKUBE_IMAGE_REPO": {get_param: hyperkube_image_repo}
            "$INSECURE_REGISTRY_URL":
              str_replace:
                template: {get_param: insecure_registry_url}
                params:
                  "http://": ""
                  "https://": ""
                  "/": ""
            "$HTTP_PROXY": {get_param: http_proxy}
            "$HTTPS_PROXY": {get_param: https_proxy}
            "$NO_PROXY": {get_param: no_proxy}
            "$OPENSTACK_CA":
              str_replace:
                template: {get_param: openstack_ca}
                params:
                  "\n": "\\\\n"
                  "\"": "\\\""
                  "$": "\\$"
                  "\\": "\\\\"
                  "`": "\\`"
            "$KUBE_VERSION": {get_param: kube_version}
            "$NODE_NAME": {get_param: name}
            "$NODE_IP": {get_attr: [port, fixed_ips, 0, ip_address]}
            "$API_ADDRESS": {get_param: api_address}
            "$MASTER_ADDRESSES": {get_param: master_addresses}
            "$ETCD_ENDPOINTS": {get_param: etcd_endpoints}
            "$WAIT_URL": {get_attr: [wait_handle, endpoint]}
            "$WAIT_TOKEN": {get_attr: [wait_handle, token]}
            "$WAIT_CONDITION_TIMEOUT":
              yaql:
                expression: "min($.data[0], $.data[1] * 60)"
                data:
                  - {get_param: wait_condition_timeout}
                  - {get_param: create_timeout}
            "$MINION_LABELS": {get_param: minion_labels}
            "$TAINTS_FLAG": {get_param: taints_flag}
            "$KUBERNETES_IMAGES": {get_param: kubernetes_images}
            "$COREOS_IMAGES": {get_param: coreos_images}
            "$MINION_CA_PEM": {get_param: minion_ca_pem}
            "$MINION_ETCD_CA_PEM": {get_param: minion_etcd_ca_pem}
            "$MINION_ETCD_CLIENT_KEY_PEM": {get_param: minion_etcd_client_key_pem}
            "$MINION_ETCD_CLIENT_PEM": {get_param: minion_etcd_client_pem}
            "$MINION_WORKER_KEY_PEM": {get_param: minion_worker_key_pem}
            "$MINION_WORKER_PEM": {get_param: minion_worker_pem}

outputs:
  # Lets minions_to_remove name a server by its ID.
  OS::stack_id:
    value: {get_resource: kube-minion}
  ip:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
  public_ip:
    value:
      if:
        - has_floating_ip
        - {get_attr: [floating_ip, floating_ip_address]}
        - {get_attr: [port, fixed_ips, 0, ip_address]}
  server:
    value:
      name: {get_param: name}
      id: {get_resource: kube-minion}
      ip: {get_attr: [port, fixed_ips, 0, ip_address]}
      public_ip: {if: [has_floating_ip, {get_attr: [floating_ip, floating_ip_address]}, {get_attr: [port, fixed_ips, 0, ip_address]}]}
