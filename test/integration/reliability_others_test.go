package integration

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"

	"github.com/opencontrail/cni/test/testbed"
)

func TestOthersFilesAmongOurMarksStay(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		var theirs []string
		for _, dir := range []string{testbed.StateDir + "/host", testbed.StateDir + "/swept"} {
			// The later ones are named as our marks are, but ours are empty folders.
			for _, name := range []string{
				"README", ".hidden.tmp", "backup/notes", currentBootID(t) + ".bak",
				uuid.NewString(), uuid.NewString() + ".4026531840", uuid.NewString() + "/notes", uuid.NewString() + ".4026531840/notes",
			} {
				path := filepath.Join(dir, name)
				testbed.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("not ours"), 0o644)))
				theirs = append(theirs, path)
			}
			testbed.Must(t, os.Mkdir(dir+"/lost+found", 0o755))
			theirs = append(theirs, dir+"/lost+found")
		}
		before := inventory(t, node)

		for range 2 {
			pods := attachMany(t, node, "web", 2)
			testbed.Must(t, errors.Join(node.Del(pods[0]), pods[1].Destroy(), gcWithoutList(node)))
			for _, path := range theirs {
				if !exists(path) {
					t.Errorf("%s is gone", path)
				}
			}
			assertInventory(t, node, before)
			testbed.Must(t, node.Reboot())
		}
	})
}
