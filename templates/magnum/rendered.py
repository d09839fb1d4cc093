"""What kubekiln rendered this driver with."""
# ruff: noqa: E501

DISTRO = {{ distro | json }}
# The pod network is among the driver's add-ons, whatever a cluster template calls it.
BRINGS_NETWORK = {% if brings_network %}True{% else %}False{% endif %}
# How far a node group's Kubernetes may be behind the masters'.
MINORS_BEHIND = {{ minors_behind }}
MOST_MASTERS = {{ most_masters }}

# What a cluster gets unless its labels say otherwise.
VERSION = {{ version | json }}
CLOUD_PROVIDER = {% if cloud_provider %}True{% else %}False{% endif %}
CINDER_CSI = {% if cinder_csi %}True{% else %}False{% endif %}
ETCD_VOLUME = {% if etcd_volume %}True{% else %}False{% endif %}

# The parameters that say where images come from.
IMAGE_SOURCES = [
{%- for name in image_sources %}
    {{ name | json }},
{%- endfor %}
]

# What each pool sets. The minions that are in no pool have the empty name.
POOLS: dict[str, dict[str, str]] = {
{%- for name, settings in pools %}
    {{ name | json }}: {
{%- for setting, value in settings %}
        {{ setting | json }}: {{ value | json }},
{%- endfor %}
    },
{%- endfor %}
}

# The rules for the labels and taints that a kubelet registers with.
LABEL_KEY = {{ labels.key | json }}
LABEL_VALUE = {{ labels.value | json }}
TAINT = {{ labels.taint | json }}
RESERVED_DOMAINS = [
{%- for it in labels.reserved_domains %}
    {{ it | json }},
{%- endfor %}
]
ALLOWED_DOMAINS = [
{%- for it in labels.allowed_domains %}
    {{ it | json }},
{%- endfor %}
]
ALLOWED_KEYS = [
{%- for it in labels.allowed_keys %}
    {{ it | json }},
{%- endfor %}
]
KEYS_OF_THE_MASTERS = [
{%- for it in labels.of_the_masters %}
    {{ it | json }},
{%- endfor %}
]

# For each hidden parameter, the file that it holds in base64, and whether that is in gzip.
SECRET_FILES: dict[str, tuple[str, bool]] = {
{%- for name, it in keys %}
    {{ name | json }}: ({{ it.file | json }}, {% if it.is_compressed %}True{% else %}False{% endif %}),
{%- endfor %}
}
JOIN_MANIFEST = {{ token_manifest | json }}

# In JSON, the resources that Heat may not replace.
RESTRICTIONS = {{ restrictions | json }}

# For each kind of cluster and minor release, its variant.
MINORS: dict[str, dict[int, str]] = {
{%- for kind, minors in variants.minors %}
    {{ kind | json }}: {
{%- for it in minors %}
        {{ it[0] }}: {{ it[1] | json }},
{%- endfor %}
    },
{%- endfor %}
}

# For each variant, the files that take the place of those in `templates`.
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
MISSING_KINDS: dict[str, str] = {
{%- for name, reason in variants.missing %}
    {{ name | json }}: {{ reason | json }},
{%- endfor %}
}
