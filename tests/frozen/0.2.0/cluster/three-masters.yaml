nodes:
  master-0: {role: master, ip: 10.77.0.10}
  master-1: {role: master, ip: 10.77.0.11}
  master-2: {role: master, ip: 10.77.0.12}
