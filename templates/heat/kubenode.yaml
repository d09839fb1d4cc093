heat_template_version: wallaby

description: One {{ role }}. kubecluster.yaml describes and checks the parameters.

parameters:{% block parameters %}{% endblock %}
  name: {type: string}
  flavor: {type: string}
  image: {type: string}
  key_name: {type: string}
{%- if role == "master" %}
  # With commas, the masters get the zones in turn. An older stack has only this parameter to compare them with.
  availability_zone: {type: string, immutable: true}
{%- else %}
  availability_zone: {type: string}
{%- endif %}
  # Another timeout would replace the wait condition, which wipes the signal that the node has sent.
  wait_condition_timeout: {type: number, immutable: true}
  create_timeout: {type: number, default: 60}
  boot_volume_size: {type: number, default: 0}
  boot_volume_type: {type: string, default: ""}
  zonal_volumes: {type: boolean, default: false}
  server_group: {type: string, default: ""}
  config_drive: {type: boolean, default: false}
{%- if role == "master" %}
  index: {type: number}
  ports: {type: comma_delimited_list}
  ips: {type: comma_delimited_list}
  subnet: {type: string}
  has_load_balancer: {type: boolean}
  api_pool: {type: string}
  etcd_volume_size: {type: number}
  etcd_volume_type: {type: string}
{% else %}
{% include "heat/port-parameters.yaml" %}
{%- endif %}
  # What goes into the user data.
{{ declared | yaml_lines(indent=2) }}

conditions:{% block conditions %}{% endblock %}
  has_server: {not: {contains: [{get_param: name}, {get_param: vacant_servers}]}}
  has_key: {not: {equals: [{get_param: key_name}, ""]}}
  has_zone: {not: {equals: [{get_param: availability_zone}, ""]}}
  has_volume_zone: {and: [has_zone, {get_param: zonal_volumes}]}
  has_boot_volume: {not: {equals: [{get_param: boot_volume_size}, 0]}}
  has_server_group: {not: {equals: [{get_param: server_group}, ""]}}
  has_config_drive: {get_param: config_drive}
{%- if role == "master" %}
  has_load_balancer: {get_param: has_load_balancer}
{%- else %}
  has_floating_ip: {get_param: floating_ip_enabled}
{%- endif %}
{{ conditions | yaml_lines(indent=2) }}

resources:{% block resources %}{% endblock %}
{%- if role == "master" %}
  api_pool_member:
    type: OS::Octavia::PoolMember
    condition: has_load_balancer
    properties:
      pool: {get_param: api_pool}
      subnet: {get_param: subnet}
      address: {get_param: [ips, {get_param: index}]}
      protocol_port: {{ api_port }}
{% else %}
{% include "heat/port.yaml" %}
{%- endif %}
  # Remembers the flavor and the image of the present server, so that another value reaches only the next one. A group
  # keeps the removal policy that it was created with, and adds no later entry that is not one of its members.
  made_from:
    type: OS::Heat::ResourceGroup
    condition: has_server
    properties:
      count: 0
      resource_def: {type: OS::Heat::None}
      removal_policies: [{resource_list: [{list_join: ["\n", [{get_param: flavor}, {get_param: image}]]}]}]

{% include "heat/volumes.yaml" %}
{% if not has_cloud_provider %}{% include "heat/roster.yaml" %}
{% endif %}  wait_handle:
    type: OS::Heat::WaitConditionHandle
    condition: has_server
    # Its token lasts an hour, and copying an image can take much of that.
    depends_on: boot_volume

  wait_condition:
    type: OS::Heat::WaitCondition
    condition: has_server
    depends_on: kube-{{ role }}
    properties:
      handle: {get_resource: wait_handle}
      timeout: {get_param: wait_condition_timeout}

  kube-{{ role }}:
    type: OS::Nova::Server
    condition: has_server
{%- if not has_cloud_provider %}
    depends_on: roster_entry
{%- endif %}
    properties:{% block server %}{% endblock %}
      name: {get_param: name}
      # An `if` with one value leaves its property out. Null would be another value, for which Heat replaces the server.
      image:
        if:
          - {not: has_boot_volume}
          - {% include "heat/server-image.yaml" %}      # Unlike a rebuild, environment.yaml can forbid this.
      image_update_policy: REPLACE
{%- if role == "master" and has_etcd_volume %}
      # The volume is there from the first boot, and no resource exists whose update could detach it.
      block_device_mapping_v2:
        - {if: [has_boot_volume, {volume_id: {get_resource: boot_volume}, boot_index: 0}]}
        - {volume_id: {get_resource: etcd_volume}, boot_index: -1}
{%- else %}
      block_device_mapping_v2: {if: [has_boot_volume, [{volume_id: {get_resource: boot_volume}, boot_index: 0}]]}
{%- endif %}
      scheduler_hints: {if: [has_server_group, {group: {get_param: server_group}}]}
      config_drive: {if: [has_config_drive, true]}
      # Heat checks a template before made_from has any attribute.
      flavor: {yaql: {expression: "switch($.data[0] => $.data[0].join(',').split('\\n')[0], true => $.data[1])", data: [{get_attr: [made_from, removed_rsrc_list]}, {get_param: flavor}]}}
      key_name: {if: [has_key, {get_param: key_name}, null]}
      availability_zone:
        if:
          - has_zone
          - {% include "heat/server-zone.yaml" %}          - null
      networks:
        - port: {% if role == "master" %}{get_param: [ports, {get_param: index}]}{% else %}{get_resource: port}{% endif %}
      # New user data reaches new servers only.
      user_data_update_policy: IGNORE
      user_data_format: RAW
      user_data:
{% include "heat/user-data-expression.yaml" %}
outputs:{% block outputs %}{% endblock %}
  # Lets minions_to_remove name a server by its ID.
  OS::stack_id:
    value: {get_resource: kube-{{ role }}}
{% if role == "minion" %}{% include "heat/port-outputs.yaml" %}  server:
    value:
      name: {get_param: name}
      id: {get_resource: kube-minion}
      ip: {get_attr: [port, fixed_ips, 0, ip_address]}
      public_ip: {if: [has_floating_ip, {get_attr: [floating_ip, floating_ip_address]}, {get_attr: [port, fixed_ips, 0, ip_address]}]}
{% endif -%}
