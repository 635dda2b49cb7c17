package uninstall

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/installer/internal/config"
	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/configapi"
)

// planSecrets removes the copies that we placed, unless a config that stays
// names them. The site's own come back once no network of ours is left.
func (u *removal) planSecrets() {
	for _, conf := range u.leavingFolders() {
		dir := u.plan.Folder(conf.OnNode(node.SecretsDir))
		users := u.stayingConfigs(conf, dir)
		for _, name := range config.SecretNames {
			if !config.NamesSecret(users, name) || u.last && dir.Kept(name) != "" {
				dir.Withdraw(name)
			}
		}
		if info, err := os.Lstat(conf.Join(node.SecretsDir)); err == nil && info.IsDir() && dir.IsLeftEmpty() {
			conf.Remove(node.SecretsDir, "empty")
		}
	}
}

// stayingConfigs lists the configs that outlast the plan, and may name a secret in dir.
func (u *removal) stayingConfigs(conf, dir *plan.Folder) (configs []config.Installed) {
	for _, c := range config.In(conf) {
		if !conf.Touches(c.Name) {
			configs = append(configs, c)
		}
	}
	for _, w := range u.staying {
		for _, c := range w.own {
			if bytes.Contains(c.Data, []byte(dir.Path)) {
				configs = append(configs, c)
			}
		}
	}
	return configs
}

// planTokens removes the Keystone tokens that the plugin has cached. A network that
// stays logs in again. They go first, while a config still names their folder.
func planTokens(p *plan.Plan, configs []config.Installed) {
	stateDirs, _, failures := pluginDirs(p.Node, configs)
	for _, dir := range stateDirs {
		entries, err := disk.ReadDir(dir)
		failures = errors.Join(failures, err)
		for _, entry := range entries {
			if configapi.IsTokenFile(entry.Name()) {
				p.RemoveFirst(filepath.Join(dir, entry.Name()), "a cached Keystone token")
			}
		}
	}
	if failures != nil { // only --force comes this far with a state folder that cannot be read
		p.Warnf("a cached Keystone token may be left: %v", failures)
	}
}
