heat_template_version: queens

description: A master's port. All of them exist before any master does, so that each can be told of the others.

parameters:
  name: {type: string}
  network: {type: string}
  subnet: {type: string}
  security_groups: {type: comma_delimited_list}
  external_network: {type: string}
  floating_ip_enabled: {type: boolean}

conditions:
  has_floating_ip: {get_param: floating_ip_enabled}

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

outputs:
  port_id:
    value: {get_resource: port}
  ip:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
  public_ip:
    value:
      if:
        - has_floating_ip
        - {get_attr: [floating_ip, floating_ip_address]}
        - {get_attr: [port, fixed_ips, 0, ip_address]}
  etcd_member:
    value:
      list_join: ["", [{get_param: name}, "=https://", {get_attr: [port, fixed_ips, 0, ip_address]}, ":2380"]]
  etcd_endpoint:
    value:
      list_join: ["", ["https://", {get_attr: [port, fixed_ips, 0, ip_address]}, ":2379"]]
