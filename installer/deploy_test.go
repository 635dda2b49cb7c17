package main

import (
	"os"
	"testing"

	"sigs.k8s.io/yaml"
)

// These types hold only what the installer's tests read. Kubernetes' own code
// loads the whole manifests, in test/e2e/manifests and test/e2e.

type metadata struct{ Name, Namespace string }

type daemonSet struct {
	Spec struct{ Template struct{ Spec podSpec } }
}

type podSpec struct {
	HostNetwork bool
	Containers  []container
	Volumes     []struct {
		Name     string
		HostPath struct{ Path string }
	}
}

type container struct {
	Image          string
	Command, Args  []string
	ReadinessProbe struct{ Exec struct{ Command []string } }
	VolumeMounts   []struct {
		Name, MountPath string
		ReadOnly        bool
	}
}

func (p podSpec) mounts() []string {
	var mounts []string
	for _, mount := range p.Containers[0].VolumeMounts {
		for _, volume := range p.Volumes {
			if volume.Name == mount.Name {
				mounts = append(mounts, volume.HostPath.Path+" at "+mount.MountPath+map[bool]string{true: ", read-only"}[mount.ReadOnly])
			}
		}
	}
	return mounts
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestManifestCommandsTurnTheirProbesReady(t *testing.T) {
	n := newNode(t)
	for _, path := range []string{"base/daemonset.yaml", "uninstall-patch.yaml"} {
		installer := decode[daemonSet](t, source(t, "deploy/"+path)).Spec.Template.Spec.Containers[0]
		probe := installer.ReadinessProbe.Exec.Command
		same(t, "/"+program, probe[0])
		n.refuses("still to do", probe[1:]...)

		running := n.start(installer.Args...)
		n.awaitOutput(running, "watching")
		n.run(probe[1:]...)
		n.must(running.Process.Signal(os.Interrupt))
		n.must(running.Wait())
	}
	n.hasOnly(loopbackPath, portmapPath)
}

func TestKubeManagerGetsTheGivenImage(t *testing.T) {
	manager := decode[daemonSet](t, newNode(t).run(append([]string{"render", "kube-manager"}, imageArgs...)...))
	same(t, "registry.example:5000/contrail/manager:3.2", manager.Spec.Template.Spec.Containers[0].Image)
}
