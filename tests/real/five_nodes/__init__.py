"""Unedited Ignition output boots three masters behind a load balancer, and minions of two pools.

The nodes run containerd 2. The files share one cluster, and those that change its set of machines
come last.
"""
