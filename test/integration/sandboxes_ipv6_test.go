package integration

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func disableIPv6(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	testbed.Must(t, s.Do(func() error { return os.WriteFile("/proc/sys/net/ipv6/conf/all/disable_ipv6", []byte("1"), 0) }))
}

// addWithoutSysctls runs ADD where /proc/sys is read-only, as it is in a container.
func addWithoutSysctls(node *testbed.Node, s *testbed.Sandbox) (result *types100.Result, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good, so that the thread's mounts end with the goroutine
		if err = unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return
		}
		const sysctls = "/proc/sys/net"
		err = errors.Join(unix.Mount(sysctls, sysctls, "", unix.MS_BIND, ""),
			unix.MountSetattr(unix.AT_FDCWD, sysctls, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		if err == nil {
			result, err = node.Add(s)
		}
	}()
	<-done
	return result, err
}

// The first thread cannot end, so no goroutine may change its mounts.
func init() { runtime.LockOSThread() }

func TestIPv6IsEnabledForALinkThatHasAnAddress(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, eachFamily, func(t *testing.T, node *testbed.Node) {
		for name, network := range map[string]string{"both": dualStack, "six": six} {
			web, db := node.MustPod(t, "web-"+name, network), node.MustPod(t, "db-"+name, network)
			disableIPv6(t, web)
			node.MustAdd(t, db)
			added := node.MustAdd(t, web)
			testbed.AssertSame(t, "the addresses", web.IPs(), testbed.AddressesIn(added))
			web.AssertReaches(t, db.IPs()...)
			testbed.Must(t, node.Check(web, added))
		}
	}, oldestAndNewest...)
}

func TestSettingsThatCannotBeMadeFailOnlyAPodThatNeedsThem(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, eachFamily, func(t *testing.T, node *testbed.Node) {
		db, web := node.MustPod(t, "db", dualStack), node.MustPod(t, "web", dualStack)
		node.MustAdd(t, db)
		_, err := addWithoutSysctls(node, web)
		testbed.Must(t, err)
		web.AssertReaches(t, db.IPs()...)
		testbed.AssertSays(t, node.Log(), "going on without a setting", "accept_ra")

		old := node.MustPod(t, "old", dualStack)
		disableIPv6(t, old)
		added, err := addWithoutSysctls(node, old)
		testbed.Must(t, err)
		testbed.AssertSame(t, "the addresses", old.IPs()[:1], testbed.AddressesIn(added))
		old.AssertReaches(t, db.IPs()[0])
		testbed.AssertSays(t, node.Log(), "the pod gets IPv4 only")
		testbed.Must(t, node.Check(old, added))
		output(t, node.Plugin(), "repair", "--dry-run")

		needy := node.MustPod(t, "needy", six)
		disableIPv6(t, needy)
		_, err = addWithoutSysctls(node, needy)
		testbed.AssertCNIError(t, err, testbed.CodeIOFailure, "IPv6 is disabled in the pod's namespace", "read-only")

		asking := node.MustPod(t, "asking", dualStack)
		disableIPv6(t, asking)
		node.Configure(t, node.Config.Set("runtimeConfig.ips", asking.IPs()[1:]))
		_, err = addWithoutSysctls(node, asking)
		testbed.AssertCNIError(t, err, testbed.CodeIOFailure, asking.IPs()[1].String(), "IPv6 is disabled in the pod's namespace")

		testbed.Must(t, errors.Join(node.Del(db), node.Del(web), node.Del(old)))
		node.AssertClean(t)
	}, oldestAndNewest...)
}

func TestReplugKeepsAnAddressThatThePodLacksOutOfTheResult(t *testing.T) {
	onNodeWith(t, eachFamily, func(node *testbed.Node) {
		web := node.MustPod(t, "web", dualStack)
		disableIPv6(t, web)
		// The file goes while ADD waits for the gateway, as it does with a late DELETE.
		node.Sim.Agent.SetTiming(contrailsim.Timing{Activate: 500 * time.Millisecond})
		go func() {
			for !strings.Contains(node.Log(), "msg=configured") {
				time.Sleep(time.Millisecond)
			}
			_ = os.Remove(portFile(web)) // the log shows whether this worked
		}()
		added, err := addWithoutSysctls(node, web)
		testbed.Must(t, err)
		testbed.AssertSays(t, node.Log(), "the port file was lost during the plug")
		testbed.AssertSame(t, "the result's addresses", web.IPs()[:1], testbed.AddressesIn(added))
		testbed.Must(t, node.Check(web, added))
	})
}
