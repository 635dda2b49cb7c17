package adopt

import (
	"regexp"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/master"
	"github.com/opencontrail/cni/installer/internal/plan"
)

// Both releases laid a master's two files out like this, whatever the settings.
// The Salt formula's network.conf has its keys in another order.
var (
	networkConfLayout = regexp.MustCompile(`^\[DEFAULT\]\nservice-cluster-ip-range = \S+\n\n\[opencontrail\]\napi-server = \S+\napi-port = \d+\n` +
		`(default-domain = \S+\n)?(default(-project)? = \S+\n)?public-network = \S+\npublic-ip-range = \S+\nprivate-ip-range = \S+\n` +
		`cluster-service = \S+\nnetwork-label = \S+\nservice-label = \S+\n$`)
	staticPodLayout = regexp.MustCompile(`^apiVersion: v1\nkind: Pod\nmetadata:\n  name: kube-network-manager\n  namespace: default\n` +
		`spec:\n  hostNetwork: true\n  containers:\n    - name: kube-network-manager\n      image: "\S+"\n      command: \[\S+, --logtostderr, --v=5\]\n` +
		`      volumeMounts:\n        - name: etc-kubernetes\n          mountPath: /etc/kubernetes\n` +
		`  volumes:\n    - name: etc-kubernetes\n      hostPath:\n        path: /etc/kubernetes\n$`)
)

func adoptMaster(p *plan.Plan) {
	settings, pod := master.Places(p)
	adoptByLayout(settings, networkConfLayout)
	adoptCopy(settings.Folder, settings.Name, settings.Name+plan.DisplacedExt)
	adoptByLayout(pod, staticPodLayout)
	adoptCopy(pod.Folder, pod.Name, "."+pod.Name+plan.DisplacedExt)
}

func adoptByLayout(place master.Place, layout *regexp.Regexp) {
	if file, _ := place.Folder.Peek(place.Name); file != nil && layout.Match(disk.PlainText(file.Data)) {
		place.Folder.Listed.Placed[place.Name] = []string{file.Checksum()}
	}
}
