# shellcheck shell=bash
# Nomad runs a job on a Contrail network, through CNI.
. test/e2e/lib/common.sh
. test/e2e/lib/contrail.sh
. test/e2e/lib/names.sh
PATH=/src/.cache/e2e/nomad/bin:$PATH
export CHECKPOINT_DISABLE=1 NOMAD_ADDR=http://127.0.0.1:4646
fixed_ip=10.20.0.77

api() { nomad operator api "$1" < /dev/null; }
is_ready() { api /v1/nodes | satisfies '.[0] | .Status == "ready" and .Drivers.raw_exec.Healthy'; }
alloc_of() { api /v1/job/demo/allocations | jq -er --arg group "$1" '.[] | select(.TaskGroup == $group and .ClientStatus == "running") | .ID'; }
inside() { nomad alloc exec -i=false -t=false "$(alloc_of "$1")" "${@:2}"; }

step "install, as the guide does"
start_contrail
install_deb
opencontrail-installer install --name blue --conf-dir /opt/cni/config --conf-name blue.conflist --cni-version 1.0.0 \
  --apiserver "$config_api" --network "$network"

step "start $(nomad version | sed -n 1p)"
echo 'nobody:x:65534:65534::/:/bin/false' >> /etc/passwd # it owns an allocation's folder
# Left to itself, the agent asks the clouds' metadata addresses, Consul, Vault and its makers.
cat > /etc/nomad.hcl <<'END'
disable_update_check = true
log_level = "INFO"
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
client {
  cpu_total_compute = 2000
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec"
  }
}
END
start nomad nomad agent -dev -config /etc/nomad.hcl
await is_ready

step "run a job of two groups, one with a fixed address"
nomad job run -detach - <<END
job "demo" {
  group "web" {
    network {
      mode = "cni/blue"
      port "http" {
        static = 8080
        to     = 80
      }
      cni {
        args = { IP = "$fixed_ip" }
      }
    }
    service {
      provider     = "nomad"
      name         = "web"
      port         = 80
      address_mode = "alloc"
    }
    task "web" {
      driver = "raw_exec"
      config {
        command = "/bin/busybox"
        args    = ["httpd", "-f", "-h", "local"]
      }
      template {
        data        = "hello"
        destination = "local/index.html"
      }
    }
  }
  group "client" {
    network {
      mode = "cni/blue"
    }
    task "client" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["86400"]
      }
    }
  }
}
END
await alloc_of web
await alloc_of client
ports_are 2

step "one reaches the other, at the address that Nomad advertises"
advertised() { api /v1/service/web | jq -er '.[].Address'; }
await prints $fixed_ip advertised
await prints hello inside client busybox wget -qO- "http://$fixed_ip/"

step "the node reaches it at its mapped port"
prints hello timeout 10 busybox wget -qO- http://127.0.0.1:8080/
opencontrail doctor | grep -F /opt/cni/config/blue.conflist

step "each is named after its group and its job"
prints "client.demo web.demo" listed_names
prints "client.demo web.demo" display_names

step "stopping the job empties Contrail"
nomad job stop -detach demo
await node_is_clean
objects_are 0
prints "" sed -n /CNI-DN-/p <(iptables-save)
