  # {% if group.pool %}The pool {{ group.pool }}{% else %}The minions that are in no pool{% endif %}.
  {{ group.removals }}:
    type: removals.yaml
    properties:
      minions_to_remove: {list_join: [",", {get_param: {{ group.to_remove }}}]}
      count: {get_param: {{ group.count }}}
      applied_files: {get_param: applied_files}

  # Nothing is deployed. Heat keeps these values in the metadata of {{ group.removals }}, which reads them in the next update.
  # They are noted first, since an update that fails may still have made servers.
  request_of_{{ group.key }}:
    type: OS::Heat::SoftwareDeployment
    properties:
      name: 0-request
      server: {get_resource: {{ group.removals }}}
      signal_transport: NO_SIGNAL
      input_values:
        request: {count: {get_param: {{ group.count }}}, named: {get_param: {{ group.to_remove }}}}

  server_group_of_{{ group.key }}:
    type: OS::Nova::ServerGroup
    condition: spreads_{{ group.key }}
    properties:
      policies:
{{ [group.policy] | yaml_lines(indent=8) }}

  {{ group.resource }}:
    type: OS::Heat::ResourceGroup
    depends_on: [router_interface, request_of_{{ group.key }}]
    properties:
      count: {get_param: {{ group.count }}}
      removal_policies: [{resource_list: {get_param: {{ group.to_remove }}}}]
      resource_def:
        type: {{ group.template }}
        properties:
          name: {list_join: ["-", [{get_param: node_name_prefix}, "{{ group.name }}", "%index%"]]}
          security_groups: [{get_resource: secgroup_node}, {get_resource: secgroup_minion}]
          server_group: {if: [spreads_{{ group.key }}, {get_resource: server_group_of_{{ group.key }}}, ""]}
{{ group.settings | yaml_lines(indent=10) }}
{% include "heat/network-properties.yaml" -%}
{% include "heat/server-properties.yaml" -%}
{{ group.passed | yaml_lines(indent=10) }}

  # The same, once the group is complete.
  members_of_{{ group.key }}:
    type: OS::Heat::SoftwareDeployment
    properties:
      name: 1-members
      server: {get_resource: {{ group.removals }}}
      signal_transport: NO_SIGNAL
      input_values:
        members:
          request: {count: {get_param: {{ group.count }}}, named: {get_param: {{ group.to_remove }}}}
          # A letter for each, since yaql takes no list of over 200.
          retired: {list_join: ["", {repeat: {for_each: {INDEX: {get_attr: [{{ group.resource }}, removed_rsrc_list]}}, template: x}}]}
          known:
            list_concat:
              - repeat: {for_each: {INDEX: {get_attr: [{{ group.resource }}, refs_map]}}, template: INDEX}
              - {get_attr: [{{ group.resource }}, refs]}
              - {get_attr: [{{ group.resource }}, removed_rsrc_list]}
              - {get_param: {{ group.to_remove }}}
