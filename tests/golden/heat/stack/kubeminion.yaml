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
  openstack_ca: {type: string}
  kube_version: {type: string}
  api_address: {type: string}
  master_addresses: {type: string}
  minion_bootstrap_token:
    type: string
    hidden: true
  minion_ca_pem:
    type: string
    hidden: true
  master_join_key:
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
                              - {get_file: "fragments/minion/kubeconfig.ign"}
                              - if:
                                  - has_insecure_registry
                                  - get_file: "fragments/minion/registry.with-insecure-registry.ign"
                                  - ""
                              - {get_file: "fragments/minion/download.ign"}
                              - {get_file: "fragments/minion/kubelet.ign"}
                              - {get_file: "fragments/minion/signal.ign"}
                              - {get_file: "fragments/minion/secrets.ign"}
                              - if:
                                  - has_insecure_registry
                                  - if:
                                      - has_proxy
                                      - get_file: "fragments/minion/owned.with-insecure-registry.with-proxy.ign"
                                      - get_file: "fragments/minion/owned.with-insecure-registry.ign"
                                  - if:
                                      - has_proxy
                                      - {get_file: "fragments/minion/owned.with-proxy.ign"}
                                      - ""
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
            "$JOIN_TICKET":
              digest:
                - sha384
                - list_join:
                    - " "
                    - - {get_param: master_join_key}
                      - str_replace:
                          template: "node:%name% - %address%"
                          params:
                            "%name%": {get_param: name}
                            "%address%":
                              list_join: ["", [{get_attr: [port, fixed_ips, 0, ip_address]}]]
            "$MINION_BOOTSTRAP_TOKEN": {get_param: minion_bootstrap_token}
            "$MINION_CA_PEM": {get_param: minion_ca_pem}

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
