package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/util/version"
)

//go:embed goreleaser.yaml.tmpl
var configTemplate string

const checksums = "checksums.txt"

type release struct {
	version, baseURL, folder string
	platforms                []string
}

func (r *release) check(known []string) error {
	if _, err := version.ParseSemantic(r.version); err != nil || !strings.HasPrefix(r.version, "v") {
		return fmt.Errorf("VERSION is %q: give one such as v0.1.0", r.version)
	}
	if address, err := url.Parse(r.baseURL); err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return fmt.Errorf("BASE_URL is %q: give the http or https address from which the archives will be served", r.baseURL)
	}
	for _, platform := range r.platforms {
		if !slices.Contains(known, platform) {
			return fmt.Errorf("PLATFORMS has %q: the platforms are %s", platform, strings.Join(known, ", "))
		}
	}
	if len(r.platforms) == 0 {
		r.platforms = known
	}
	r.platforms = slices.Compact(slices.Sorted(slices.Values(r.platforms)))
	return nil
}

func (p *project) dist(ctx context.Context, root string, r release) error {
	if err := r.check(p.Platforms); err != nil {
		return err
	}
	if !filepath.IsAbs(r.folder) {
		r.folder = filepath.Join(root, r.folder)
	}
	scratch, err := os.MkdirTemp("", "dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	built, err := p.build(ctx, root, scratch, r)
	if err != nil {
		return err
	}
	listed, err := os.ReadFile(filepath.Join(built, checksums))
	if err != nil {
		return err
	}
	sums, files := map[string]string{}, map[string][]byte{checksums: listed}
	for line := range strings.Lines(string(listed)) {
		sum, archive, _ := strings.Cut(strings.TrimSpace(line), "  ")
		sums[archive] = sum
	}
	for _, each := range p.Plugins {
		for _, platform := range r.platforms {
			archive := each.archive(r.version, platform)
			if files[archive], err = os.ReadFile(filepath.Join(built, archive)); err != nil {
				return err
			}
		}
		if files[filepath.Join("plugins", each.Name+".yaml")], err = p.manifest(each, r, sums); err != nil {
			return err
		}
	}
	return fill(r.folder, files)
}

// fill takes out the archives of an earlier run, which the checksums no longer list.
func fill(folder string, files map[string][]byte) error {
	err := os.MkdirAll(filepath.Join(folder, "plugins"), 0o755)
	earlier, _ := filepath.Glob(filepath.Join(folder, "kubectl-*_v*_*"))
	for _, archive := range earlier {
		err = errors.Join(err, os.Remove(archive))
	}
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
	return err
}

// build returns the folder with GoReleaser's output.
func (p *project) build(ctx context.Context, root, scratch string, r release) (string, error) {
	folder, configPath := filepath.Join(scratch, "out"), filepath.Join(scratch, "goreleaser.yaml")
	var config bytes.Buffer
	err := template.Must(template.New("").Delims("<<", ">>").Parse(configTemplate)).Execute(&config, struct {
		Folder, Version, Targets string
		Plugins                  []plugin
	}{folder, r.version, strings.ReplaceAll(strings.Join(r.platforms, ", "), "/", "_"), p.Plugins})
	if err := errors.Join(err, os.WriteFile(configPath, config.Bytes(), 0o600)); err != nil {
		return "", err
	}
	program, err := goreleaser(ctx)
	if err != nil {
		return "", err
	}
	// As a snapshot it needs no tag, and publishes nothing.
	command := exec.CommandContext(ctx, program, "release", "--snapshot", "--timeout", "2h", "--config", configPath)
	command.Dir, command.Stdout, command.Stderr = root, os.Stderr, os.Stderr
	return folder, command.Run()
}

// goreleaser takes it from PATH, or else installs it into the cache.
func goreleaser(ctx context.Context) (string, error) {
	if program, err := exec.LookPath("goreleaser"); err == nil {
		return program, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "kubectl-fix-goreleaser")
	program := filepath.Join(prefix, "bin", "goreleaser")
	if _, err := exec.LookPath(program); err == nil {
		return program, nil
	}
	install := exec.CommandContext(ctx, "micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "goreleaser>=2.11,<3")
	if install.Err != nil {
		install = exec.CommandContext(ctx, "go", "install", "github.com/goreleaser/goreleaser/v2@v2.11.2")
		install.Env = append(os.Environ(), "GOBIN="+filepath.Dir(program))
	}
	fmt.Fprintln(os.Stderr, "Installing GoReleaser into", prefix)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("put GoReleaser 2 on PATH; installing it failed: %w\n%s", err, output)
	}
	return program, nil
}
