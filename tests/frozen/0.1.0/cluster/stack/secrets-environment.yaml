# Whoever reads this file controls the cluster.
parameters: {}
