package integration

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func allAtOnce(t *testing.T, node *testbed.Node, verb string, sandboxes []*testbed.Sandbox) {
	t.Helper()
	errs := make([]error, len(sandboxes))
	var wg sync.WaitGroup
	for i, s := range sandboxes {
		wg.Go(func() { errs[i] = run(node.Call(verb, s)) })
	}
	wg.Wait()
	testbed.Must(t, errors.Join(errs...))
}

// Two ADDs start first and outlast all the others, so nobody waited for them.
// It is not parallel, because it would starve the tests that wait for a deadline.
func TestBurstOf250WhileTwoPodsAreStuck(t *testing.T) {
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.Config = node.Config.With("timeout", "10m").With("gateway-wait", "1m") // the simulator shares the processors with the burst
		var pods []*testbed.Sandbox
		for i := range 250 {
			pods = append(pods, node.MustPod(t, fmt.Sprint("web-", i)))
		}
		absent, unanswered := planned(t, node, "absent"), node.MustPod(t, "unanswered")
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			return contrailsim.Fault{Hang: bytes.Contains(r.Body, []byte(unanswered.VMI()))}
		})
		stuck := []*testbed.Process{start(t, node.Call("ADD", absent)), start(t, node.Call("ADD", unanswered))}
		awaitLookups(t, node)
		testbed.Eventually(t, "the POST that hangs", func() bool { return node.Sim.Agent.Count("POST", "/port") > 0 })

		allAtOnce(t, node, "ADD", pods)
		assertConnected(t, node, pods...)
		allAtOnce(t, node, "DEL", pods)

		for _, p := range stuck {
			if !p.Kill() {
				t.Errorf("a stuck ADD ended before the burst did: %v", wait(p))
			}
		}
		testbed.Must(t, errors.Join(node.Del(absent), node.Del(unanswered)))
		// A DEL that was starved past its deadline may leave the agent's part pending, but no more.
		for _, left := range inventory(t, node) {
			if !strings.HasPrefix(left, "agent port") && !strings.Contains(left, pendingDir) {
				t.Errorf("left behind: %s", left)
			}
		}
		testbed.Must(t, gcWithoutList(node))
		node.AssertClean(t)
	})
}

// churn changes the host's links and addresses until the test ends. There are
// enough of both that a listing takes several messages, and so can be interrupted.
func churn(t *testing.T) {
	t.Helper()
	var links []netlink.Link
	for i := range 40 {
		links = append(links, newVeth(fmt.Sprint("busy", i), fmt.Sprint("busy-peer", i)))
		testbed.Must(t, netlink.LinkAdd(links[i]))
	}
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	repeat := func(change func(i int) error) {
		wg.Go(func() {
			for i := 0; t.Context().Err() == nil; i++ {
				if err := change(i); err != nil {
					t.Errorf("churn: %v", err)
					return
				}
			}
		})
	}
	repeat(func(int) error {
		veth := newVeth("brief", "brief-peer")
		return errors.Join(netlink.LinkAdd(veth), netlink.LinkDel(veth))
	})
	repeat(func(i int) error {
		change := netlink.AddrAdd
		if i/200%2 == 1 {
			change = netlink.AddrDel
		}
		return change(links[i%len(links)], &netlink.Addr{IPNet: netlink.NewIPNet(net.IPv4(198, 51, 100, byte(i%200)))})
	})
}

func TestLinkChurnFailsNoCall(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		churn(t)
		for range 8 {
			s := node.MustPod(t, "web")
			loopback := node.Call("ADD", s)
			loopback.Binary, loopback.IfName = filepath.Join(testbed.BinDir, "loopback"), "lo"
			testbed.Must(t, run(loopback))
			testbed.Must(t, node.Check(s, node.MustAdd(t, s)))
			assertConnected(t, node, s)
			testbed.Must(t, node.Del(s))
		}
	})
}

// watchVeths returns a function that lists each name and MAC under which the
// kernel has announced a veth in this thread's namespace, as udev would hear of it.
func watchVeths() (func() ([]string, error), error) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	return func() (heard []string, _ error) {
		defer unix.Close(socket)
		for buf := make([]byte, 1<<16); ; {
			n, err := unix.Read(socket, buf)
			if errors.Is(err, unix.EAGAIN) {
				return slices.Compact(heard), nil
			} else if err != nil {
				return nil, err
			}
			link, err := netlink.LinkDeserialize(nil, buf[unix.NLMSG_HDRLEN:n])
			if err != nil {
				return nil, err
			}
			if name := link.Attrs().Name; link.Type() == "veth" && !strings.HasPrefix(name, "sim") {
				heard = append(heard, name+" "+link.Attrs().HardwareAddr.String())
			}
		}
	}, unix.Bind(socket, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_LINK})
}

// udev replaces a MAC that the kernel chose, and can race a rename.
func TestLinksAreBornWithTheirNamesAndMACs(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		pod := node.MustPod(t, "web").Pod
		var hostMACs []string
		for range 2 {
			s := node.MustSandbox(t, pod)
			onHost, err := watchVeths()
			testbed.Must(t, err)
			var inPod func() ([]string, error)
			testbed.Must(t, s.Do(func() (err error) { inPod, err = watchVeths(); return err }))

			added := node.MustAdd(t, s)
			if len(added.Interfaces) != 2 {
				t.Fatalf("want both ends in the result, got %v", added.Interfaces)
			}
			for _, end := range added.Interfaces {
				list := inPod
				if end.Sandbox == "" {
					list = onHost
					hostMACs = append(hostMACs, end.Mac)
				}
				heard, err := list()
				testbed.Must(t, err)
				if !slices.Equal(heard, []string{end.Name + " " + end.Mac}) {
					t.Errorf("the result has %s %s, and the kernel announced %q", end.Name, end.Mac, heard)
				}
			}
			testbed.Must(t, node.Del(s))
		}
		if hostMACs[0] != hostMACs[1] {
			t.Errorf("the host's end has the MACs %q, so the kernel chose them", hostMACs)
		}
	})
}
