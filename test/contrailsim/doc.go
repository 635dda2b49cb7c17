// Package contrailsim stands in for Contrail 3.2, 4.1, 5.1 and 2008 on one node: the
// vRouter agent and its datapath, the config API, and the manager that gives pods
// their objects.
//
// It is a test double. Its newest release is held to recordings of real servers,
// and the older ones follow Contrail's source. It shares no wire types with this
// project's clients, so that one misreading cannot agree with itself.
//
// Unless Options.NoDatapath is set, it makes links and changes sysctls. Run it
// only in a network namespace of its own; package testbed provides one.
//
// # The agent
//
//   - It has each release's routes and shapes of reply, /vm included. It gives two kinds of 404,
//     and sometimes a 200 for a request that did nothing.
//   - A second POST for a port keeps the link's name from the first.
//   - A port becomes active some time after GET /port says 200, and only if its link has carrier.
//   - A DELETE is queued. The port's entry lingers after GET says 404, and a POST in that time
//     wedges the port.
//   - Only a port of type 0 subscribes to config. With Options.DPDK, such a port is never attached.
//   - A port outlives its config. A restart replays the port files whose link exists.
//   - Introspect has the true state of each port, and a route for each active one. It lists a
//     network, with its forwarding mode and its virtual DNS, only while the agent knows a VM on it.
//     Only a probe and Agent.AddFlows fill its table of flows. It may be behind TLS, and ask for a
//     client certificate.
//
// # The managers
//
//   - Each release's manager gives its own names and annotations. That of 3.x also makes its
//     helper objects in the network addr-alloc.
//   - A pod's config can be late, and its interfaces can arrive one by one. A pod can be made again
//     under its old name, be a static pod, or lack the link to its vRouter.
//   - Each VMI gets one instance-ip, unless its network sets DualStackPods.
//   - Network attachments follow kube-manager's rule. StepPod follows its order of writes, in which
//     a VMI briefly has no index.
//   - From release 4.1, the pod network is l3, and each namespace has security groups that let
//     everything through.
//
// # The config API
//
//   - It serves lookups, reads, lists, creates, deletes and ref-update, on the same objects that
//     the agent sees. A client can also make a network, an IPAM and a virtual DNS.
//   - It knows flat-subnet IPAMs, allocation modes, host routes, DHCP options, taken addresses,
//     full pools and a quota of interfaces. A freed address is reused at once.
//   - A bad ref gives 400, 404 or 500. A 409 names one type of referrer at a time.
//   - Each project but default-project has a security group "default", and each group has the ACLs
//     that the schema transformer derives. AddForeignVM makes an OpenStack VM beside the pods.
//   - It can be behind TLS, and demand a token of Keystone v3, or of v2 on request. In cloud-admin
//     mode, the body of its 403 is cut off.
//   - It applies RBAC's rules, owners and shared objects, and serves GET /obj-perms. It leaves out
//     the refs and list items that a user may not read. Members do not see kube-manager's VMIs.
//     Admins and the global read-only role do.
//
// # The datapath
//
// Each virtual network is one Linux bridge. A link is on it only while its port is plugged and has
// config, and hears answers only at the interface's MAC. The node has a link vhost0, with the MTU of
// a usual fabric. That carries nothing, unless Options.LinkLocal lets the node reach each port at
// its link-local address.
//
// # Forwarding modes
//
// Network.Forwarding sets a network's mode, and Options.PodForwarding that of the pods'
// default network. In every mode, a frame that is sent before its port forwards is lost.
//
//   - L3: vRouter answers ARP and neighbour solicitations with its own MAC, and routes. A
//     frame for a pod's MAC is lost. A gratuitous ARP or an unsolicited advertisement is
//     flooded, so a neighbour that knew the address loses it until it probes again.
//   - L2L3, or no mode: Pods are bridged, and the gateway answers. A neighbour keeps the
//     old MAC of a reused address unless the new pod announces itself.
//   - L2: Pods are bridged, and the gateway never answers.
//
// Sim.Announcements lists what a pod has announced, and whether its port forwarded it.
//
// Each network's gateway sits alone in a namespace, with one link to that network's bridge.
// So it routes within the network, has nowhere else to forward to, and keeps pods' packets
// away from the host's stack. In nested mode, a sub-interface's VLAN on the trunk link
// joins the bridge; that needs a kernel with 802.1Q.
//
// # Recordings
//
// testdata/agent.jsonl and testdata/*.xml are replies of OpenSDN master's vRouter
// agent (tf-controller fbb63bc), running with its kernel module (tf-vrouter e6e94a6).
// Tests compare the simulated agent's with them. The control node was a stand-in, except
// for vm-by-name.xml, drops.xml and the pages that are named after a forwarding mode.
//
// Those pages, objects.jsonl, config-security-groups.jsonl and config-name-clash.jsonl come
// from a two-node cluster of the same version, with a real control node, schema transformer
// and Kubernetes API server. A test holds the newest manager's objects to objects.jsonl,
// property by property, and names each property that it leaves out. /obj-perms, DPDK,
// allocation modes and the flooding of neighbour advertisements follow the source, and were not recorded.
//
// Each file in testdata/traces is the pages that one opencontrail trace read from the real agent,
// in test/vm/vrouter. Package trace replays them, and the simulator's pages of routes and
// flows have no element that they lack.
//
// Tests replay the other config-*.jsonl files and keystone.jsonl against the
// simulator, and compare the status, the type, the text of each bare error, and the fields
// that a plugin reads. The exchanges were recorded from the config API and kube-manager of
// OpenSDN master (tf-controller fbb63bc), with Keystone 22 and ZooKeeper. Cassandra,
// RabbitMQ, the Kubernetes API and the agent were faked, and no schema transformer ran. The
// config API of every simulated release answers as that one did, unless an older release's
// source differs.
//
// # What it leaves out
//
//   - The gateway answers pings on its own and the DNS address, but serves no DNS, DHCP or
//     router advertisements.
//   - The drop counters move only by Agent.CountDrops.
//   - Security groups, floating IPs, virtual gateways and remote ports have no effect on
//     traffic. Source addresses are not checked.
//   - Where pods are bridged, ARP and neighbour discovery are flooded, although vRouter
//     answers most requests itself. On an l3 network, no other broadcast or multicast
//     reaches a pod.
//   - The default pod network is default-domain:default-project:pod-network in every
//     release, which is no real manager's name for it.
//   - There is one node, and no datapath of DPDK's. A network holds at most 1,022 ports, the
//     limit of a Linux bridge.
//   - The config API has no PUT but that of a floating IP's fixed address, which like a list's
//     filters follows the source. Clients cannot create projects or floating IPs.
//     A user is an admin, a member, or a member with the global read-only role.
//   - The agent's delays are fixed settings, in Timing, and do not grow with load.
//
// # The command
//
// From the checkout, in a shell that has its own network namespace:
//
//	go build -o bin/ ./test/contrailsim/cmd/contrailsim
//	unshare --user --map-root-user --net bash
//
//	ip link set lo up
//	dir=$(mktemp -d)
//	export CONTRAILSIM_CONTROL=$dir/control
//	bin/contrailsim serve --release 5.1 --ports-dir "$dir/ports" --network blue=10.20.0.0/24,fd20::/64 &
//	until [ -S "$CONTRAILSIM_CONTROL" ]; do sleep 0.1; done
//	bin/contrailsim add-pod demo/web
//	bin/contrailsim objects --creator manager
//	kill $!
//
// It has these commands:
//
//   - serve: Runs until a signal. The control socket appears once it is ready. --help lists
//     the flags for addresses, networks, pods, delays, TLS and Keystone.
//   - ports, objects, pods: Print one line for each item, and nothing if there is none.
//     They take --json.
//   - add-pod NAMESPACE/NAME[=NETWORK,...], remove-pod: Act as the manager.
//   - add-floating-ip NAME ADDRESS, ref link, ref unlink: Act as an admin.
//   - agent stop, start, restart: A stopped agent's ports go on carrying traffic until it
//     starts again.
//
// With --kube-url, --kube-ca-file and --kube-token-file, serve learns of pods by watching a
// Kubernetes API server, so their config races the kubelet. Each scheduled pod that is not
// on the host network gets one interface on the first network, and those that its
// k8s.v1.cni.cncf.io/networks annotation lists in the short form, after --kube-delay.
//
// # In tests
//
// test/testbed runs the test binary again for one test, in the namespaces that test/confine
// makes. There it has a running simulator with its config API on 192.0.2.10, and the plugin
// as the real installer places it. Binaries are built into .cache/testbed.
//
//	testbed.Run(t, testbed.Options{Release: contrailsim.R51}, func(node *testbed.Node) {
//		web, db := node.MustPod(t, "web"), node.MustPod(t, "db")
//		node.MustAdd(t, web)
//		node.MustAdd(t, db)
//		web.AssertReaches(t, db.IPs()...)
//
//		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
//			return contrailsim.Fault{Hang: r.Is("DELETE", "/port/")}
//		})
//		testbed.Must(t, node.Del(web))
//	})
//
// A hook can delay a request, hang, drop the connection or answer in the server's place. A
// delayed request takes effect even if its client has gone. Programs such as the demo use
// testbed.Main in place of Run.
package contrailsim
