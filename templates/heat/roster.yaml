  # Nothing is deployed. Masters can list these entries, and delete the Node of a minion whose entry is gone.
  roster_entry:
    type: OS::Heat::SoftwareDeployment
    properties:
      name: {get_param: name}
      server: kubekiln-roster
      signal_transport: NO_SIGNAL
{%- if "$ROSTER_LOGIN" in replacements %}

  # A login for that list. Heat gives it no rights in the project.
  roster_reader:
    type: OS::Heat::WaitConditionHandle
    properties: {signal_transport: HEAT_SIGNAL}
{%- endif %}
