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
  fixed_network_cidr: {type: string}
  insecure_registry_url: {type: string}
  http_proxy:
    type: string
    hidden: true
  https_proxy:
    type: string
    hidden: true
  no_proxy: {type: string}
  magnum_url: {type: string}
  auth_url: {type: string}
  cluster_uuid: {type: string}
  trustee_user_id: {type: string}
  trustee_password:
    type: string
    hidden: true
  trust_id:
    type: string
    hidden: true
  openstack_ca: {type: string}
  kube_version: {type: string}
  api_address: {type: string}
  master_addresses: {type: string}
  minion_labels: {type: string}
  kubernetes_images: {type: string}

conditions:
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
      # Pods' packets leave the node with their own addresses.
      allowed_address_pairs: [{ip_address: "10.100.0.0/16"}]

  floating_ip:
    type: OS::Neutron::FloatingIP
    condition: has_floating_ip
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: port}

  boot_volume:
    type: OS::Cinder::Volume
    condition: has_boot_volume
    properties:
      name: {list_join: ["-", [{get_param: name}, boot]]}
      image: {get_param: image}
      size: {get_param: boot_volume_size}
      volume_type: {if: [{not: {equals: [{get_param: boot_volume_type}, ""]}}, {get_param: boot_volume_type}]}
      availability_zone: {if: [has_volume_zone, {get_param: availability_zone}]}

  # Nothing is deployed. Masters can list these entries, and delete the Node of a minion whose entry is gone.
  roster_entry:
    type: OS::Heat::SoftwareDeployment
    properties:
      name: {get_param: name}
      server: kubekiln-roster
      signal_transport: NO_SIGNAL

  wait_handle:
    type: OS::Heat::WaitConditionHandle

  wait_condition:
    type: OS::Heat::WaitCondition
    depends_on: kube-minion
    properties:
      handle: {get_resource: wait_handle}
      timeout: {get_param: wait_condition_timeout}

  kube-minion:
    type: OS::Nova::Server
    depends_on: roster_entry
    properties:
      name: {get_param: name}
      # An `if` with one value leaves its property out. Null would be another value, for which Heat replaces the server.
      image: {if: [{not: has_boot_volume}, {get_param: image}]}
      block_device_mapping_v2: {if: [has_boot_volume, [{volume_id: {get_resource: boot_volume}, boot_index: 0}]]}
      scheduler_hints: {if: [has_server_group, {group: {get_param: server_group}}]}
      config_drive: {if: [has_config_drive, true]}
      flavor: {get_param: flavor}
      key_name: {if: [has_key, {get_param: key_name}, null]}
      availability_zone: {if: [has_zone, {get_param: availability_zone}, null]}
      networks:
        - port: {get_resource: port}
      # New user data reaches new servers only. No such policy exists for the image, flavor, key pair and zone, so
      # kubecluster.yaml makes those immutable.
      user_data_update_policy: IGNORE
      user_data_format: RAW
      user_data:
        str_replace:
          template:
            list_join:
              - ""
              - - "{\"storage\":{\"files\":[\n"
                # Each fragment is a whole document. Without their frames, they join into one list of files.
                - str_replace:
                    params:
                      "{\"storage\":{\"files\":[\n": ""
                      "\n]},\n\"ignition\":{\"version\":\"3.3.0\"}}\n": ""
                    template:
                      list_join:
                        - ",\n"
                        - filter:
                            - [""]
                            -
                              - {get_file: "fragments/minion/node.ign"}
                              - if:
                                  - has_proxy
                                  - if:
                                      - has_no_proxy
                                      - {get_file: "fragments/minion/proxy.with-no-proxy.ign"}
                                      - {get_file: "fragments/minion/proxy.ign"}
                                  - ""
                              - {get_file: "fragments/minion/certificates.ign"}
                              - {get_file: "fragments/minion/kubeconfig.ign"}
                              - {get_file: "fragments/minion/runtime.ign"}
                              - if:
                                  - has_insecure_registry
                                  - get_file: "fragments/minion/registry.with-insecure-registry.ign"
                                  - ""
                              - {get_file: "fragments/minion/download.ign"}
                              - {get_file: "fragments/minion/kubelet.ign"}
                              - {get_file: "fragments/minion/signal.ign"}
                              - if:
                                  - has_insecure_registry
                                  - if:
                                      - has_proxy
                                      - get_file: "fragments/minion/owned.with-insecure-registry.with-proxy.ign"
                                      - get_file: "fragments/minion/owned.with-insecure-registry.ign"
                                  - if:
                                      - has_proxy
                                      - {get_file: "fragments/minion/owned.with-proxy.ign"}
                                      - {get_file: "fragments/minion/owned.ign"}
                # Files that are compressed together. `kubekiln show` reads them.
                - str_replace:
                    template: {get_file: "fragments/minion/constant.ign"}
                    params: {"{\"storage\":{\"files\":[\n": ""}
          params:
            "$KUBE_CERTS_PATH": {get_param: kube_certs_path}
            "$FIXED_NETWORK_CIDR": {get_param: fixed_network_cidr}
            "$INSECURE_REGISTRY_URL":
              str_replace:
                template:
                  str_replace:
                    template: {get_param: insecure_registry_url}
                    params:
                      "http://": ""
                      "https://": ""
                      "/": ""
                params:
                  "[": "%5B"
                  "]": "%5D"
            "$HTTP_PROXY":
              str_replace:
                template: {get_param: http_proxy}
                params:
                  "%": "%25"
                  "[": "%5B"
                  "]": "%5D"
                  "~": "%7E"
            "$HTTPS_PROXY":
              str_replace:
                template: {get_param: https_proxy}
                params:
                  "%": "%25"
                  "[": "%5B"
                  "]": "%5D"
                  "~": "%7E"
            "$NO_PROXY":
              str_replace:
                template: {get_param: no_proxy}
                params:
                  "*": "%2A"
                  "[": "%5B"
                  "]": "%5D"
            "$MAGNUM_URL":
              str_replace:
                template: {get_param: magnum_url}
                params:
                  "[": "%5B"
                  "]": "%5D"
            "$AUTH_URL":
              str_replace:
                template: {get_param: auth_url}
                params:
                  "[": "%5B"
                  "]": "%5D"
            "$CLUSTER_UUID": {get_param: cluster_uuid}
            "$TRUSTEE_USER_ID": {get_param: trustee_user_id}
            "$TRUSTEE_PASSWORD":
              str_replace:
                template: {get_param: trustee_password}
                params:
                  " ": "%20"
                  "!": "%21"
                  "\"": "%5C%22"
                  "#": "%23"
                  "$": "%5C%24"
                  "%": "%25"
                  "&": "%26"
                  "'": "%27"
                  "*": "%2A"
                  ";": "%3B"
                  "<": "%3C"
                  ">": "%3E"
                  "?": "%3F"
                  "[": "%5B"
                  "\\": "%5C%5C"
                  "]": "%5D"
                  "^": "%5E"
                  "`": "%5C%60"
                  "{": "%7B"
                  "|": "%7C"
                  "}": "%7D"
                  "~": "%7E"
            "$TRUST_ID": {get_param: trust_id}
            "$OPENSTACK_CA":
              str_replace:
                template: {get_param: openstack_ca}
                params:
                  "\n": "%5C%5Cn"
                  " ": "%20"
                  "!": "%21"
                  "\"": "%5C%22"
                  "#": "%23"
                  "$": "%5C%24"
                  "%": "%25"
                  "&": "%26"
                  "'": "%27"
                  "*": "%2A"
                  ";": "%3B"
                  "<": "%3C"
                  ">": "%3E"
                  "?": "%3F"
                  "[": "%5B"
                  "\\": "%5C%5C"
                  "]": "%5D"
                  "^": "%5E"
                  "`": "%5C%60"
                  "{": "%7B"
                  "|": "%7C"
                  "}": "%7D"
                  "~": "%7E"
            "$KUBE_VERSION": {get_param: kube_version}
            "$NODE_NAME": {get_param: name}
            "$NODE_IP": {get_attr: [port, fixed_ips, 0, ip_address]}
            "$API_ADDRESS": {get_param: api_address}
            "$MASTER_ADDRESSES": {get_param: master_addresses}
            "$WAIT_URL":
              str_replace:
                template: {list_join: ["", [{get_attr: [wait_handle, endpoint]}]]}
                params:
                  "%": "%25"
                  "[": "%5B"
                  "]": "%5D"
            "$WAIT_TOKEN":
              str_replace:
                template: {list_join: ["", [{get_attr: [wait_handle, token]}]]}
                params: {"%": "%25"}
            "$WAIT_CONDITION_TIMEOUT":
              yaql:
                expression: "min($.data[0], $.data[1] * 60)"
                data:
                  - {get_param: wait_condition_timeout}
                  - {get_param: create_timeout}
            "$MINION_LABELS": {get_param: minion_labels}
            "$KUBERNETES_IMAGES": {get_param: kubernetes_images}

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
