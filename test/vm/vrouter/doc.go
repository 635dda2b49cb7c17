// Package vrouter tests the plugin against real vRouter agents and their kernel
// module, on two nodes. The tests run only in the guests that run.sh boots, one
// after another: each leaves the nodes as it found them.
//
// make test-vrouter needs Debian 12 on amd64, and neither root nor KVM. It is not part of
// CI.
//
//	make test-vrouter AGENT=path/to/contrail-vrouter-agent MODULE=path/to/vrouter.ko
//
// It takes these variables:
//
//   - AGENT is an agent of release 2008 or later, for amd64. ldd has to find its
//     libraries, which are copied into the guests.
//   - MODULE is the module of the same release, built for the guests' kernel: Debian's
//     linux-image-cloud-amd64 as of the first run. If it is not, the error names the version.
//     From Linux 5.17 the module gives vhost0 a wrong MAC, and no packet crosses the fabric:
//     its call of dev_addr_mod has to be given the address, and not the whole sockaddr.
//     Debian's later 6.1 kernels have no skb->vlan_present, which the module has to do without.
//   - PEER, if given, is the official CNI plugin, to be timed beside ours.
//   - TESTFLAGS=-test.run=Burst runs some tests, and '-test.run=NONE -test.bench=.' only
//     the benchmark. Without it every test runs, and then the benchmark if they pass.
//
// # What is real
//
// On both nodes the agent, the module and Linux are real. So are the plugin, the monitor
// and portmap, and the installer puts the plugins in place. There is no kubelet and no
// container runtime: the tests make the namespaces and call the plugin.
//
// The nodes are QEMU guests. Two cables join them, and nothing joins them to this machine's
// network. One cable is the fabric, with an MTU of 1500 and no router. The other carries
// XMPP and the tests' own calls from node1 to node2.
//
// The control node is a stand-in, package controlnode. It sends an agent the config that
// hangs off its virtual-router, and off the VMs to which it has subscribed. It reflects the
// agents' routes, also between routing instances that refer to each other. It has no BGP
// and reads no route targets.
//
// The config objects come from one of two places:
//
//   - For most tests they are those of package contrailsim, which also plays the config API
//     and kube-manager.
//   - For the Service, the NetworkPolicy and host ports they are those that a real config
//     API held in a cluster with kube-manager, svc-monitor and the schema transformer:
//     test/contrailsim/testdata/objects.jsonl. They put vhost0 on the network ip-fabric.
//     They are a recording, so no object is made or changed while those tests run.
//
// Not tested here are DPDK, a third node, a client outside the cluster, floating IPs other
// than a Service's, and portmap's iptables backend.
//
// # What the tests show on one node
//
// The default network has the forwarding mode l3, as kube-manager's has. The tests of traffic,
// sandbox restarts, reused addresses and security groups run in l3, l2_l3 and l2.
//
//   - The agent, apiserver and standalone sources: ADD, CHECK and DEL work, and so does
//     traffic.
//   - Dual-stack, IPv6 alone, a second interface: Ping and TCP reach a peer in each family.
//   - A layer 2 network: ADD does not wait for the gateway, and logs no warning.
//   - A dead gateway, in l3 and l2_l3: ADD waits for most of its deadline, fails with
//     code 11 and the agent's reason, and leaves nothing behind.
//   - 12 ADDs at once: The agent is sent no DELETE, and each pod's first ping is answered.
//   - A sandbox restart, with or without DEL; a wedged port: After ADD, one ping with no
//     retry is answered.
//   - A port with no routing instance: CHECK, ports and doctor fail with the agent's
//     reason.
//   - No control node: doctor and the monitor's /readyz fail and say so; a running pod still
//     reaches its gateway.
//   - Introspect behind TLS, with and without a client certificate: Those two faults are
//     seen with no setting, although the certificate names only the node. After the first
//     ADD, no call makes the agent log a failed handshake.
//   - A client certificate that is not in the usual place: Pods start, and doctor says what
//     it cannot see. With vrouter.cert-file and vrouter.key-file, an inactive port is seen.
//   - A wrong cluster-name: ADD's error has the right one.
//   - The agent killed and started again: Ports come back from their files.
//   - A port lost to a late DELETE or in a restart; a wedged port: The monitor brings it
//     back, and traffic and CHECK work again.
//   - A new pod with an earlier pod's address: A neighbour that knew the old MAC has its
//     first ping answered, in each family, and also after a burst.
//   - The default security group: It lets in only its members, except on a layer 2 network.
//   - A container on a network with a virtual DNS: It gets the domain from the agent. The agent
//     sends a record of its name, also after a restart and a rename. No DNS server takes it.
//   - Nested mode, with a namespace as the node: Pods on VLAN sub-interfaces reach each
//     other and an ordinary pod.
//   - tuning, in the node's own list: An MTU and a sysctl take effect. Another MAC cuts the
//     pod off.
//   - bandwidth: The limit holds in both directions.
//   - A standalone container's name: The agent registers it in the virtual DNS, also after its
//     restart, and tells the domain. No DNS server runs.
//
// # What the tests show between the nodes
//
// These use IPv4 and IPv6. All but the first SYN and the sender with no limit run in l3,
// l2_l3 and l2.
//
//   - A new pod's first ping is answered, and its first SYN is not sent again.
//   - A new pod's first datagram of 1500 bytes arrives. From a sender that ignores its
//     route's limit, it arrives on the same node and does not fit the fabric.
//   - Bulk TCP: 4 MiB come back unchanged.
//   - A sandbox restart, with or without DEL: The first ping is answered in both directions.
//   - An address that moves to the other node: A neighbour on each node that knew its
//     last holder has its first ping answered.
//
// The probes of kubectl opencontrail test run in l3, in both families: the gateway, a connection
// and a full-size datagram pass, and with an mtu of 1500 the datagram fails at each try.
//
// These use IPv4 in l3:
//
//   - A config of only cniVersion, name and type, in a cluster named prod whose introspect
//     has TLS and wants a client certificate: Each node finds the name, by the pod's UID and
//     without one, and the pods reach each other.
//   - The Service: A pod and a node reach a backend on the other node. Two backends share
//     the connections of a pod on either node, and after one's DEL the other gets them all.
//   - The NetworkPolicy: A new pod's first SYN gets through if the policy allows it, and
//     none does if it does not. While the guarded pod starts under a stream of datagrams,
//     it gets only the allowed pod's.
//   - The monitor's counters: Datagrams that the policy denies count as flow_action_drop, and
//     allowed ones do not. A pod's packets and bytes are those of its own eth0.
//   - A host port: It leads to its pod from both nodes, from a pod on each and from the pod
//     itself, until DEL. It also works where the site chains portmap, with one rule. The
//     nodes forward, and have no route but their default one through vhost0.
//   - A host port of the guarded pod: Nobody gets through, not even a pod that the policy
//     allows, since every connection comes from the node.
//
// These use a standalone container in its project's default security group:
//
//   - A published port, in l3 and l2_l3: The first SYN and the first datagram from either node
//     arrive. The container's other ports stay shut, also to a machine that routes its link-local
//     address through the node. On a layer 2 network ADD is refused.
//   - The agent's restart swaps two containers' link-local addresses. Their published ports then
//     refuse clients, and lead to the right containers again after opencontrail repair.
//   - Although portmap sets route_localnet, a datagram from the fabric for 127.0.0.1 does not
//     arrive, whether the agent runs or not.
//
// # What the tests show of trace and flows
//
// Where it can, a case also makes the connection, which has to agree with the trace.
//
//   - trace names each cause: a clear path, an inactive port, no control node, no route, a
//     Service with no backends, a NetworkPolicy, the receiver's security group, a port that
//     a Service lacks, and a fabric that loses the tunnel's packets.
//   - It follows the probe to the other node in IPv4 and IPv6, in l3 and l2_l3, and to either
//     of a Service's two backends. It follows one out through fabric SNAT.
//   - A UDP probe reaches no pod. The agent outlives one that is never answered.
//   - flows has pods' names, the policy or group that drops, and every flow of several pages.
//
// The gateway's answer, for which ADD waits, does not prove that the other node has the
// pod's route yet. The stand-in passes a route on at once, and a real control node may be slower.
// Even so, the benchmark loses a first ping now and then, and a test of a first packet can too.
//
// # The benchmark
//
// It times a new pod of node1 from the start of ADD until a pod on node2 answers its ping,
// alone and in bursts of 12, and counts the requests that the agent gets.
package vrouter
