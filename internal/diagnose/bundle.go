package diagnose

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/wholefile"
)

// logTail is how much of the log's end a bundle has, in bytes.
const logTail = 1 << 20

// bundle is a tar.gz for a bug report. It takes only the files that it lists, so
// never the credentials or a token, and it blanks secrets in those.
type bundle struct {
	archive *tar.Writer
	secrets []string
	gaps    strings.Builder // what could not be read
}

// writeBundle takes the node as far as doctor could open it; there may be no nodes.
func writeBundle(ctx context.Context, o Options, findings *checkup, nodes []*port.Node) error {
	if info, err := os.Lstat(o.Bundle); o.Bundle != "-" && err == nil && !info.Mode().IsRegular() {
		return fault.Advise(fmt.Errorf("%s is not a regular file", o.Bundle), "name a file, or - for stdout")
	}
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	b := &bundle{archive: tar.NewWriter(zipped)}
	ours := o.ours()
	b.learnSecrets(confdir.Valid(ours))

	kernel, err := os.ReadFile("/proc/version")
	b.add("versions.txt", fmt.Appendf(nil, "opencontrail %s\n%s %s\n%s", o.Version, runtime.Version(), runtime.GOARCH, kernel), err)
	b.addJSON("findings.json", findings, nil)
	links, err := link.Describe()
	b.add("links.txt", []byte(links), err)
	configs, err := confdir.List("/", o.ConfDir)
	b.note("configs", err)
	for _, file := range ours {
		if o.Config != "" || file.Podman {
			configs = append(configs, file)
		}
	}
	for i, file := range configs {
		b.add(fmt.Sprintf("configs/%d-%s", i, filepath.Base(file.Path)), file.Data, nil)
	}
	if nodes != nil {
		b.addNodes(ctx, nodes)
	}
	b.add("gaps.txt", []byte(b.gaps.String()), nil)
	if err := errors.Join(b.archive.Close(), zipped.Close()); err != nil {
		return err
	}
	if o.Bundle == "-" {
		_, err = os.Stdout.Write(data.Bytes())
		return err
	}
	return wholefile.Write(o.Bundle, data.Bytes(), 0o600)
}

func (b *bundle) addNodes(ctx context.Context, nodes []*port.Node) {
	rows, err := inspectAll(ctx, nodes)
	b.addJSON("ports.json", portList{rows}, err)
	var pending []string
	for _, n := range nodes {
		keys, keysErr := n.Store.Keys()
		for _, key := range keys {
			b.addFile("records/"+key.String(), n.Store.RecordPath(key))
		}
		ids, pendingErr := n.Store.PendingPorts()
		pending = append(pending, ids...)
		b.note("records", errors.Join(keysErr, pendingErr))
	}
	b.add("pending-deletes.txt", []byte(strings.Join(pending, "\n")), nil)
	n := nodes[0]
	files, err := n.Files.List()
	b.note("port-files", err)
	for _, vmi := range files {
		b.addFile("port-files/"+vmi, n.Files.Path(vmi))
	}
	b.addFile("opencontrail.log", n.Config.LogFile)
}

// addFile adds the last logTail bytes of a regular file.
func (b *bundle) addFile(name, path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		b.note(name, err)
		return
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd) // this fails on a pipe
	data := make([]byte, min(size, logTail))
	if err == nil {
		_, err = file.ReadAt(data, size-int64(len(data)))
	}
	if size > logTail { // a cut line could hold the end of a secret
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	b.add(name, data, err)
}

func (b *bundle) addJSON(name string, report Report, err error) {
	data, _ := json.MarshalIndent(report, "", "  ") // none of its types can fail
	b.add(name, data, err)
}

func (b *bundle) add(name string, data []byte, err error) {
	b.note(name, err)
	data = b.blank(data)
	// An error here stays with the archive, until Close.
	_ = b.archive.WriteHeader(&tar.Header{Name: "opencontrail/" + name, Size: int64(len(data)), Mode: 0o600, ModTime: time.Now()})
	_, _ = b.archive.Write(data)
}

func (b *bundle) note(name string, err error) {
	if err != nil {
		fmt.Fprintf(&b.gaps, "%s: %v\n", name, err)
	}
}

// learnSecrets reads our own, so that they are blanked wherever someone has put them.
func (b *bundle) learnSecrets(configs []*netconf.Config) {
	for _, config := range configs {
		if credentials, err := configapi.LoadCredentials(config.APIServer.CredentialsFile); err == nil {
			quoted, _ := json.Marshal(credentials.Password)
			b.secrets = append(b.secrets, credentials.Password, string(quoted[1:len(quoted)-1]))
		}
		entries, _ := os.ReadDir(config.StateDir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "token-") {
				token, _ := os.ReadFile(filepath.Join(config.StateDir, entry.Name()))
				b.secrets = append(b.secrets, string(token))
			}
		}
	}
}

// blank also covers other plugins' configs, which hold tokens and keys, and works
// on JSON that is broken.
func (b *bundle) blank(data []byte) []byte {
	const blanked = "(secret)"
	for _, secret := range b.secrets {
		if secret != "" {
			data = bytes.ReplaceAll(data, []byte(secret), []byte(blanked))
		}
	}
	data = secretValue().ReplaceAll(data, []byte(`$1"`+blanked+`"`))
	return urlUser().ReplaceAll(data, []byte("${1}"+blanked+"@"))
}

// These are compiled on first use, since every call of the plugin would pay for it otherwise.
var (
	secretValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)("[^"\n]*(?:pass|pwd|token|secret|key|auth)[^"\n]*"\s*:\s*)(?:"(?:[^"\\\n]|\\.)*"?|\[[^\]]*\]?|[\w.+-]+)`)
	})
	urlUser = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://|")[^\s"/@:]*:[^\s"@]*@`) })
)
