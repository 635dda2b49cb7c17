package port

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// veth is a port whose host end this node's agent is given.
type veth struct {
	files    vrouter.PortDir
	contrail *contrail.Contrail
}

func (veth) accept(vmi *contrail.Interface) error {
	vmi.VLAN = 0
	return nil
}

// hasPod always says yes, since a veth ends with its pod's namespace.
func (veth) hasPod(*store.Record) Answer { return Yes }

func (v veth) folders() []string { return []string{string(v.files)} }

func (v veth) checkFile(want vrouter.Port) (FileState, error) {
	path := v.files.Path(want.ID)
	file, err := v.files.Read(want.ID)
	state := FileAltered
	if file.Owner == "" || file.VMID != want.VMID || file.LinkName != want.LinkName {
		state = FileReposted
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return FileGone, fmt.Errorf("port file %s is missing, so the agent would lose the port at its next restart", path)
	case err != nil:
		return FileAltered, fmt.Errorf("the port file is unreadable: %w", err)
	case file.Owner != want.Owner:
		return state, fmt.Errorf("port file %s belongs to %.300q", path, file.Owner)
	case file.LinkName != want.LinkName || file.MAC.String() != want.MAC.String():
		return state, fmt.Errorf("port file %s has link %.40q and MAC %s instead of %s and %s", path, file.LinkName, file.MAC, want.LinkName, want.MAC)
	case !reflect.DeepEqual(file, want):
		return state, fmt.Errorf("port file %s is not what ADD wrote", path)
	}
	return FileIntact, nil
}

func (v veth) writeFile(posted vrouter.Port) error { return v.files.Write(posted) }

func (v veth) removeFile(vmi string) error {
	v.forgetEarlierUnplug(vmi)
	return v.files.Remove(vmi)
}

// forgetEarlierUnplug precedes a DELETE. A port that has a file has been plugged since any earlier
// DELETE, so the time that its entry may stay in the agent counts from the coming one.
func (v veth) forgetEarlierUnplug(vmi string) {
	if _, err := os.Lstat(v.files.Path(vmi)); err == nil {
		store.ForgetUnplug(vmi)
	}
}

func (v veth) post(ctx context.Context, posted vrouter.Port) error {
	store.ForgetUnplug(posted.ID)
	return v.contrail.Agent.AddPort(ctx, posted)
}

func (v veth) unplug(ctx context.Context, p store.Port) error {
	v.forgetEarlierUnplug(p.VMI)
	if err := v.contrail.Unplug(ctx, p); err != nil {
		return err
	}
	if !store.MayLinger(p.VMI) { // a repeated DELETE does not make the agent keep the entry longer
		store.NoteUnplug(p.VMI)
	}
	return nil
}
