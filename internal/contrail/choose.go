package contrail

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
)

// defaultAttachment is the "network" annotation of a pod's VMI on the default network.
const defaultAttachment = "default"

// choose picks all of a pod's interfaces or, under a meta-plugin, those on the call's
// network, of which the call gets one. It gives them their final names.
func choose(found []Interface, request Request) ([]Interface, error) {
	if request.One {
		return chooseByNetwork(found, request)
	}
	var names []string
	for i := range found {
		name := cmp.Or(found[i].IfName, "eth"+strconv.Itoa(i))
		if i == 0 {
			name = request.Key.IfName
		}
		if link.CheckName(name) != nil || slices.Contains(names, name) {
			return nil, fault.Advise(fault.New(fault.Unsatisfied, "interface %d cannot be named %.40q: the name is invalid or given twice", i, name),
				"set another interface name in the pod's networks annotation")
		}
		found[i].IfName, names = name, append(names, name)
	}
	return found, nil
}

func chooseByNetwork(found []Interface, request Request) ([]Interface, error) {
	wanted := attachmentOf(request, found)
	var choice []Interface
	var others []string
	for _, vmi := range found {
		if vmi.Attachment == wanted || vmi.Attachment == "" {
			vmi.IfName = request.Key.IfName
			choice = append(choice, vmi)
		}
		others = append(others, vmi.Attachment)
	}
	if choice == nil {
		return nil, fault.Advise(fault.New(fault.BadConfig, "the pod has no interface on network %q, only on %q", wanted, others),
			`the config's "name" must be the network attachment's, or for the default network that of the node's config, or %q`, netconf.Type)
	}
	return choice, nil
}

// attachmentOf returns the manager's name for the network that a meta-plugin's call is for.
func attachmentOf(request Request, found []Interface) string {
	name := request.Key.Network
	if name == netconf.Type || name == netconf.OfficialType {
		return defaultAttachment
	}
	if !request.NodesNetwork {
		return name
	}
	// One of the pod's attachments may have the same name as the node's config.
	hasNamesake := slices.ContainsFunc(found, func(vmi Interface) bool { return vmi.Attachment == name })
	if hasNamesake && request.Key.IfName != PrimaryInterface {
		return name
	}
	return defaultAttachment
}
