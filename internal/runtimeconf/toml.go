package runtimeconf

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/opencontrail/cni/internal/nodefs"
)

// readTOML sets the fields that a file has keys for, and leaves the others. A runtime's config
// may hold a registry's password, so an error gives the place of a mistake and none of the text.
func readTOML(node nodefs.Root, path string, into any) error {
	data, err := node.ReadFile(path)
	if err != nil {
		return err
	}
	err = toml.Unmarshal(data, into)
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := mistake.Position()
		return fmt.Errorf("%s has a mistake in line %d, column %d", path, line, column)
	}
	if err != nil {
		return fmt.Errorf("%s is not valid TOML, or has a value of the wrong type", path)
	}
	return nil
}
