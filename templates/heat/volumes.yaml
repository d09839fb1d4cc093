  boot_volume:
    type: OS::Cinder::Volume
    condition: has_boot_volume
    properties:
      name: {list_join: ["-", [{get_param: name}, boot]]}
      image: {get_param: image}
      size: {get_param: boot_volume_size}
      volume_type: {if: [{not: {equals: [{get_param: boot_volume_type}, ""]}}, {get_param: boot_volume_type}]}
      availability_zone: {if: [has_volume_zone, {get_param: availability_zone}]}
{%- if role == "master" and has_etcd_volume %}

  etcd_volume:
    type: OS::Cinder::Volume
    properties:
      name: {list_join: ["-", [{get_param: name}, etcd]]}
      size: {get_param: etcd_volume_size}
      volume_type: {if: [{not: {equals: [{get_param: etcd_volume_type}, ""]}}, {get_param: etcd_volume_type}]}
      availability_zone: {if: [has_volume_zone, {get_param: availability_zone}]}
{%- endif %}
