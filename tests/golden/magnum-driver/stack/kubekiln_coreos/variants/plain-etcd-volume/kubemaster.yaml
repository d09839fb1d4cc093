heat_template_version: wallaby

description: One master. kubecluster.yaml describes and checks the parameters.

parameters:
  name: {type: string}
  flavor: {type: string}
  image: {type: string}
  key_name: {type: string}
  # With commas, the masters get the zones in turn. An older stack has only this parameter to compare them with.
  availability_zone: {type: string, immutable: true}
  # Another timeout would replace the wait condition, which wipes the signal that the node has sent.
  wait_condition_timeout: {type: number, immutable: true}
  create_timeout: {type: number, default: 60}
  boot_volume_size: {type: number, default: 0}
  boot_volume_type: {type: string, default: ""}
  zonal_volumes: {type: boolean, default: false}
  server_group: {type: string, default: ""}
  config_drive: {type: boolean, default: false}
  index: {type: number}
  ports: {type: comma_delimited_list}
  ips: {type: comma_delimited_list}
  subnet: {type: string}
  has_load_balancer: {type: boolean}
  api_pool: {type: string}
  etcd_volume_size: {type: number}
  etcd_volume_type: {type: string}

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
  api_public_address: {type: string}
  master_count: {type: string}
  master_addresses: {type: string}
  etcd_members: {type: string}
  etcd_endpoints: {type: string}
  kubernetes_images: {type: string}
  coreos_images: {type: string}
  master_ca_key_pem:
    type: string
    hidden: true
  master_ca_pem:
    type: string
    hidden: true
  master_etcd_ca_key_pem:
    type: string
    hidden: true
  master_etcd_ca_pem:
    type: string
    hidden: true
  master_front_proxy_ca_key_pem:
    type: string
    hidden: true
  master_front_proxy_ca_pem:
    type: string
    hidden: true
  master_service_account_key:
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
  has_load_balancer: {get_param: has_load_balancer}
  has_insecure_registry: {not: {equals: [{get_param: insecure_registry_url}, ""]}}
  has_proxy:
    or:
      - {not: {equals: [{get_param: http_proxy}, ""]}}
      - {not: {equals: [{get_param: https_proxy}, ""]}}
  has_no_proxy: {not: {equals: [{get_param: no_proxy}, ""]}}

