package main

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/wholefile"
)

const (
	// secretsDir is inside the config folder, which the DaemonSet mounts
	// already. Runtimes pass over it.
	secretsDir      = "opencontrail.d"
	credentialsName = "credentials.json"
	caName          = "ca.pem"
)

var secretNames = []string{credentialsName, caName}

// secretFlags name files to copy to the node, such as the keys of a mounted Secret.
type secretFlags struct {
	CredentialsFrom string `placeholder:"FILE" help:"Copy these Keystone credentials to opencontrail.d in --conf-dir, and have the config use them."`
	CAFrom          string `name:"ca-from" placeholder:"FILE" help:"The same for a PEM file of the CAs to trust."`
}

// load returns each file's content by its name on the node, and points settings
// at the copies. It reads anew on every pass, so that --watch follows a rotation.
func (f secretFlags) load(settings map[string]string, confDir string) (map[string][]byte, error) {
	loaded := map[string][]byte{}
	for _, secret := range []struct {
		flag, from, key, name string
		check                 func([]byte) error
	}{
		{"--credentials-from", f.CredentialsFrom, "apiserver.credentials-file", credentialsName, checkCredentials},
		{"--ca-from", f.CAFrom, "apiserver.ca-file", caName, checkCA},
	} {
		switch {
		case secret.from == "":
			continue
		case strings.ContainsAny(secret.from, "{\n"):
			// Any other error would quote it.
			return nil, fmt.Errorf("%s takes a file's name, not its content", secret.flag)
		case settings[secret.key] != "":
			return nil, fmt.Errorf("%s and --%s cannot be used together", secret.flag, flagName(secret.key))
		}
		data, err := readSource(secret.from)
		if err == nil {
			err = secret.check(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", secret.flag, secret.from, err)
		}
		loaded[secret.name], settings[secret.key] = data, filepath.Join(confDir, secretsDir, secret.name)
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
	if !x509.NewCertPool().AppendCertsFromPEM(plainText(data)) {
		return errors.New("it holds no PEM certificate")
	}
	return nil
}

func (s *setup) planSecrets(p *plan, n *node, secrets map[string][]byte, config *renderedConfig) error {
	dir, err := n.follow(filepath.Join(n.confDir, secretsDir))
	if err != nil {
		return err
	}
	configs, err := n.configs()
	if err != nil {
		return err
	}
	_, others := n.split(configs)
	if !s.ReplaceOfficial || n.lacksNetwork(configs) {
		configs = append(slices.Clone(others), installedConfig{data: config.data})
	}
	for _, name := range secretNames {
		path := filepath.Join(dir, name)
		if secrets[name] != nil {
			if err := p.place(path, &file{data: secrets[name], mode: secretMode}); err != nil {
				return err
			}
		}
		if p.touches(path) && exists(path) && namesSecret(others, name) {
			p.warnf("%s changes for another config too, which names it as well", path)
		}
		if (secrets[name] != nil || exists(receiptPath(path))) && !namesSecret(configs, name) {
			p.warnf("no config names %s; it stays until uninstall, since attached pods may need it", path)
		}
	}
	return warnOfPlainText(p, n, config, secrets[credentialsName])
}

// warnOfPlainText looks at the given credentials, or else at those on the node.
func warnOfPlainText(p *plan, n *node, config *renderedConfig, credentials []byte) error {
	parsed, err := netconf.ParseFile(config.data)
	if err != nil || parsed.APIServer.CredentialsFile == "" || len(parsed.APIServer.Addresses) == 0 {
		return err
	}
	api := parsed.APIServer
	if path, err := n.resolve(api.CredentialsFile); err == nil && credentials == nil {
		credentials, _ = readSource(path) // the DaemonSet may not see this file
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
		p.warnf("%s; %s", exposure.Problem, exposure.Advice)
	}
	return nil
}

func namesSecret(configs []installedConfig, name string) bool {
	return slices.ContainsFunc(configs, func(c installedConfig) bool {
		return bytes.Contains(c.data, []byte(secretsDir+"/"+name))
	})
}

// planSecretsRemoval removes the files that we placed, unless one of the staying
// configs names them. The site's own come back once no network of ours is left.
func planSecretsRemoval(p *plan, n *node, staying []installedConfig, last bool) error {
	dir, err := n.follow(filepath.Join(n.confDir, secretsDir))
	if err != nil {
		return err
	}
	entries, err := readDir(dir)
	if err != nil {
		return err
	}
	returns := false
	for _, name := range secretNames {
		path := filepath.Join(dir, name)
		kept := exists(path + displacedExt)
		if namesSecret(staying, name) && (!kept || !last) {
			continue
		}
		if have, _ := inspect(path); !kept && wePlaced(path, have) {
			p.remove(path, "our copy")
		} else {
			p.removeTemp(path)
			if !kept && have != nil {
				p.warnf("%s stays, because this installer did not place it", path)
			}
		}
		if err := p.putBack(path); err != nil {
			return err
		}
		returns = returns || kept
	}
	stays := func(e fs.DirEntry) bool {
		path := filepath.Join(dir, e.Name())
		return !slices.ContainsFunc(p.changes, func(c change) bool { return c.path == path || wholefile.TempPath(c.path) == path })
	}
	if !returns && !slices.ContainsFunc(entries, stays) && dir == filepath.Join(n.confDir, secretsDir) {
		p.remove(dir, "empty")
	}
	return nil
}
