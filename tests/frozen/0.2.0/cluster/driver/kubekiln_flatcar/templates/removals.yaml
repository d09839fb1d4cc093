heat_template_version: queens

description: >
  Checks minions_to_remove, because a list parameter can have no pattern. Heat skips a minion that is spelt in any other
  way, and deletes the one with the highest index in its place.

parameters:
  minions_to_remove:
    type: string
    constraints:
      - allowed_pattern: '(?:(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0|[1-9][0-9]*)(?:,|\Z))*\Z'
        description: must list minions by index, such as 3 for PREFIX-minion-3 or PREFIX-POOL-3, or by server ID
