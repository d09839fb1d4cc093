# Whoever reads this file controls the cluster.
parameters:
  trustee_password: example-password
  trust_id: example-trust
