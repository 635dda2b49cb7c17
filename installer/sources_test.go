package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func sha256Of(content string) string { return fmt.Sprintf("sha256=%x", sha256.Sum256([]byte(content))) }
func md5Of(content string) string    { return fmt.Sprintf("md5=%x", md5.Sum([]byte(content))) }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/file"
}

func serveFile(t *testing.T, content string) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = io.WriteString(w, content)
	}), requests
}

// release packs a CNI release, in which every plain file is otherPlugin.
func release(t *testing.T, extra ...tar.Header) string {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, header := range append([]tar.Header{
		{Name: "./", Typeflag: tar.TypeDir},
		{Name: "./loopback", Mode: 0o755},
		{Name: "./portmap", Mode: 0o755},
		{Name: "./tuning", Mode: 0o755},
		{Name: "./bandwidth", Mode: 0o4777},
		{Name: "./LICENSE", Mode: 0o666},
	}, extra...) {
		content := ""
		if header.Typeflag == 0 {
			content = otherPlugin
			header.Size = max(header.Size, int64(len(content)))
		}
		if err := archive.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(archive, content)
	}
	_ = archive.Close() // fails, as intended, for an entry that claims more than it holds
	_ = zipped.Close()
	return out.String()
}

func TestPluginIsDownloadedOnlyWhenNeeded(t *testing.T) {
	for _, sum := range []string{sha256Of(olderPlugin), md5Of(olderPlugin)} {
		n := newNode(t)
		url, requests := serveFile(t, olderPlugin)
		n.refuses("missing", "verify", "--plugin", url, "--plugin-checksum", sum)
		for _, command := range []string{"install", "install", "verify"} {
			if out := n.run(command, "--plugin", url, "--plugin-checksum", sum); strings.Contains(out, "downloading") {
				t.Errorf("progress without a terminal:\n%s", out)
			}
		}
		n.holds(pluginPath, olderPlugin)
		same(t, 1, requests.Load())
	}
}

func TestArchiveIsUnpackedOnlyWithoutAWorkingLoopback(t *testing.T) {
	n := newNode(t)
	archive := release(t)
	url, requests := serveFile(t, archive)
	from := []string{"--cni-archive", url, "--cni-archive-checksum", md5Of(archive)}
	n.put("opt/cni/bin/tuning", "the administrator's", 0o755)
	n.refuses("loopback: missing", append([]string{"verify"}, from...)...)

	inOrder(t, n.run(append([]string{"install"}, from...)...), "bandwidth", "LICENSE", loopbackPath, confPath)
	n.holds(loopbackPath, otherPlugin)
	n.holds("opt/cni/bin/tuning", "the administrator's")
	n.holds(portmapPath, ourPortmap) // the archive's may be too old
	same(t, "-rwxr-xr-x", n.files()["opt/cni/bin/bandwidth"][:10])
	same(t, "-rw-r--r--", n.files()["opt/cni/bin/LICENSE"][:10])

	n.must(os.Remove(n.path("opt/cni/bin/bandwidth")))
	same(t, "nothing to change\n", n.run(append([]string{"install"}, from...)...))
	same(t, 1, requests.Load())
}

func TestArchiveLabelledAsGzipEncoded(t *testing.T) {
	n, archive := newNode(t), release(t)
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, archive)
	})
	n.run("install", "--cni-archive", url, "--cni-archive-checksum", sha256Of(archive))
	n.holds(loopbackPath, otherPlugin)
}

