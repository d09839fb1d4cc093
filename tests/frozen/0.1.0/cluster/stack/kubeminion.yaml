heat_template_version: queens

description: One minion. kubecluster.yaml describes and checks the parameters.

parameters:
  name: {type: string}
  flavor: {type: string}
  image: {type: string}
  key_name: {type: string}
  availability_zone: {type: string}
  wait_condition_timeout: {type: number}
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

conditions:
  has_key: {not: {equals: [{get_param: key_name}, ""]}}
  has_zone: {not: {equals: [{get_param: availability_zone}, ""]}}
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
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {if: [has_key, {get_param: key_name}, null]}
      availability_zone: {if: [has_zone, {get_param: availability_zone}, null]}
      networks:
        - port: {get_resource: port}
      # An update must not replace every server at once. New values reach new servers.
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
                # The files that hold no late value, compressed together. `kubekiln show` reads them.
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
            "$WAIT_CONDITION_TIMEOUT": {get_param: wait_condition_timeout}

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
