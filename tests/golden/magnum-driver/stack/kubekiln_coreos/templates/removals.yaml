heat_template_version: queens

description: >
  Refuses an update in which a group would lose a minion that nobody meant. Heat skips an entry of minions_to_remove that
  it does not know, and deletes the minion with the highest index in its place.

parameters:
  minions_to_remove:
    type: string
    constraints:
      - allowed_pattern: '(?:(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0|[1-9][0-9]*)(?:,|\Z))*\Z'
        description: must list minions by index, such as 3 for PREFIX-minion-3 or PREFIX-POOL-3, or by server ID
  count: {type: string, default: ""}
  applied_files: {type: string, default: ""}

resources:
  # What the last update that went through has left here.
  last:
    type: OS::Heat::Value
    properties:
      value: {metadata: {resource_facade: metadata}}

  check:
    type: OS::Heat::Value
    properties:
      value:
        yaql:
          data:
            count: {get_param: count}
            applied: {get_param: applied_files}
            had: {get_attr: [last, value, metadata, deployments, 0, inputs, 0, value, count]}
            strangers:
              filter:
                - list_concat: [[""], {get_attr: [last, value, metadata, deployments, 0, inputs, 0, value, known]}]
                - str_split: [",", {get_param: minions_to_remove}]
          expression: >-
            let(it => $.data, had => str(coalesce($.data.had, 0))) ->
            let(shrinks => $it.count != '' and int($it.count) < int($had)) ->
            true.assert(
              not ($shrinks and $it.strangers),
              'No server was deleted: this group has no minion ' + $it.strangers.join(', ') + '. Correct the minions to remove.'
            ).assert(
              not ($shrinks and $it.count.startsWith('+') and not $had.startsWith('+') and $it.applied = ''),
              'No server was deleted: this group was scaled to ' + $had + ', and was rendered with ' + $it.count.trimLeft('+') +
              '. Render it with ' + $had + ', or give the count that you want as --parameter.'
            )

outputs:
  OS::stack_id:
    value: {get_param: OS::stack_id}
