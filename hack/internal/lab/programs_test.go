package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// mirror serves made-up downloads in the official layout. It corrupts the one that is named.
func mirror(t *testing.T, corrupt string) *Installer {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	_ = files.WriteHeader(&tar.Header{Name: "etcd-linux/etcd", Size: 4, Mode: 0o755})
	_, _ = files.Write([]byte("etcd"))
	_, _ = files.Close(), zipped.Close()
	archiveName := fmt.Sprintf("etcd-v%s-linux-%s.tar.gz", currentEtcd, runtime.GOARCH)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch folder, name := path.Split(r.URL.Path); {
		case name == corrupt:
			fmt.Fprint(w, "tampered")
		case folder == "/etcd/v"+currentEtcd+"/" && name == "SHA256SUMS":
			fmt.Fprintf(w, "%x  other.zip\n%x  %s\n", sha256.Sum256([]byte("tampered")), sha256.Sum256(archive.Bytes()), archiveName)
		case folder == "/etcd/v"+currentEtcd+"/" && name == archiveName:
			_, _ = w.Write(archive.Bytes())
		case folder != "/release/v"+Current+"/bin/linux/"+runtime.GOARCH+"/":
			http.NotFound(w, r)
		case strings.HasSuffix(name, ".sha256"):
			fmt.Fprintf(w, "%x", sha256.Sum256([]byte(strings.TrimSuffix(name, ".sha256"))))
		default:
			fmt.Fprint(w, name)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("PATH", t.TempDir()) // no programs, and no micromamba
	return &Installer{Cache: t.TempDir(), KubernetesURL: server.URL + "/release", EtcdURL: server.URL + "/etcd", Log: io.Discard}
}

func TestOfficialDownloadsAreInstalled(t *testing.T) {
	programs, err := mirror(t, "").Programs(t.Context(), Current)
	if err != nil || len(programs) != 5 {
		t.Fatal(programs, err)
	}
	for name, file := range programs {
		content, _ := os.ReadFile(file)
		if info, err := os.Stat(file); err != nil || string(content) != name || info.Mode()&0o100 == 0 {
			t.Errorf("%s holds %q, %v", file, content, err)
		}
	}
}

func TestACorruptDownloadIsNeverUsed(t *testing.T) {
	for _, name := range []string{"kubectl", fmt.Sprintf("etcd-v%s-linux-%s.tar.gz", currentEtcd, runtime.GOARCH)} {
		installer := mirror(t, name)
		for range 2 { // nor does a second try take it from the cache
			if _, err := installer.Programs(t.Context(), Current); err == nil || !strings.Contains(err.Error(), "checksum") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestProgramsOnPathAreUsedIfTheReleaseFits(t *testing.T) {
	installer := mirror(t, "")
	folder := os.Getenv("PATH")
	for said, wantsPath := range map[string]bool{"v1.34.0": true, "v1.33.4": false} {
		for _, name := range append([]string{"etcd"}, kubernetesPrograms...) {
			if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\necho Kubernetes "+said), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		if programs, err := installer.Programs(t.Context(), Current); err != nil || (filepath.Dir(programs["etcd"]) == folder) != wantsPath {
			t.Errorf("with %s on PATH: %v, %v", said, programs, err)
		}
	}
}
