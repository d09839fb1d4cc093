heat_template_version: queens

description: One {{ role }}. kubecluster.yaml describes and checks the parameters.

parameters:
  name: {type: string}
  flavor: {type: string}
  image: {type: string}
  key_name: {type: string}
  availability_zone: {type: string}
  # Another timeout would replace the wait condition, which wipes the signal that the node has sent.
  wait_condition_timeout: {type: number, immutable: true}
{%- if role == "master" %}
  index: {type: number}
  ports: {type: comma_delimited_list}
  ips: {type: comma_delimited_list}
  subnet: {type: string}
  has_load_balancer: {type: boolean}
  api_pool: {type: string}
{% else %}
{% include "heat/port-parameters.yaml" %}
{%- endif %}
  # What goes into the user data.
{{ declared | yaml_lines(indent=2) }}

conditions:
  has_key: {not: {equals: [{get_param: key_name}, ""]}}
  has_zone: {not: {equals: [{get_param: availability_zone}, ""]}}
{%- if role == "master" %}
  has_load_balancer: {get_param: has_load_balancer}
{%- else %}
  has_floating_ip: {get_param: floating_ip_enabled}
{%- endif %}
{{ conditions | yaml_lines(indent=2) }}

resources:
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
  wait_handle:
    type: OS::Heat::WaitConditionHandle

  wait_condition:
    type: OS::Heat::WaitCondition
    depends_on: kube-{{ role }}
    properties:
      handle: {get_resource: wait_handle}
      timeout: {get_param: wait_condition_timeout}

  kube-{{ role }}:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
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
        str_replace:
          template:
            list_join:
              - ""
              - - {{ head | yaml }}
                # Each fragment is a whole document. Without their frames, they join into one list of files.
                - str_replace:
                    params:
                      {{ head | yaml }}: ""
{%- if foot %}
                      {{ foot | yaml }}: ""
{%- endif %}
                    template:
                      list_join:
                        - {{ separator | yaml }}
                        - filter:
                            - [""]
                            -
{{ fragments | yaml_lines(indent=30) }}
{%- if tail is string %}
                - {{ tail | block(indent=18) }}
{%- else %}
                # The files that hold no late value, compressed together. `kubekiln show` reads them.
{{ [tail] | yaml_lines(indent=16) }}
{%- endif %}
          params:
{{ replacements | yaml_lines(indent=12) }}

outputs:
  # Lets minions_to_remove name a server by its ID.
  OS::stack_id:
    value: {get_resource: kube-{{ role }}}
{% if role == "minion" %}{% include "heat/port-outputs.yaml" %}{% endif -%}
