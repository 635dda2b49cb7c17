package config

import (
	"bytes"
	"slices"

	"github.com/opencontrail/cni/installer/internal/node"
)

// The names of the secrets in node.SecretsDir.
const (
	CredentialsName = "credentials.json"
	CAName          = "ca.pem"
)

// SecretNames lists them.
var SecretNames = []string{CredentialsName, CAName}

// NamesSecret reports whether one of the configs uses the secret of that name.
func NamesSecret(configs []Installed, name string) bool {
	return slices.ContainsFunc(configs, func(c Installed) bool {
		return bytes.Contains(c.Data, []byte(node.SecretsDir+"/"+name))
	})
}
