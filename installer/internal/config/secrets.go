package config

import (
	"bytes"
	"slices"
)

// The secrets that a config names are copied to a folder inside the config folder,
// which the DaemonSet mounts already. Runtimes pass over it.
const (
	SecretsDir      = "opencontrail.d"
	CredentialsName = "credentials.json"
	CAName          = "ca.pem"
)

// SecretNames lists them.
var SecretNames = []string{CredentialsName, CAName}

// NamesSecret reports whether one of the configs uses the secret of that name.
func NamesSecret(configs []Installed, name string) bool {
	return slices.ContainsFunc(configs, func(c Installed) bool {
		return bytes.Contains(c.Data, []byte(SecretsDir+"/"+name))
	})
}
