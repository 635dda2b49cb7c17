package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func linkTo(key Key) string { return filepath.Join("..", attachments, key.String()) }

// Owner returns the attachment that has a port, if any does.
func (s Store) Owner(vmi string) (Key, bool) {
	target, _ := os.Readlink(s.path(owners, vmi))
	return parseKey(filepath.Base(target))
}

// OwnedByOther reports whether an attachment other than key has the port.
func (s Store) OwnedByOther(vmi string, key Key) bool {
	owner, ok := s.Owner(vmi)
	return ok && owner != key && s.Has(owner)
}

// Own gives a port to key.
func (s Store) Own(vmi string, key Key) error { return relink(linkTo(key), s.path(owners, vmi)) }

// Owned lists up to limit of the ports that have an owner, in no order.
func (s Store) Owned(limit int) ([]string, error) { return s.uuids(owners, limit) }

// PortsOf finds the ports of a key whose record cannot be read, by a scan.
func (s Store) PortsOf(key Key) ([]string, error) {
	var found []string
	for _, folder := range []string{owners, owed} {
		ids, err := s.uuids(folder, All)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if target, _ := os.Readlink(s.path(folder, id)); target == linkTo(key) {
				found = append(found, id)
			}
		}
	}
	return found, nil
}

// Debt is a port that has yet to be removed from the node or from Contrail.
type Debt struct {
	ID  string // the VMI's uuid; the VM's, where the official plugin recorded no VMI
	Key Key    // the attachment that had it; zero if unknown

	// These are set if the official plugin added the port.
	OfficialVM, OfficialLink string
}

// Disown turns the ownership of a port into a debt, in one step.
func (s Store) Disown(vmi string, key Key) error {
	if err := os.Rename(s.path(owners, vmi), s.path(owed, vmi)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.Owe(vmi, key)
}

// Owe notes a debt and leaves the owner as it is, so it needs no lock.
func (s Store) Owe(vmi string, key Key) error {
	if err := os.Symlink(linkTo(key), s.path(owed, vmi)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// OweOfficial notes a debt for a port that the official plugin added.
func (s Store) OweOfficial(id, vm, link string) error {
	return relink("official "+vm+" "+link, s.path(owed, id))
}

// Debt returns what is owed for a port, if anything is.
func (s Store) Debt(id string) (Debt, bool) {
	target, err := os.Readlink(s.path(owed, id))
	debt := Debt{ID: id}
	if words := strings.Fields(target); len(words) == 3 && words[0] == "official" {
		debt.OfficialVM, debt.OfficialLink = words[1], words[2]
	} else {
		debt.Key, _ = parseKey(filepath.Base(target))
	}
	return debt, !errors.Is(err, fs.ErrNotExist)
}

// Owed lists up to limit of the ports with a debt, in no order.
func (s Store) Owed(limit int) ([]string, error) { return s.uuids(owed, limit) }

// Forgive drops a port's debt.
func (s Store) Forgive(id string) error { return unlessMissing(os.Remove(s.path(owed, id))) }

// Forget drops a port's owner, and then its debt.
func (s Store) Forget(id string) error {
	if err := unlessMissing(os.Remove(s.path(owners, id))); err != nil {
		return err
	}
	return s.Forgive(id)
}

func relink(target, path string) error {
	if err := unlessMissing(os.Remove(path)); err != nil {
		return err
	}
	return os.Symlink(target, path)
}
