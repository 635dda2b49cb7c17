package master

import (
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/plan"
)

// The static pod mounts this folder at the same path, so it is no setting.
const kubernetesDir = "/etc/kubernetes"

// Place is where one of the two files goes.
type Place struct {
	Folder *plan.Folder
	Name   string
}

// Places returns where the manager's settings and its pod go.
func Places(p *plan.Plan) (settings, pod Place) {
	settings = Place{p.Folder(kubernetesDir), "network.conf"}
	pod = Place{p.Folder(kubernetesDir + "/manifests"), "kube-network-manager.manifest"}
	pod.Folder.HideCopies = true // the kubelet runs every other file there
	return settings, pod
}

// Files are the manager's settings and its pod.
type Files struct{ networkConf, pod []byte }

// Plan writes the settings first, since the kubelet starts the pod at once.
func (f *Files) Plan(p *plan.Plan) {
	settings, pod := Places(p)
	settings.Folder.Replace(settings.Name, disk.New(f.networkConf, disk.TextMode))
	pod.Folder.Replace(pod.Name, disk.New(f.pod, disk.TextMode))
}

// PlanRemoval orders its steps so that the manager's pod is never there without its settings.
func PlanRemoval(p *plan.Plan) {
	settings, pod := Places(p)
	order := []Place{pod, settings}
	if pod.Folder.Kept(pod.Name) != "" {
		order = []Place{settings, pod}
	}
	for _, place := range order {
		place.Folder.Withdraw(place.Name)
	}
}
