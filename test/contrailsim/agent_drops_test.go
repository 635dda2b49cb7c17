package contrailsim_test

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestDropsPageIsAsRecorded(t *testing.T) {
	recorded, err := os.ReadFile("testdata/drops.xml")
	testbed.Must(t, err)
	c := start(t, contrailsim.Options{})
	for _, counter := range regexp.MustCompile(`<ds_(\w+) [^>]*>(\d+)<`).FindAllStringSubmatch(string(recorded), -1) {
		packets, err := strconv.ParseUint(counter[2], 10, 64)
		testbed.Must(t, err)
		c.Agent.CountDrops(counter[1], packets)
	}
	page, _ := c.do(c.Agent.Introspect, "GET /Snh_KDropStatsReq", "")
	want := regexp.MustCompile(` identifier="\d+"`).ReplaceAllString(string(recorded), "")
	testbed.AssertSame(t, "the page", "200 OK "+want, page)
}
