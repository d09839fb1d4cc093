  boot_volume:
    type: OS::Cinder::Volume
    condition: {and: [has_server, has_boot_volume]}
    properties:
      name: {list_join: ["-", [{get_param: name}, boot]]}
      image: {% include "heat/server-image.yaml" %}      size: {get_param: boot_volume_size}
      volume_type: {if: [{not: {equals: [{get_param: boot_volume_type}, ""]}}, {get_param: boot_volume_type}]}
      availability_zone:
        if:
          - has_volume_zone
          - {% include "heat/server-zone.yaml" %}
{%- if role == "master" and has_etcd_volume %}

  etcd_volume:
    type: OS::Cinder::Volume
    properties:
      name: {list_join: ["-", [{get_param: name}, etcd]]}
      size: {get_param: etcd_volume_size}
      volume_type: {if: [{not: {equals: [{get_param: etcd_volume_type}, ""]}}, {get_param: etcd_volume_type}]}
      availability_zone:
        if:
          - has_volume_zone
          - {% include "heat/server-zone.yaml" %}
{%- endif %}
