//go:build nested

package nested

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

func TestCheckSeesBrokenLinks(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		sandbox := taggedPod(t, node, "web", 10)
		var pod, host netlink.Link
		for _, damage := range []struct {
			do     func() error
			ofHost bool
			state  string
		}{
			{func() error { return sandbox.Netlink.LinkSetDown(pod) }, false, "down"},
			{func() error { return sandbox.Netlink.LinkDel(pod) }, false, "gone"},
			{func() error { return netlink.LinkSetDown(host) }, true, "down"},
			{func() error { return netlink.LinkDel(host) }, true, "gone"},
			{func() error { return netlink.LinkSetDown(hostLink(t, parent)) }, true, "down"},
		} {
			added := node.MustAdd(t, sandbox)
			testbed.Must(t, node.Check(sandbox, added))
			pod, host = links(t, sandbox)
			testbed.Must(t, damage.do())

			link := "the pod's link eth0"
			if damage.ofHost {
				link = "host link " + host.Attrs().Name
			}
			testbed.AssertCNIError(t, node.Check(sandbox, added), testbed.CodeDrifted, fmt.Sprintf("%s is %s", link, damage.state))
			delAll(t, node, sandbox)
		}
	})
}

func TestDelWithoutNamespace(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		web := taggedPod(t, node, "web", 10)
		node.MustAdd(t, web)
		_, vlan := links(t, web)
		testbed.Must(t, web.Destroy())
		node.Sim.RemovePod(web.Pod.UID)
		hostLink(t, vlan.Attrs().Name) // unlike a veth, it outlives the namespace

		web.Netns = ""
		delAll(t, node, web)
	})
}

func TestSecondSandboxTakesOver(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		first := taggedPod(t, node, "web", 10)
		node.MustAdd(t, first)
		second := node.MustSandbox(t, first.Pod)
		added := node.MustAdd(t, second)
		first.AssertCannotReach(t, first.Gateways()...)

		for range 2 {
			testbed.Must(t, node.Del(first))
			second.AssertReaches(t, second.Gateways()...)
			testbed.Must(t, node.Check(second, added))
		}
		delAll(t, node, second)
	})
}

func TestTagOfMissedDelIsFreed(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		// None of these is in the way, though each has the parent or the tag.
		testbed.Must(t, netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "br0"}}))
		bystanders := []netlink.Link{
			addVLAN(t, "other-parent", "br0", 10, netlink.VLAN_PROTOCOL_8021Q),
			addVLAN(t, "other-protocol", parent, 10, netlink.VLAN_PROTOCOL_8021AD),
		}
		db := taggedPod(t, node, "db", 11)
		node.MustAdd(t, db)

		for _, dropNamespace := range []bool{true, false} {
			old := taggedPod(t, node, "old", 10)
			node.MustAdd(t, old)
			_, stale := links(t, old)
			if dropNamespace {
				testbed.Must(t, old.Destroy())
			}
			node.Sim.RemovePod(old.Pod.UID)

			web := taggedPod(t, node, "web", 10)
			added := node.MustAdd(t, web)
			assertGone(t, stale)
			testbed.Must(t, node.Del(old))
			web.AssertReaches(t, db.IPs()...)
			testbed.Must(t, node.Check(web, added))
			testbed.Must(t, node.Del(web))
			node.Sim.RemovePod(web.Pod.UID)
		}
		for _, link := range bystanders {
			testbed.Must(t, netlink.LinkDel(link))
		}
		delAll(t, node, db)
	})
}

func TestForeignLinkKeepsItsTag(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		foreign := addVLAN(t, "storage0", parent, 10, netlink.VLAN_PROTOCOL_8021Q)
		web := taggedPod(t, node, "web", 10)
		for _, alias := range []string{"", "the storage network"} {
			testbed.Must(t, netlink.LinkSetAlias(foreign, alias))
			_, err := node.Add(web)
			testbed.AssertCNIError(t, err, types.ErrInternal, "VLAN 10", "storage0", "not this plugin's")
		}
		testbed.Must(t, node.Del(web))
		testbed.Must(t, node.GC())

		testbed.Must(t, netlink.LinkDel(foreign)) // which fails if it is gone
		node.AssertClean(t)
		node.MustAdd(t, web)
		web.AssertReaches(t, web.Gateways()...)
	})
}

func TestGCWithoutListRemovesOnlyWhatIsStale(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		live, gone := taggedPod(t, node, "live", 10), taggedPod(t, node, "gone", 11)
		added := node.MustAdd(t, live)
		node.MustAdd(t, gone)
		_, vlan := links(t, gone)
		testbed.Must(t, gone.Destroy())

		_, err := node.Call("GC", nil).Run()
		testbed.Must(t, err)
		assertGone(t, vlan)
		if records, err := os.ReadDir(testbed.StateDir + "/attachments"); err != nil || len(records) != 1 {
			t.Errorf("the records are %v (error %v), want only that of %s", records, err, live)
		}
		live.AssertReaches(t, live.Gateways()...)
		testbed.Must(t, node.Check(live, added))
		delAll(t, node, live)
	})
}

// A debug container on the host's network does not have the pods' namespaces mounted.
func TestGCAmongOtherMountsSparesLivePods(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		live := taggedPod(t, node, "live", 10)
		added := node.MustAdd(t, live)
		gc := node.Call("GC", nil).Command()
		done := make(chan error)
		go func() {
			runtime.LockOSThread() // for good: this thread gets mounts of its own
			done <- errors.Join(unix.Unshare(unix.CLONE_NEWNS), unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""),
				unix.Unmount(live.Netns, unix.MNT_DETACH), gc.Run())
		}()
		testbed.Must(t, <-done)
		testbed.Must(t, node.Check(live, added))
	})
}

// Another mount namespace may be given the inode of the one that ADD ran in.
func TestGCWithoutTheNamespacesFolderSparesLivePods(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		live := taggedPod(t, node, "live", 10)
		added := node.MustAdd(t, live)
		folder := filepath.Dir(live.Netns)
		testbed.Must(t, os.Rename(folder, folder+"-hidden"))
		_, err := node.Call("GC", nil).Run()
		testbed.Must(t, errors.Join(err, os.Rename(folder+"-hidden", folder), node.Check(live, added)))
	})
}

func TestDelWithNeitherStateFolderNorNamespaceRemovesTheVLAN(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		web := taggedPod(t, node, "web", 10)
		node.MustAdd(t, web)
		testbed.Must(t, errors.Join(web.Destroy(), os.RemoveAll(testbed.StateDir)))
		next := taggedPod(t, node, "next", 11)
		node.MustAdd(t, next) // its gc pass is the last before the DEL
		delAll(t, node, web, next)
	})
}
