package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/gofrs/flock"
)

// BuildPlugins builds this module's plugins into the folder.
func BuildPlugins(ctx context.Context, folder string) error {
	const commands = "github.com/kubectl-fix/kubectl-fix/cmd/"
	return Build(ctx, folder, ".", commands+"kubectl-fix", commands+"kubectl-why_evicted")
}

// BuildStandIn builds the program "standin", which runs in pods, into the folder.
func BuildStandIn(ctx context.Context, folder string) error {
	return Build(ctx, folder, ".", "github.com/kubectl-fix/kubectl-fix/hack/internal/standin/standin")
}

// Build builds the programs, as seen from a folder of their module, and copies them into another.
// It keeps them in the cache, as Go does not link again what is already in place.
func Build(ctx context.Context, into, from string, programs ...string) error {
	installer, err := NewInstaller(os.Stderr)
	if err != nil {
		return err
	}
	kept := filepath.Join(installer.Cache, "built")
	if err := os.MkdirAll(kept, 0o750); err != nil {
		return err
	}
	lock := flock.New(kept + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	build := exec.CommandContext(ctx, "go", append([]string{"build", "-o", kept + string(filepath.Separator)}, programs...)...)
	build.Dir, build.Env = from, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %v: %w\n%s", programs, err, output)
	}
	for _, program := range programs {
		content, readErr := os.ReadFile(filepath.Join(kept, path.Base(program)))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(into, path.Base(program)), content, 0o755))
	}
	return err
}
