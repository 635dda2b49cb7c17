package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

// tarGz has a sound file, and then the given one.
func tarGz(t *testing.T, header tar.Header, content []byte) []byte {
	t.Helper()
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	files := tar.NewWriter(zipped)
	header.Size = int64(len(content))
	testbed.Must(t, errors.Join(files.WriteHeader(&tar.Header{Name: "opencontrail/gaps.txt"}), files.WriteHeader(&header)))
	_, err := files.Write(content)
	testbed.Must(t, errors.Join(err, files.Close(), zipped.Close()))
	return data.Bytes()
}

// unpack has the system's tar unpack an archive, and returns each file's content by its path.
func unpack(t *testing.T, archive string) map[string]string {
	t.Helper()
	dir := t.TempDir()
	testbed.MustExecute(t, exec.Command("tar", "-xzf", archive, "-C", dir)).Succeeds(t)
	files := map[string]string{}
	testbed.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testbed.Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func noise(size int64) []byte {
	data, _ := io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), size)) // it cannot fail
	return data
}

func TestBundleKeepsEachNodeInItsFolderAndNamesThoseThatFail(t *testing.T) {
	isolated(t, func() {
		good := tarGz(t, tar.Header{Name: "opencontrail/records/a", Mode: 0o4777}, []byte("a record"))
		const outside = "not a plain file inside its folder"
		cases := []struct {
			data    []byte
			failure string
		}{
			{good, ""},
			{good[:len(good)-4], "unexpected EOF"},
			{[]byte("this is no archive"), "gzip: invalid header"},
			{tarGz(t, tar.Header{Name: "opencontrail/../node-1/records/a"}, nil), outside},
			{tarGz(t, tar.Header{Name: "/tmp/a"}, nil), outside},
			{tarGz(t, tar.Header{Name: `opencontrail/..\a`}, nil), outside},
			{tarGz(t, tar.Header{Name: "opencontrail/\x1b[2J"}, nil), outside},
			{tarGz(t, tar.Header{Name: "opencontrail/link", Typeflag: tar.TypeSymlink, Linkname: "/tmp"}, nil), outside},
			{tarGz(t, tar.Header{Name: "opencontrail/zeros"}, make([]byte, 64<<20+1)), "more than the limit of 64 MiB"},
			{tarGz(t, tar.Header{Name: "opencontrail/noise"}, noise(8<<20)), "longer than the limit of 8 MiB"},
		}
		sent := map[string][]byte{}
		for i, c := range cases {
			sent[standin.NodeName(i+1)] = c.data
		}
		f := newCluster(t, len(cases), standin.Options{Run: func(_ context.Context, p standin.Process) int {
			_, _ = p.Stdout.Write(sent[p.Node]) // the client may have had enough
			return 1                            // as doctor does if a check fails
		}})
		path := filepath.Join(t.TempDir(), "b.tar.gz")
		out := f.run(1, "bundle "+path)
		testbed.AssertSays(t, out.Stdout, path, "1 of 10 nodes")

		files := unpack(t, path)
		failed := files["opencontrail/failed-nodes.txt"]
		for i, c := range cases[1:] {
			line := regexp.MustCompile(standin.NodeName(i+2) + ": .*" + c.failure)
			if !line.MatchString(failed) || !line.MatchString(out.Stderr) {
				t.Errorf("want %q both in the archive and on stderr:\n%s\n%s", line, failed, out.Stderr)
			}
		}
		testbed.AssertSame(t, "the files", map[string]string{
			"opencontrail/nodes/node-1/gaps.txt":  "",
			"opencontrail/nodes/node-1/records/a": "a record",
			"opencontrail/version.txt":            "kubectl-opencontrail v7.8.9\n",
			"opencontrail/failed-nodes.txt":       failed,
		}, files)
		info, err := os.Stat(path)
		testbed.Must(t, err)
		testbed.AssertSame(t, "the mode", fs.FileMode(0o600), info.Mode())
	})
}

func TestBundleIsWholeOrNotAtAll(t *testing.T) {
	isolated(t, func() {
		large := tarGz(t, tar.Header{Name: "opencontrail/noise"}, noise(600<<10))
		f := newCluster(t, 2, standin.Options{Run: func(_ context.Context, p standin.Process) int {
			_, _ = p.Stdout.Write(large) // the client may have gone
			return 0
		}})
		dir := t.TempDir()
		testbed.Must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"))
		defer func() { testbed.Must(t, unix.Unmount(dir, unix.MNT_DETACH)) }()
		path := filepath.Join(dir, "b.tar.gz")
		earlier := filepath.Join(dir, "earlier.tar.gz")
		testbed.Must(t, os.WriteFile(earlier, []byte("earlier"), 0o644))
		assertUntouched := func() {
			t.Helper()
			content, err := os.ReadFile(earlier)
			testbed.Must(t, err)
			testbed.AssertSame(t, "the earlier file", "earlier", string(content))
			testbed.AssertSame(t, "the folder", []string{"earlier.tar.gz"}, namesIn(t, dir))
		}

		f.says(1, "bundle "+earlier, "exists already")
		f.assertRan()
		f.says(1, "bundle "+path, "write "+path, "no space left")
		assertUntouched()
		f.says(1, "bundle "+dir, "exists already")
		f.says(1, "bundle "+dir+"/absent/b.tar.gz", "no such file or directory")

		f.Silence("node-2")
		f.says(1, "bundle --node node-2 --timeout 100ms "+path, "node-2: no answer", "is not written")
		assertUntouched()

		waiting := f.start("bundle --timeout 1h " + path)
		testbed.Eventually(t, "the archive is begun", func() bool { return len(namesIn(t, dir)) == 2 })
		waiting.interrupt()
		waiting.assertEnds(130)
		assertUntouched()

		unnamed := f.command("bundle --node node-1")
		unnamed.Dir = t.TempDir()
		testbed.MustExecute(t, unnamed).Succeeds(t, "1 of 1 nodes")
		testbed.AssertSays(t, strings.Join(namesIn(t, unnamed.Dir), " "), "opencontrail-bundle-2")
	})
}
