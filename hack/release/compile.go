package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// compile checks that the plugins build for every platform, and keeps nothing.
func (p *project) compile(ctx context.Context, root string) error {
	for _, platform := range p.Platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		build := exec.CommandContext(ctx, "go", "build", "./cmd/...")
		build.Dir, build.Env = root, append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", platform, err, output)
		}
	}
	return nil
}
