  # Every node is in this group, and in that of its role. A rule with no remote_group_id means the group itself.
  secgroup_node:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        list_concat_unique:
          - repeat:
              for_each: {RANGE: {str_split: [",", {get_param: ssh_allowed_cidr}]}}
              template: {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: RANGE}
{%- if has_cloud_provider %}
          # The load balancers of Services are on the nodes' network, and every node may be one of their members.
          - repeat:
              for_each: {PROTOCOL: [tcp, udp]}
              template: {protocol: PROTOCOL, port_range_min: {{ node_ports.first }}, port_range_max: {{ node_ports.last }}, remote_ip_prefix: {get_param: fixed_network_cidr}}
{%- endif %}
{%- if firewall.has_tunnel %}
          - - {protocol: icmp, remote_mode: remote_group_id}
            # The kubelet, and flannel's tunnel.
{%- for rule in firewall.between_nodes %}
            - {protocol: {{ rule.protocol }}, port_range_min: {{ rule.first }}, port_range_max: {{ rule.last }}, remote_mode: remote_group_id}
{%- endfor %}
{%- else %}
          # With no tunnel that kubekiln knows of, whatever pods send must pass between nodes.
          - - {remote_mode: remote_group_id}
            - {remote_ip_prefix: {{ pod_cidr | yaml }}}
{%- endif %}

  secgroup_master:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        list_concat_unique:
          - repeat:
              for_each: {RANGE: {str_split: [",", {get_param: api_allowed_cidr}]}}
              template: {protocol: tcp, port_range_min: {{ api_port }}, port_range_max: {{ api_port }}, remote_ip_prefix: RANGE}
          # The nodes and the load balancer.
          - - {protocol: tcp, port_range_min: {{ api_port }}, port_range_max: {{ api_port }}, remote_ip_prefix: {get_param: fixed_network_cidr}}
{%- for rule in firewall.on_masters %}
            # {{ rule.reason | line }}.
            - {protocol: {{ rule.protocol }}, port_range_min: {{ rule.first }}, port_range_max: {{ rule.last }}, remote_mode: remote_group_id{% if rule.is_for_nodes %}, remote_group_id: {get_resource: secgroup_node}{% endif %}}
{%- endfor %}

  secgroup_minion:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        if:
          - has_node_ports
          - list_concat_unique:
{%- for protocol in ["tcp", "udp"] %}
              - repeat:
                  for_each: {RANGE: {str_split: [",", {get_param: node_port_allowed_cidr}]}}
                  template: {protocol: {{ protocol }}, port_range_min: {{ node_ports.first }}, port_range_max: {{ node_ports.last }}, remote_ip_prefix: RANGE}
{%- endfor %}
          - []
