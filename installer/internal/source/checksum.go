package source

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
)

var hashes = map[string]func() hash.Hash{"sha256": sha256.New, "md5": md5.New}

type checksum struct {
	algorithm string
	sum       []byte
}

func (c *checksum) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	algorithm, digits, _ := strings.Cut(string(text), "=")
	sum, err := hex.DecodeString(digits)
	if newHash := hashes[algorithm]; err != nil || newHash == nil || len(sum) != newHash().Size() {
		return fmt.Errorf("%q is neither sha256= with 64 hex digits nor md5= with 32", text)
	}
	*c = checksum{algorithm, sum}
	return nil
}

func (c *checksum) given() bool { return c.algorithm != "" }

func (c *checksum) verify(data []byte) error {
	digest := hashes[c.algorithm]()
	digest.Write(data)
	if got := digest.Sum(nil); !bytes.Equal(got, c.sum) {
		return fmt.Errorf("checksum mismatch: got %s=%x, want %x", c.algorithm, got, c.sum)
	}
	return nil
}
