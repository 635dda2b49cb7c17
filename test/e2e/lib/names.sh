# shellcheck shell=bash
# Networks that are made as the podman guide does, and the names of their containers.
PATH=$PATH:/src/.cache/e2e/curl/bin
# shellcheck disable=SC2034 # for the scenarios
search_domains="sed -n 's/^search //p' /etc/resolv.conf"

post() { curl -sS --fail-with-body -H 'Content-Type: application/json' "http://${config_api:?}:8082/$1" -d "$2"; }

# make_green_network: its virtual DNS has the domain green.example.
make_green_network() {
  post virtual-DNSs '{"virtual-DNS": {
    "parent_type": "domain", "fq_name": ["default-domain", "green-dns"],
    "virtual_DNS_data": {"domain_name": "green.example", "dynamic_records_from_client": true,
      "record_order": "random", "default_ttl_seconds": 30}}}'
  post network-ipams '{"network-ipam": {
    "parent_type": "project", "fq_name": ["default-domain", "demo", "green-ipam"],
    "network_ipam_mgmt": {"ipam_dns_method": "virtual-dns-server",
      "ipam_dns_server": {"virtual_dns_server_name": "default-domain:green-dns"}},
    "virtual_DNS_refs": [{"to": ["default-domain", "green-dns"], "attr": null}]}}'
  post virtual-networks '{"virtual-network": {
    "parent_type": "project", "fq_name": ["default-domain", "demo", "green"],
    "network_ipam_refs": [{"to": ["default-domain", "demo", "green-ipam"],
      "attr": {"ipam_subnets": [{"subnet": {"ip_prefix": "10.50.0.0", "ip_prefix_len": 24}}]}}]}}'
}

listed_names() { opencontrail ports --json | jq -r '[.ports[].pod] | join(" ")'; }
display_names() { jq -rs 'map(."display-name") | sort | join(" ")' /var/lib/contrail/ports/*-*; }
