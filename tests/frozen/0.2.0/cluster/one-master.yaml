nodes:
  master-0: {role: master, ip: 10.77.0.10}
