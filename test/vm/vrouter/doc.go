// Package vrouter tests the plugin against a real vRouter agent and its kernel
// module. The tests run only in the guest that run.sh boots, one after another,
// on one node: each leaves it as it found it.
//
// make test-vrouter needs Debian 12 on amd64, and neither root nor KVM. It is not part of
// CI.
//
//	make test-vrouter AGENT=path/to/contrail-vrouter-agent MODULE=path/to/vrouter.ko
//
// It takes these variables:
//
//   - AGENT is an agent of release 2008 or later, for amd64. ldd has to find its
//     libraries, which are copied into the guest.
//   - MODULE is the module of the same release, built for the guest's kernel: Debian's
//     linux-image-cloud-amd64 as of the first run. If it is not, the error names the version.
//   - PEER, if given, is the official CNI plugin, to be timed beside ours.
//   - TESTFLAGS=-test.run=Burst runs some tests, and '-test.run=NONE -test.bench=.' only
//     the benchmark. Without it every test runs, and then the benchmark if they pass.
//
// # What is real
//
// The agent, the module and the plugin are real. They run only in the guest, which has no
// network card.
//
// The config API and kube-manager are those of package contrailsim. A stand-in control node
// sends their objects to the agent over XMPP. Like the real one, it sends a VM's config
// only while the VM is linked to the virtual-router or the agent has subscribed to it. It
// sends security groups, but no routes or policies, so traffic between nodes and floating
// IPs are not tested. Neither is DPDK.
//
// # What the tests show
//
// The default network has the forwarding mode l3, as kube-manager's has. The tests of traffic,
// sandbox restarts, reused addresses and security groups run in l3, l2_l3 and l2.
//
//   - The agent, apiserver and standalone sources: ADD, CHECK and DEL work, and so does
//     traffic.
//   - Dual-stack, IPv6 alone, a second interface: Ping and TCP reach a peer in each family.
//   - A layer 2 network: ADD succeeds with a warning, and peers are reached.
//   - 12 ADDs at once: The agent is sent no DELETE.
//   - A sandbox restart, with or without DEL; a wedged port: After ADD, one ping with no
//     retry is answered.
//   - A port with no routing instance: CHECK, ports and doctor fail with the agent's
//     reason.
//   - No control node: doctor fails and says so; a running pod still reaches its gateway.
//   - The agent killed and started again: Ports come back from their files.
//   - A port lost to a late DELETE or in a restart; a wedged port: The monitor brings it
//     back, and traffic and CHECK work again.
//   - A new pod with an earlier pod's address: A neighbour that knew the old MAC has its
//     first ping answered, in each family, and also after a burst.
//   - The default security group: It lets in only its members, except on a layer 2 network.
//   - Nested mode, with a namespace as the node: Pods on VLAN sub-interfaces reach each
//     other and an ordinary pod.
//   - tuning: An MTU and a sysctl take effect. Another MAC cuts the pod off.
//   - bandwidth: The limit holds in both directions.
//   - portmap: Its rules are installed, but a connection from the node to the host port
//     times out.
//
// # On a busy machine
//
// In a burst, a starved agent can take longer than gateway-wait to forward for a port. ADD
// then returns with its warning, and the burst test can fail on a lost first ping.
package vrouter
