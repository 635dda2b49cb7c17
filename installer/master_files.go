package main

import (
	"path/filepath"
	"regexp"
)

// Every release has laid its two files out like this, whatever the settings.
// The Salt formula's network.conf has its keys in another order.
var (
	ourNetworkConf = regexp.MustCompile(`^\[DEFAULT\]\nservice-cluster-ip-range = \S+\n\n\[opencontrail\]\napi-server = \S+\napi-port = \d+\n` +
		`(default-domain = \S+\n)?(default(-project)? = \S+\n)?public-network = \S+\npublic-ip-range = \S+\nprivate-ip-range = \S+\n` +
		`cluster-service = \S+\nnetwork-label = \S+\nservice-label = \S+\n$`)
	ourStaticPod = regexp.MustCompile(`^apiVersion: v1\nkind: Pod\nmetadata:\n  name: kube-network-manager\n  namespace: default\n` +
		`spec:\n  hostNetwork: true\n  containers:\n    - name: kube-network-manager\n      image: "\S+"\n      command: \[\S+, --logtostderr, --v=5\]\n` +
		`      volumeMounts:\n        - name: etc-kubernetes\n          mountPath: /etc/kubernetes\n` +
		`  volumes:\n    - name: etc-kubernetes\n      hostPath:\n        path: /etc/kubernetes\n$`)
)

// masterFile is a place where the site may have a file of its own.
type masterFile struct {
	path   string
	stem   string // of its copies' names
	layout *regexp.Regexp
}

func (n *node) networkConf() masterFile {
	path := filepath.Join(n.masterDir, "network.conf")
	return masterFile{path, path, ourNetworkConf}
}

// The kubelet runs every file in this folder whose name does not start with a dot.
func (n *node) managerPod() masterFile {
	const name = "kube-network-manager.manifest"
	return masterFile{filepath.Join(n.manifestDir, name), filepath.Join(n.manifestDir, "."+name), ourStaticPod}
}

func (m masterFile) kept() string { return m.stem + displacedExt }

func (m masterFile) isSites(have *file) bool {
	return have != nil && (have.link != "" || len(have.data) > 0 && !m.layout.Match(plainText(have.data)))
}

type masterFiles struct{ networkConf, pod []byte }

// plan writes the settings first, since the kubelet starts the pod at once.
func (m *masterFiles) plan(p *plan, n *node) error {
	if err := n.networkConf().planWrite(p, m.networkConf); err != nil {
		return err
	}
	return n.managerPod().planWrite(p, m.pod)
}

func (m masterFile) planWrite(p *plan, data []byte) error {
	have, err := inspect(m.path)
	switch {
	case err != nil, !m.isSites(have):
	case exists(m.kept()):
		err = p.keepLater(m.path, m.stem)
	default:
		err = p.keepFirst(m.path, m.kept())
	}
	if err != nil {
		return err
	}
	return p.ensure(m.path, &file{data: data, mode: textMode})
}

// planMasterRemoval has the settings in place whenever a pod is.
func planMasterRemoval(p *plan, n *node) error {
	if n.masterDir == "" {
		return nil
	}
	first, second := n.managerPod(), n.networkConf()
	if exists(first.kept()) {
		first, second = second, first
	}
	if err := first.planRemoval(p); err != nil {
		return err
	}
	return second.planRemoval(p)
}

func (m masterFile) planRemoval(p *plan) error {
	have, err := inspect(m.path)
	if err != nil {
		return err
	}
	kept, err := inspect(m.kept())
	if err != nil {
		return err
	}
	p.removeTemp(m.path)
	p.removeTemp(m.kept())
	p.removeTemp(m.stem + removedExt)
	switch {
	case kept != nil && kept.differs(have) == "":
		p.remove(m.kept(), "the site's file is back already")
	case kept != nil && m.isSites(have):
		p.warnf("%s stays, because there is a newer %s", m.kept(), filepath.Base(m.path))
	case kept != nil:
		p.rename(m.kept(), m.path)
	case m.isSites(have):
		p.warnf("%s stays, because it is not as we write it", m.path)
	case have != nil:
		p.remove(m.path, "ours")
	}
	return nil
}
