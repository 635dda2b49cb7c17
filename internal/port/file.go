package port

import (
	"fmt"

	"github.com/opencontrail/cni/internal/store"
)

// FileState is how a port's file compares with the one that its record gives. It is the one
// trace of what others have sent the agent: a DELETE takes the file along, a POST that
// finds none writes the agent's own, and a restart changes nothing.
type FileState int

// The states.
const (
	FileIntact   FileState = iota
	FileAltered            // it is an earlier sandbox's, or someone has changed it
	FileGone               // there is none
	FileReposted           // it came from another program's POST, or is for another VM or link
)

// CheckFile says how a port's file differs from its record.
func (n *Node) CheckFile(key store.Key, p store.Port) (FileState, error) {
	return n.kind.checkFile(p.Posted(key))
}

// WriteFile stores a port for the agent's next restart. We write it, because
// the agent says 200 even when its own write fails.
func (n *Node) WriteFile(key store.Key, p store.Port) error {
	if err := n.kind.writeFile(p.Posted(key)); err != nil {
		return fmt.Errorf("write the port file: %w", err)
	}
	return nil
}