func TestBadArchiveChangesNothing(t *testing.T) {
	outside, good := newNode(t), release(t)
	var empty bytes.Buffer
	outside.must(gzip.NewWriter(&empty).Close())
	for name, bad := range map[string]struct{ archive, why string }{
		"parent":        {release(t, tar.Header{Name: "../evil"}), "not directly inside"},
		"hidden parent": {release(t, tar.Header{Name: "./a/../../evil"}), "not directly inside"},
		"absolute":      {release(t, tar.Header{Name: outside.path("evil")}), "not directly inside"},
		"symlink":       {release(t, tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: outside.root}, tar.Header{Name: "out/evil"}), "not a plain file"},
		"hard link":     {release(t, tar.Header{Name: "out", Typeflag: tar.TypeLink, Linkname: "../evil"}), "not a plain file"},
		"huge":          {release(t, tar.Header{Name: "huge", Size: 1 << 32}), "limit of 256 MiB"},
		"many":          {release(t, slices.Repeat([]tar.Header{{Name: "again"}}, 1000)...), "limit of 1000 entries"},
		"cut":           {good[:len(good)/2], "unexpected EOF"},
		"cut trailer":   {good[:len(good)-4], "unexpected EOF"},
		"not gzip":      {"<html>sign in first</html>", "gzip"},
		"no loopback":   {empty.String(), "no whole loopback"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.refuses(bad.why, "install", "--cni-archive", newNode(t).put("cni.tgz", bad.archive, 0o644))
			n.isUntouched()
			outside.isUntouched()
		})
	}
}

func TestBadDownloadChangesNothing(t *testing.T) {
	announce := func(size int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(size))
			_, _ = io.WriteString(w, ourPlugin[:1000])
		}
	}
	for why, handler := range map[string]http.HandlerFunc{
		"checksum mismatch":    announce(1000),
		"cut after 1000 bytes": announce(len(ourPlugin)),
		"limit of 256 MiB":     announce(256<<20 + 1),
		"404 Not Found":        http.NotFound,
		"EOF":                  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(why, func(t *testing.T) {
			n := newNode(t)
			url := strings.Replace(serve(t, handler), "://", "://user:secret@", 1) + "?signature=secret"
			for _, flag := range []string{"--plugin", "--cni-archive"} {
				if out := n.refuses(why, "install", flag, url, flag+"-checksum", sha256Of(ourPlugin)); strings.Contains(out, "secret") {
					t.Errorf("prints a secret: %s", out)
				}
				n.refuses("needs "+flag+"-checksum", "install", flag, url)
				n.isUntouched()
			}
		})
	}
}

func TestWrongPluginFileChangesNothing(t *testing.T) {
	const machineOffset, sparc = 18, "\x02\x00"
	n, from := newNode(t), newNode(t)
	n.refuses("no such file", "install", "--plugin", from.path("missing"))
	n.refuses("not a regular file", "install", "--plugin", from.root)
	n.refuses("not a whole build", "install", "--plugin", from.put("cut", ourPlugin[:len(ourPlugin)-8], 0o755))
	n.refuses("not a whole build", "install", "--plugin", from.put("other", ourLoopback, 0o755))
	n.refuses("built for EM_SPARC", "install", "--plugin", from.put("sparc", ourPlugin[:machineOffset]+sparc+ourPlugin[machineOffset+2:], 0o755))
	n.refuses("checksum mismatch", "install", "--plugin", from.put("good", ourPlugin, 0o755), "--plugin-checksum", md5Of("other"))
	n.isUntouched()
}

func TestSIGTERMEndsAStuckDownload(t *testing.T) {
	n := newNode(t)
	var asked atomic.Bool
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		<-r.Context().Done()
	})
	watcher := n.start("install", "--watch", "--plugin", url, "--plugin-checksum", sha256Of(ourPlugin))
	n.await("the request", asked.Load)
	n.must(watcher.Process.Signal(syscall.SIGTERM))
	n.must(watcher.Wait())
	n.isUntouched()
}

func TestDownloadShowsProgressOnATerminal(t *testing.T) {
	n := newNode(t)
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	n.must(err)
	defer screen.Close()
	n.must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	n.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	n.must(err)

	url, _ := serveFile(t, olderPlugin)
	cmd := n.command("install", "--plugin", url, "--plugin-checksum", sha256Of(olderPlugin))
	cmd.Stderr = terminal
	n.must(cmd.Start())
	n.must(terminal.Close())
	shown, _ := io.ReadAll(screen) // ends in EIO when the installer exits
	n.must(cmd.Wait())
	says(t, string(shown), "downloading", "100%")
}
