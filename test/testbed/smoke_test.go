package testbed_test

import (
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestTwoPodsOnEachRelease(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		web, db := node.MustPod(t, "web"), node.MustPod(t, "db")
		added := node.MustAdd(t, web)
		node.MustAdd(t, db)

		web.AssertReaches(t, db.IPs()...)
		db.AssertReaches(t, db.Gateways()...)
		testbed.Must(t, node.Check(web, added))

		testbed.Must(t, node.Del(db))
		web.AssertCannotReach(t, db.IPs()...)
		testbed.Must(t, node.Del(web))
		node.AssertClean(t)
	})
}
