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
  # What earlier updates have left here: the last request, and the members after the last one that went through.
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
            asked: {get_attr: [last, value, metadata, deployments, 0, inputs, 0, value]}
            done: {get_attr: [last, value, metadata, deployments, 1, inputs, 0, value, request]}
            retired: {get_attr: [last, value, metadata, deployments, 1, inputs, 0, value, retired]}
            unknown:
              filter:
                - list_concat: [[""], {get_attr: [last, value, metadata, deployments, 1, inputs, 0, value, known]}]
                - str_split: [",", {get_param: minions_to_remove}]
          # An update that failed has left no list of the minions that it made. Their indexes are below `bound`.
          expression: >-
            let(it => $.data, had => str(coalesce($.data.asked?.get('count'), 0))) ->
            let(bound => switch($it.asked = $it.done => 0, true => int($had) + len(coalesce($it.retired, '')) + len($it.asked.named))) ->
            let(strangers => $it.unknown.where('-' in $ or int($) >= $bound).toList()) ->
            let(shrinks => $it.count != '' and int($it.count) < max(int($had), int(coalesce($it.done?.get('count'), 0)))) ->
            true.assert(
              not ($shrinks and $strangers),
              'No server was deleted: this group has no minion ' + $strangers.join(', ') + '. Correct the minions to remove.'
            ).assert(
              not ($it.count.startsWith('+') and int($it.count) < int($had) and not $had.startsWith('+') and $it.applied = ''),
              'No server was deleted: this group was scaled to ' + $had + ', and was rendered with ' + $it.count.trimLeft('+') +
              '. Render it with ' + $had + ', or give the count that you want as --parameter.'
            )

outputs:
  OS::stack_id:
    value: {get_param: OS::stack_id}
