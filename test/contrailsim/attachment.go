package contrailsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
)

// DefineAttachment shows the manager a NetworkAttachmentDefinition, as JSON. As
// kube-manager does, it silently skips one whose top-level type is not
// contrail-k8s-cni, and a pod that asks for it gets no such interface. One that
// names no network leaves the pod unfinished and off its virtual-router.
func (s *Sim) DefineAttachment(defaultNamespace string, definition []byte) error {
	var parsed struct {
		Metadata struct {
			Namespace, Name string
			Annotations     map[string]string
		}
		Spec struct{ Config string }
	}
	if err := json.Unmarshal(definition, &parsed); err != nil {
		return fmt.Errorf("network attachment: %w", err)
	}
	var config struct{ Type string }
	if json.Unmarshal([]byte(parsed.Spec.Config), &config) != nil || config.Type != "contrail-k8s-cni" {
		return nil
	}
	meta := parsed.Metadata
	namespace := cmp.Or(meta.Namespace, defaultNamespace)
	network, err := s.attachmentNetwork(namespace, meta.Name, meta.Annotations)
	if err != nil {
		return fmt.Errorf("network attachment %s/%s: %w", namespace, meta.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.attachments[namespace+"/"+meta.Name] = network
	return nil
}

// attachmentNetwork returns the network that the annotations name or call for, or "".
func (s *Sim) attachmentNetwork(namespace, name string, annotations map[string]string) (string, error) {
	if text := annotations["opencontrail.org/network"]; text != "" {
		var network struct{ Domain, Project, Name string }
		err := json.Unmarshal([]byte(text), &network)
		return network.Domain + ":" + network.Project + ":" + network.Name, err
	}
	cidr := annotations["opencontrail.org/cidr"]
	if cidr == "" {
		return "", nil
	}
	network := fmt.Sprintf("%s:%s-%s:%[2]s-%[4]s-pod-network", defaultDomain, s.cluster, namespace, name)
	s.mu.Lock()
	exists := s.store.find(kindNetwork, qualify(network)...) != nil
	s.mu.Unlock()
	prefix, err := netip.ParsePrefix(cidr)
	if err == nil && !exists {
		mode := L3
		if s.Release.AtLeast(R2008) {
			mode = L2L3
		}
		_, err = s.AddNetwork(Network{Name: network, Subnets: []Subnet{{Prefix: prefix}}, Forwarding: mode, byKubeManager: true})
	}
	return network, err
}

// requestedInterfaces returns the interfaces that the pod's annotation asks for. The manager gives
// up at an attachment with no network. unserved counts that one, and all that follow it.
func (s *Sim) requestedInterfaces(pod Pod) (interfaces []Interface, unserved int) {
	for request := range strings.SplitSeq(pod.Networks, ",") {
		key, ifName, _ := strings.Cut(strings.TrimSpace(request), "@")
		if !strings.Contains(key, "/") {
			key = pod.Namespace + "/" + key
		}
		_, name, _ := strings.Cut(key, "/")
		switch network, taken := s.store.attachments[key]; {
		case !taken:
		case network == "" || unserved > 0:
			unserved++
		default:
			interfaces = append(interfaces, Interface{Network: network, Attachment: name, Name: ifName})
		}
	}
	return interfaces, unserved
}
