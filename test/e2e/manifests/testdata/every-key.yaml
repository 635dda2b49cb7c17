# Every config key, none at its default.
config:
  vrouter: {ip: 192.0.2.1, port: 9191, introspect: "192.0.2.1:8185", cert-file: /srv/certs/node.crt, key-file: /srv/keys/node.key}
  apiserver:
    address: [192.0.2.10, "[2001:db8::10]:9100"]
    port: 8182
    default-domain: east
    tls: true
    ca-file: /etc/contrail/ca.pem
    credentials-file: /etc/contrail/cni.json
  dir: /srv/ports
  state-dir: /srv/state
  timeout: 45s
  gateway-wait: off
  cluster-name: "007"
  docker-socket: /run/$docker.sock
  mtu: 9000
  lookup: apiserver
  network: east:demo:blue
  project: east:demo
  security-groups: [web, "east:infra:ssh"]
  interfaces: one
  vif-type: veth
  parent-interface: bond0
  log: {dir: /srv/log, level: warn}
