heat_template_version: queens

description: One master. kubecluster.yaml describes and checks the parameters.

parameters:
  name: {type: string}
  flavor: {type: string}
  image: {type: string}
  key_name: {type: string}
  availability_zone: {type: string}
  wait_condition_timeout: {type: number}
  index: {type: number}
  ports: {type: comma_delimited_list}
  ips: {type: comma_delimited_list}
  subnet: {type: string}
  has_load_balancer: {type: boolean}
  api_pool: {type: string}

  # What goes into the user data.
  kube_certs_path: {type: string}
  host_certs_path: {type: string}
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
  api_public_address: {type: string}
  master_addresses: {type: string}
  etcd_members: {type: string}
  service_account_key:
    type: string
    hidden: true
  encryption_key:
    type: string
    hidden: true

conditions:
  has_key: {not: {equals: [{get_param: key_name}, ""]}}
  has_zone: {not: {equals: [{get_param: availability_zone}, ""]}}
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

  wait_handle:
    type: OS::Heat::WaitConditionHandle

  wait_condition:
    type: OS::Heat::WaitCondition
    depends_on: kube-master
    properties:
      handle: {get_resource: wait_handle}
      timeout: {get_param: wait_condition_timeout}

  kube-master:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {if: [has_key, {get_param: key_name}, null]}
      availability_zone: {if: [has_zone, {get_param: availability_zone}, null]}
      networks:
        - port: {get_param: [ports, {get_param: index}]}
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
                              - {get_file: "fragments/master/node.ign"}
                              - if:
                                  - has_proxy
                                  - if:
                                      - has_no_proxy
                                      - {get_file: "fragments/master/proxy.with-no-proxy.ign"}
                                      - {get_file: "fragments/master/proxy.ign"}
                                  - ""
                              - {get_file: "fragments/master/certificates.ign"}
                              - {get_file: "fragments/master/kubeconfig.ign"}
                              - {get_file: "fragments/master/etcd.ign"}
                              - if:
                                  - has_insecure_registry
                                  - get_file: "fragments/master/registry.with-insecure-registry.ign"
                                  - ""
                              - {get_file: "fragments/master/download.ign"}
                              - {get_file: "fragments/master/kubelet.ign"}
                              - {get_file: "fragments/master/kube-apiserver.ign"}
                              - {get_file: "fragments/master/kube-controller-manager.ign"}
                              - {get_file: "fragments/master/kube-scheduler.ign"}
                              - {get_file: "fragments/master/kube-proxy.ign"}
                              - {get_file: "fragments/master/signal.ign"}
                              - if:
                                  - has_insecure_registry
                                  - if:
                                      - has_proxy
                                      - get_file: "fragments/master/owned.with-insecure-registry.with-proxy.ign"
                                      - get_file: "fragments/master/owned.with-insecure-registry.ign"
                                  - if:
                                      - has_proxy
                                      - {get_file: "fragments/master/owned.with-proxy.ign"}
                                      - {get_file: "fragments/master/owned.ign"}
                              - {get_file: "fragments/master/secrets.ign"}
                # The files that hold no late value, compressed together. `kubekiln show` reads them.
                - str_replace:
                    template: {get_file: "fragments/master/constant.ign"}
                    params: {"{\"storage\":{\"files\":[\n": ""}
          params:
            "$KUBE_CERTS_PATH": {get_param: kube_certs_path}
            "$HOST_CERTS_PATH": {get_param: host_certs_path}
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
            "$NODE_IP": {get_param: [ips, {get_param: index}]}
            "$API_ADDRESS": {get_param: api_address}
            "$API_PUBLIC_ADDRESS": {get_param: api_public_address}
            "$MASTER_ADDRESSES": {get_param: master_addresses}
            "$ETCD_MEMBERS": {get_param: etcd_members}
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
            "$SERVICE_ACCOUNT_KEY": {get_param: service_account_key}
            "$ENCRYPTION_KEY": {get_param: encryption_key}

outputs:
  # Lets minions_to_remove name a server by its ID.
  OS::stack_id:
    value: {get_resource: kube-master}
