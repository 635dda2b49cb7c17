package install

import (
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/netconf"
)

// SecretFlags name files to copy to the node, such as the keys of a mounted Secret.
type SecretFlags struct {
	CredentialsFrom string `placeholder:"FILE" help:"Copy these Keystone credentials to opencontrail.d in --conf-dir, and have the config use them."`
	CAFrom          string `name:"ca-from" placeholder:"FILE" help:"The same for a PEM file of the CAs to trust."`
}

// load returns each file's content by its name on the node, and points settings
// at the copies. It reads anew on every pass, so that --watch follows a rotation.
func (f SecretFlags) load(settings map[string]string, confDir string) (map[string][]byte, error) {
	loaded := map[string][]byte{}
	for _, secret := range []struct {
		flag, from, key, name string
		check                 func([]byte) error
	}{
		{"--credentials-from", f.CredentialsFrom, "apiserver.credentials-file", config.CredentialsName, checkCredentials},
		{"--ca-from", f.CAFrom, "apiserver.ca-file", config.CAName, checkCA},
	} {
		switch {
		case secret.from == "":
			continue
		case strings.ContainsAny(secret.from, "{\n"):
			// Any other error would quote it.
			return nil, fmt.Errorf("%s takes a file's name, not its content", secret.flag)
		case settings[secret.key] != "":
			return nil, fmt.Errorf("%s and --%s cannot be used together", secret.flag, config.FlagName(secret.key))
		}
		data, err := disk.Read(secret.from)
		if err == nil {
			err = secret.check(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", secret.flag, secret.from, err)
		}
		loaded[secret.name] = data
		settings[secret.key] = filepath.Join(confDir, node.SecretsDir, secret.name)
	}
	return loaded, nil
}

func checkCredentials(data []byte) error {
	if len(data) > configapi.MaxCredentials {
		return fmt.Errorf("larger than the limit of %d bytes", configapi.MaxCredentials)
	}
	_, err := configapi.ParseCredentials(data)
	return err
}

func checkCA(data []byte) error {
	if !x509.NewCertPool().AppendCertsFromPEM(disk.PlainText(data)) {
		return errors.New("it holds no PEM certificate")
	}
	return nil
}

func (i *installation) planSecrets(want *config.Rendered) error {
	dir := i.plan.Folder(i.conf.OnNode(node.SecretsDir))
	_, others := config.Split(i.configs, i.node.Stem)
	inForce := i.configs
	if !i.setup.ReplaceOfficial || i.lacksNetwork() {
		inForce = append(slices.Clone(others), config.Installed{Data: want.Data})
	}
	for _, name := range config.SecretNames {
		if i.secrets[name] != nil {
			dir.Replace(name, disk.New(i.secrets[name], disk.SecretMode))
		}
		if dir.Touches(name) && dir.Has(name) && config.NamesSecret(others, name) {
			i.plan.Warnf("%s changes for another config too, which names it as well", dir.Join(name))
		}
		if dir.Listed.Placed[name] != nil && !config.NamesSecret(inForce, name) {
			i.plan.Warnf("no config names %s; it stays until uninstall, since attached pods may need it", dir.Join(name))
		}
	}
	return i.warnOfPlainText(want)
}

// warnOfPlainText warns if the password or the token would travel without TLS. It goes by the credentials that
// are being copied, or else by those on the node.
func (i *installation) warnOfPlainText(want *config.Rendered) error {
	parsed, err := netconf.ParseFile(want.Data)
	if err != nil || parsed.APIServer.CredentialsFile == "" || len(parsed.APIServer.Addresses) == 0 {
		return err
	}
	api := parsed.APIServer
	credentials := i.secrets[config.CredentialsName]
	if path, err := i.node.Reach(api.CredentialsFile); err == nil && credentials == nil {
		credentials, _ = disk.Read(path) // the DaemonSet may not see this file
	}
	login, err := configapi.ParseCredentials(credentials)
	if err != nil {
		login = &configapi.Credentials{}
	}
	client, err := configapi.NewClient(configapi.Options{Addresses: api.Addresses, TLS: api.TLS, Credentials: login})
	if err != nil {
		return err
	}
	for _, exposure := range client.Exposures() {
		i.plan.Warnf("%s; %s", exposure.Problem, exposure.Advice)
	}
	return nil
}
