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
                # Files that are compressed together. `kubekiln show` reads them.
{{ [tail] | yaml_lines(indent=16) }}
{%- endif %}
          params:
{{ replacements | yaml_lines(indent=12) }}
