package contrail

import (
	"sort"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
)

// roster collects a pod's interfaces, which a manager creates one by one and
// annotates with "index": "<i>/<total>".
type roster struct {
	interfaces []Interface
	total      int
	err        error
}

func (r *roster) add(annotations map[string]string, needsIndex bool, vmi Interface) {
	text := annotations["index"]
	if text == "" && !needsIndex {
		text = "0/1"
	}
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	total, totalErr := strconv.Atoi(after)
	if indexErr != nil || totalErr != nil || index < 0 || index >= total {
		r.err = fault.New(fault.TryLater, "the index annotation of VMI %s is %.40q instead of <i>/<total>", vmi.Port.ID, text)
	}
	vmi.Index, vmi.Attachment, vmi.IfName = index, annotations["network"], annotations["interface"]
	r.interfaces, r.total = append(r.interfaces, vmi), max(r.total, total)
}

// complete returns the interfaces by index, once each index is there exactly once.
func (r *roster) complete() ([]Interface, error) {
	sort.Slice(r.interfaces, func(i, j int) bool { return r.interfaces[i].Index < r.interfaces[j].Index })
	err := r.err
	if err == nil && len(r.interfaces) < r.total {
		err = fault.New(fault.TryLater, "only %d of the pod's %d interfaces exist", len(r.interfaces), r.total)
	}
	for i, vmi := range r.interfaces {
		if err == nil && vmi.Index != i {
			err = fault.New(fault.TryLater, "two of the pod's VMIs have the same index annotation")
		}
	}
	if err != nil {
		return nil, fault.Advise(err, "read kube-manager's log")
	}
	return r.interfaces, nil
}
