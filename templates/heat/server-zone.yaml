{% if role == "master" -%}
{yaql: {expression: "let(zones => $.data[0].split(',')) -> $zones[$.data[1] mod $zones.len()]", data: [{get_param: availability_zone}, {get_param: index}]}}
{% else -%}
{get_param: availability_zone}
{% endif -%}
