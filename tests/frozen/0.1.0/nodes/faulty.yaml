#cloud-config
write_files:
- {path: /usr/motd, permissions: 420, content: hello}
