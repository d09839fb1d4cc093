  port:
    type: OS::Neutron::Port
    properties:
      name: {get_param: name}
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
      security_groups: {get_param: security_groups}
{%- if not firewall.has_tunnel %}
      # Pods' packets leave the node with their own addresses.
      allowed_address_pairs: [{ip_address: {{ pod_cidr | yaml }}}]
{%- endif %}

  floating_ip:
    type: OS::Neutron::FloatingIP
    condition: has_floating_ip
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: port}