resources:
  api_pool_member:
    type: OS::Octavia::PoolMember
    condition: has_load_balancer
    properties:
      pool: {get_param: api_pool}
      subnet: {get_param: subnet}
      address: {get_param: [ips, {get_param: index}]}
      protocol_port: 6443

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
          - {yaql: {expression: "let(zones => $.data[0].split(',')) -> $zones[$.data[1] mod $zones.len()]", data: [{get_param: availability_zone}, {get_param: index}]}}


  etcd_volume:
    type: OS::Cinder::Volume
    properties:
      name: {list_join: ["-", [{get_param: name}, etcd]]}
      size: {get_param: etcd_volume_size}
      volume_type: {if: [{not: {equals: [{get_param: etcd_volume_type}, ""]}}, {get_param: etcd_volume_type}]}
      availability_zone:
        if:
          - has_volume_zone
          - {yaql: {expression: "let(zones => $.data[0].split(',')) -> $zones[$.data[1] mod $zones.len()]", data: [{get_param: availability_zone}, {get_param: index}]}}


  # Nothing is deployed. Masters can list these entries, and delete the Node of a minion whose entry is gone.
  roster_entry:
    type: OS::Heat::SoftwareDeployment
    properties:
      name: {get_param: name}
      server: kubekiln-roster
      signal_transport: NO_SIGNAL

  # A login for that list. Heat gives it no rights in the project.
  roster_reader:
    type: OS::Heat::WaitConditionHandle
    properties: {signal_transport: HEAT_SIGNAL}

  wait_handle:
    type: OS::Heat::WaitConditionHandle
    condition: has_server
    # Its token lasts an hour, and copying an image can take much of that.
    depends_on: boot_volume

  wait_condition:
    type: OS::Heat::WaitCondition
    condition: has_server
    depends_on: kube-master
    properties:
      handle: {get_resource: wait_handle}
      timeout: {get_param: wait_condition_timeout}

  kube-master:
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
      # The volume is there from the first boot, and no resource exists whose update could detach it.
      block_device_mapping_v2:
        - {if: [has_boot_volume, {volume_id: {get_resource: boot_volume}, boot_index: 0}]}
        - {volume_id: {get_resource: etcd_volume}, boot_index: -1}
      scheduler_hints: {if: [has_server_group, {group: {get_param: server_group}}]}
      config_drive: {if: [has_config_drive, true]}
      # Heat checks a template before made_from has any attribute.
      flavor: {yaql: {expression: "switch($.data[0] => $.data[0].join(',').split('\\n')[0], true => $.data[1])", data: [{get_attr: [made_from, removed_rsrc_list]}, {get_param: flavor}]}}
      key_name: {if: [has_key, {get_param: key_name}, null]}
      availability_zone:
        if:
          - has_zone
          - {yaql: {expression: "let(zones => $.data[0].split(',')) -> $zones[$.data[1] mod $zones.len()]", data: [{get_param: availability_zone}, {get_param: index}]}}
          - null
      networks:
        - port: {get_param: [ports, {get_param: index}]}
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
                              - {get_file: "fragments/master/node.yaml"}
                              - {get_file: "fragments/master/system.yaml"}
                              - if:
                                  - has_proxy
                                  - if:
                                      - has_no_proxy
                                      - {get_file: "fragments/master/proxy.with-no-proxy.yaml"}
                                      - {get_file: "fragments/master/proxy.yaml"}
                                  - ""
                              - {get_file: "fragments/master/certificates.yaml"}
                              - {get_file: "fragments/master/etcd.yaml"}
                              - if:
                                  - has_insecure_registry
                                  - get_file: "fragments/master/registry.with-insecure-registry.yaml"
                                  - {get_file: "fragments/master/registry.yaml"}
                              - if:
                                  - has_insecure_registry
                                  - get_file: "fragments/master/kubelet.with-insecure-registry.yaml"
                                  - {get_file: "fragments/master/kubelet.yaml"}
                              - {get_file: "fragments/master/addons.yaml"}
                              - {get_file: "fragments/master/signal.yaml"}
                              - {get_file: "fragments/master/secrets.yaml"}
                              - if:
                                  - has_insecure_registry
                                  - if:
                                      - has_proxy
                                      - get_file: "fragments/master/owned.with-insecure-registry.with-proxy.yaml"
                                      - get_file: "fragments/master/owned.with-insecure-registry.yaml"
                                  - if:
                                      - has_proxy
                                      - {get_file: "fragments/master/owned.with-proxy.yaml"}
                                      - ""
                              - {get_file: "fragments/master/late-values.yaml"}
                              - {get_file: "fragments/master/packed.yaml"}
                - |
                  hostname: "$NODE_NAME"
                  coreos:
                    units:
                    - name: "etcd-member.service"
                      enable: true
                    - name: "flanneld.service"
                      enable: true
                    - name: "kubekiln-addons.service"
                      enable: true
                    - name: "kubekiln-disk-var-lib-etcd.service"
                      enable: true
                    - name: "kubekiln-etcd-backup.timer"
                      enable: true
                    - name: "kubekiln-metadata-guard.service"
                      enable: true
                    - name: "kubekiln-renew.timer"
                      enable: true
                    - name: "kubekiln-roster.timer"
                      enable: true
                    - name: "kubekiln-signal.service"
                      enable: true
                    - name: "kubelet.service"
                      enable: true
                    - name: "var-lib-etcd.mount"
                      enable: true
                    - name: kubekiln-unpack.service
                      runtime: true
                      command: start
                      content: |
                        [Unit]
                        Description=Write the files that came packed in the user data

                        [Service]
                        Type=oneshot
                        ExecStart=/usr/bin/env bash /etc/kubekiln/packed/unpack
                        ExecStart=/usr/bin/systemctl daemon-reload
                    - name: kubekiln-start.service
                      runtime: true
                      command: start
                      content: |
                        [Unit]
                        Description=Put this cloud-config into effect

                        [Service]
                        Type=oneshot
                        ExecStart=-/bin/sh -c 'test -e /var/lib/kubekiln/started || systemctl --no-block try-restart "$$@"' - docker.service etcd-member.service flannel-docker-opts.service flanneld.service locksmithd.service update-engine.service
                        ExecStart=-/usr/bin/systemctl start kubekiln-disk-var-lib-etcd.service var-lib-etcd.mount
                        ExecStart=/usr/bin/install -D -m 0644 /dev/null /var/lib/kubekiln/started
                        ExecStart=/usr/bin/systemctl --no-block start etcd-member.service flanneld.service kubekiln-addons.service kubekiln-disk-var-lib-etcd.service kubekiln-etcd-backup.timer kubekiln-metadata-guard.service kubekiln-renew.timer kubekiln-roster.timer kubekiln-signal.service kubelet.service var-lib-etcd.mount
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
            "$NODE_IP": {get_param: [ips, {get_param: index}]}
            "$API_ADDRESS": {get_param: api_address}
            "$API_PUBLIC_ADDRESS": {get_param: api_public_address}
            "$MASTER_COUNT": {get_param: master_count}
            "$MASTER_ADDRESSES": {get_param: master_addresses}
            "$ETCD_MEMBERS": {get_param: etcd_members}
            "$ETCD_ENDPOINTS": {get_param: etcd_endpoints}
            "$WAIT_URL": {get_attr: [wait_handle, endpoint]}
            "$WAIT_TOKEN": {get_attr: [wait_handle, token]}
            "$WAIT_CONDITION_TIMEOUT":
              yaql:
                expression: "min($.data[0], $.data[1] * 60)"
                data:
                  - {get_param: wait_condition_timeout}
                  - {get_param: create_timeout}
            "$ROSTER_LOGIN":
              yaql:
                expression: "regex('\"(auth_url|user_id|password|project_id)\": \"([^\"]*)\"').searchAll(coalesce($.data, ''), $2.value + '=' + $3.value).join(',')"
                data: {get_attr: [roster_reader, signal]}
            "$KUBERNETES_IMAGES": {get_param: kubernetes_images}
            "$COREOS_IMAGES": {get_param: coreos_images}
            "$MASTER_CA_KEY_PEM": {get_param: master_ca_key_pem}
            "$MASTER_CA_PEM": {get_param: master_ca_pem}
            "$MASTER_ETCD_CA_KEY_PEM": {get_param: master_etcd_ca_key_pem}
            "$MASTER_ETCD_CA_PEM": {get_param: master_etcd_ca_pem}
            "$MASTER_FRONT_PROXY_CA_KEY_PEM": {get_param: master_front_proxy_ca_key_pem}
            "$MASTER_FRONT_PROXY_CA_PEM": {get_param: master_front_proxy_ca_pem}
            "$MASTER_SERVICE_ACCOUNT_KEY": {get_param: master_service_account_key}

outputs:
  # Lets minions_to_remove name a server by its ID.
  OS::stack_id:
    value: {get_resource: kube-master}
