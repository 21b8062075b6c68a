package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// download fetches the projects' own builds, and checks each against its published checksum.
func (i *Installer) download(ctx context.Context, release, folder string) error {
	bin := filepath.Join(folder, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, name := range append([]string{"kubeadm", "kubelet"}, kubernetesPrograms...) {
		address := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", i.KubernetesURL, release, runtime.GOARCH, name)
		content, err := fetchChecked(ctx, address, address+".sha256")
		if err == nil {
			err = os.WriteFile(filepath.Join(bin, name), content, 0o755)
		}
		if err != nil {
			return err
		}
	}
	etcd := oldEtcd
	if needsCurrentEtcd(release) {
		etcd = currentEtcd
	}
	base := i.EtcdURL + "/v" + etcd
	archive, err := fetchChecked(ctx, fmt.Sprintf("%s/etcd-v%s-linux-%s.tar.gz", base, etcd, runtime.GOARCH), base+"/SHA256SUMS")
	if err != nil {
		return err
	}
	return unpackEtcd(archive, bin)
}

// fetchChecked takes a bare checksum, or a list in the format of sha256sum.
func fetchChecked(ctx context.Context, address, checksums string) ([]byte, error) {
	published, err := fetch(ctx, checksums)
	if err != nil {
		return nil, err
	}
	content, err := fetch(ctx, address)
	if err != nil {
		return nil, err
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	for line := range strings.Lines(string(published)) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] == sum && (len(fields) == 1 || path.Base(fields[1]) == path.Base(address)) {
			return content, nil
		}
	}
	return nil, fmt.Errorf("%s does not match its checksum in %s", address, checksums)
}

func fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", address, response.Status)
	}
	return io.ReadAll(response.Body)
}

func unpackEtcd(archive []byte, bin string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if name := path.Base(header.Name); header.Typeflag == tar.TypeReg && (name == "etcd" || name == "etcdctl" || name == "etcdutl") {
			content, err := io.ReadAll(files)
			if err == nil {
				err = os.WriteFile(filepath.Join(bin, name), content, 0o755)
			}
			if err != nil {
				return err
			}
		}
	}
}
