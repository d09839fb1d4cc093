heat_template_version: wallaby

description: One {{ role }}. kubecluster.yaml describes and checks the parameters.

parameters:{% block parameters %}{% endblock %}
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
{% include "heat/volumes.yaml" %}
{% if not has_cloud_provider %}{% include "heat/roster.yaml" %}
{% endif %}  wait_handle:
    type: OS::Heat::WaitConditionHandle

  wait_condition:
    type: OS::Heat::WaitCondition
    depends_on: kube-{{ role }}
    properties:
      handle: {get_resource: wait_handle}
      timeout: {get_param: wait_condition_timeout}

  kube-{{ role }}:
    type: OS::Nova::Server
{%- if not has_cloud_provider %}
    depends_on: roster_entry
{%- endif %}
    properties:{% block server %}{% endblock %}
      name: {get_param: name}
      # An `if` with one value leaves its property out. Null would be another value, for which Heat replaces the server.
      image: {if: [{not: has_boot_volume}, {get_param: image}]}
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
      flavor: {get_param: flavor}
      key_name: {if: [has_key, {get_param: key_name}, null]}
      availability_zone: {if: [has_zone, {get_param: availability_zone}, null]}
      networks:
        - port: {% if role == "master" %}{get_param: [ports, {get_param: index}]}{% else %}{get_resource: port}{% endif %}
      # New user data reaches new servers only. No such policy exists for the image, flavor, key pair and zone, so
      # kubecluster.yaml makes those immutable.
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
