package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// Nothing in a shared plugin or a secret tells who wrote it. So a receipt beside the
// file holds the checksum of what we placed there.

func receiptPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".placed")
}

func (f *file) checksumLine() []byte { return fmt.Appendf(nil, "%x\n", sha256.Sum256(f.data)) }

// wePlaced reports whether have, the file at path, is the one of its receipt.
func wePlaced(path string, have *file) bool {
	receipt, _ := inspect(receiptPath(path))
	return have != nil && have.link == "" && receipt != nil && bytes.Contains(receipt.data, have.checksumLine())
}

// place is ensure with a receipt, and with a copy of a file that we did not place.
func (p *plan) place(path string, want *file) error {
	have, err := inspect(path)
	if err != nil {
		return err
	}
	if have != nil && have.link == "" && bytes.Equal(have.data, want.data) {
		return p.ensure(path, want)
	}
	receipt := want.checksumLine()
	if wePlaced(path, have) {
		receipt = append(receipt, have.checksumLine()...) // for a run that is killed between the two writes
	} else if have != nil && !have.isStartOf(want) {
		if err := p.keep(path); err != nil {
			return err
		}
	}
	p.write(receiptPath(path), &file{data: receipt, mode: secretMode}, "tells our "+filepath.Base(path)+" from the site's")
	return p.ensure(path, want)
}

// putBack undoes place, except that our file stays if it displaced none.
func (p *plan) putBack(path string) error {
	keptPath := path + displacedExt
	p.removeTemp(keptPath)
	p.removeTemp(path + removedExt)
	if exists(keptPath) {
		have, err := inspect(path)
		if err != nil {
			return err
		}
		switch kept, err := inspect(keptPath); {
		case err != nil:
			return err
		case kept.differs(have) == "":
			p.remove(keptPath, "the site's file is back already")
		case have == nil, wePlaced(path, have):
			p.rename(keptPath, path)
		default:
			p.warnf("%s stays, because there is a newer %s", keptPath, filepath.Base(path))
		}
	}
	p.remove(receiptPath(path), "our receipt")
	return nil
}
