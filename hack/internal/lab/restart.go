package lab

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
)

// RestartAPIServer kills the API server, calls meanwhile, and returns once a new one is ready.
func (c *ControlPlane) RestartAPIServer(ctx context.Context, meanwhile func()) error {
	const name = "kube-apiserver"
	index := slices.IndexFunc(c.processes, func(process *exec.Cmd) bool { return filepath.Base(process.Path) == name })
	if index < 0 {
		return errors.New("the API server is not running")
	}
	old := c.processes[index]
	if err := old.Process.Kill(); err != nil {
		return err
	}
	_ = old.Wait() // it was killed
	c.processes = slices.Delete(c.processes, index, index+1)
	meanwhile()
	if err := c.launch(name, old.Args[1:]...); err != nil {
		return err
	}
	return c.Eventually(ctx, "get", "--raw", "/readyz")
}
