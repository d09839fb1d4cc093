resources: [quota.yaml]
labels:
  - pairs: {owner: team}
