"""What kubekiln rendered this driver with."""
# ruff: noqa: E501

DISTRO = {{ distro | json }}
# The pod network is among the driver's add-ons, whatever a cluster template calls it.
BRINGS_NETWORK = {% if brings_network %}True{% else %}False{% endif %}
# How far a node group's Kubernetes may be behind the masters'.
MINORS_BEHIND = {{ minors_behind }}

# What a cluster gets unless its labels say otherwise.
CLOUD_PROVIDER = {% if cloud_provider %}True{% else %}False{% endif %}
CINDER_CSI = {% if cinder_csi %}True{% else %}False{% endif %}
ETCD_VOLUME = {% if etcd_volume %}True{% else %}False{% endif %}

# The parameters that say where images come from.
IMAGE_SOURCES = [
{%- for name in image_sources %}
    {{ name | json }},
{%- endfor %}
]

# For each kind of cluster, the files that take the place of those in `templates`.
VARIANTS: dict[str, dict[str, str]] = {
{%- for name, files in variants.offered %}
    {{ name | json }}: {
{%- for path, stored in files %}
        {{ path | json }}: {{ stored | json }},
{%- endfor %}
    },
{%- endfor %}
}

# The kinds that kubekiln could not render, and why.
MISSING_VARIANTS: dict[str, str] = {
{%- for name, reason in variants.missing %}
    {{ name | json }}: {{ reason | json }},
{%- endfor %}
}
