package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// These types hold the fields that the manifests make promises about. A
// pointer marks one whose absence does not mean false.

type metadata struct {
	Name, Namespace string
	Labels          map[string]string
}

type daemonSet struct {
	Metadata metadata
	Spec     struct{ Template struct{ Spec podSpec } }
}

type rule struct{ Key, Operator, Effect string }

type podSpec struct {
	HostNetwork, HostPID                             bool
	PriorityClassName                                string
	AutomountServiceAccountToken, EnableServiceLinks *bool
	Tolerations                                      []rule
	Containers                                       []container
	Volumes                                          []struct {
		Name     string
		HostPath struct{ Path string }
	}
	Affinity struct {
		NodeAffinity struct {
			RequiredDuringSchedulingIgnoredDuringExecution struct {
				NodeSelectorTerms []struct{ MatchExpressions []rule }
			}
		}
	}
}

type container struct {
	Name, Image, ImagePullPolicy string
	Command, Args                []string
	Env                          []struct{ Name, Value string }
	EnvFrom                      []struct{ ConfigMapRef metadata }
	ReadinessProbe               struct{ Exec struct{ Command []string } }
	SecurityContext              struct {
		Privileged, ReadOnlyRootFilesystem bool
		AllowPrivilegeEscalation           *bool
		Capabilities                       struct{ Add, Drop []string }
	}
	VolumeMounts []struct {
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

// nodes lists the alternatives, each of which is a set of rules that must all hold.
func (p podSpec) nodes() [][]rule {
	var terms [][]rule
	for _, term := range p.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		terms = append(terms, term.MatchExpressions)
	}
	return terms
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func podOf(t *testing.T, path string) podSpec {
	t.Helper()
	return decode[daemonSet](t, source(t, "deploy/"+path)).Spec.Template.Spec
}

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	masterLabel       = "node-role.kubernetes.io/master"
)

func TestDaemonSetPromises(t *testing.T) {
	pod, no := podOf(t, "base/daemonset.yaml"), new(bool)
	same(t, true, pod.HostNetwork)
	same(t, false, pod.HostPID)
	same(t, []rule{{Operator: "Exists"}}, pod.Tolerations)
	same(t, "system-node-critical", pod.PriorityClassName)
	same(t, no, pod.AutomountServiceAccountToken)
	same(t, no, pod.EnableServiceLinks)
	same(t, []string{
		"/opt/cni/bin at /host/opt/cni/bin",
		"/etc/cni/net.d at /host/etc/cni/net.d",
		"/var/lib/contrail at /host/var/lib/contrail, read-only",
	}, pod.mounts())

	same(t, 1, len(pod.Containers))
	installer := pod.Containers[0]
	same(t, "opencontrail-cni:latest", installer.Image)
	same(t, "IfNotPresent", installer.ImagePullPolicy)
	same(t, []struct{ Name, Value string }{{"OPENCONTRAIL_ROOT", "/host"}}, installer.Env)
	same(t, "opencontrail-cni", installer.EnvFrom[0].ConfigMapRef.Name)
	security := installer.SecurityContext
	same(t, false, security.Privileged)
	same(t, true, security.ReadOnlyRootFilesystem)
	same(t, no, security.AllowPrivilegeEscalation)
	same(t, []string{"ALL"}, security.Capabilities.Drop)
	same(t, []string{"DAC_OVERRIDE"}, security.Capabilities.Add)
}

func TestManifestCommandsTurnTheirProbesReady(t *testing.T) {
	n := newNode(t)
	for _, path := range []string{"base/daemonset.yaml", "uninstall-patch.yaml"} {
		installer := podOf(t, path).Containers[0]
		same(t, "installer", installer.Name)
		probe := installer.ReadinessProbe.Exec.Command
		same(t, "/"+program, probe[0])
		n.refuses("still to do", probe[1:]...)

		running := n.start(installer.Args...)
		n.awaitOutput(running, "watching")
		n.run(probe[1:]...)
		n.must(running.Process.Signal(os.Interrupt))
		n.must(running.Wait())
	}
	n.hasOnly(loopbackPath)
}

func TestWorkersOnlyAvoidsBothMasterLabels(t *testing.T) {
	same(t, [][]rule{{{Key: controlPlaneLabel, Operator: "DoesNotExist"}, {Key: masterLabel, Operator: "DoesNotExist"}}},
		podOf(t, "overlays/workers-only/affinity.yaml").nodes())
}

func TestKubeManager(t *testing.T) {
	manager := decode[daemonSet](t, newNode(t).run(append([]string{"render", "kube-manager"}, imageArgs...)...))
	same(t, "kube-system/kube-manager", manager.Metadata.Namespace+"/"+manager.Metadata.Name)
	same(t, "true", manager.Metadata.Labels["kubernetes.io/cluster-service"])
	same(t, "Reconcile", manager.Metadata.Labels["addonmanager.kubernetes.io/mode"])

	pod := manager.Spec.Template.Spec
	newer, older := rule{Key: controlPlaneLabel, Operator: "Exists"}, rule{Key: masterLabel, Operator: "Exists"}
	same(t, true, pod.HostNetwork)
	same(t, "registry.example:5000/contrail/manager:3.2", pod.Containers[0].Image)
	same(t, [][]rule{{newer}, {older}}, pod.nodes())
	same(t, []rule{newer, older, {Key: "node.kubernetes.io/not-ready", Operator: "Exists"}}, pod.Tolerations)
	same(t, []string{"/etc/kubernetes at /etc/kubernetes", "/etc/contrail at /etc/contrail", "/var/log/contrail at /var/log/contrail"}, pod.mounts())
}

func TestKustomizationsUseTheirFiles(t *testing.T) {
	for dir, want := range map[string]string{
		"base":                  "daemonset.yaml",
		"overlays/workers-only": "../../base affinity.yaml",
		"overlays/kube-manager": "../workers-only daemonset.yaml",
	} {
		kustomization := decode[struct {
			Resources []string
			Patches   []struct{ Path string }
		}](t, source(t, filepath.Join("deploy", dir, "kustomization.yaml")))
		used := kustomization.Resources
		for _, patch := range kustomization.Patches {
			used = append(used, patch.Path)
		}
		same(t, want, strings.Join(used, " "))
	}
}
