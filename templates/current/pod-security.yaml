apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults:
{%- for mode in ["enforce", "warn", "audit"] %}
  {{ mode }}: {{ item.levels[mode] }}
  {{ mode }}-version: {{ item.version }}
{%- endfor %}
exemptions:
{{ item.exemptions | yaml_lines(indent=2) }}
