package app

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/installed"
)

func (a *App) completionCommand(plugin string) *cobra.Command {
	command := &cobra.Command{
		Use:   "completion",
		Short: "Install tab completion",
		Long: `Writes the kubectl_complete-* programs through which kubectl completes a
plugin's arguments, for this plugin and its sibling. It needs kubectl 1.26 or
later, with its own completion set up in your shell.`,
		Example: "  kubectl " + plugin + " completion\n  kubectl " + plugin + " completion --dir ~/bin",
		Args:    Exactly(0, ": it serves every shell"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	folder := command.Flags().String("dir", "", "A `folder` on PATH; by default that of the plugin")
	command.RunE = func(*cobra.Command, []string) error {
		if *folder == "" {
			self, err := exec.LookPath(os.Args[0]) // not the target of krew's link, which an upgrade replaces
			if err != nil {
				return fmt.Errorf("cannot tell where the plugin is installed: give --dir (%w)", err)
			}
			*folder = filepath.Dir(self)
		}
		for _, usual := range []string{installed.Fix, installed.WhyEvicted} {
			name := installed.Name(usual)
			if _, err := exec.LookPath("kubectl-" + fileName(name)); err != nil && usual != plugin {
				continue
			}
			path, err := writeShim(*folder, name)
			if err != nil {
				return errors.Join(err, errors.New("give --dir a folder on PATH that you may write to"))
			}
			fmt.Fprintln(a.Streams.Out, "Wrote "+path)
		}
		if !slices.Contains(filepath.SplitList(os.Getenv("PATH")), filepath.Clean(*folder)) {
			a.Warn(*folder + " is not on PATH, so kubectl will not find these")
		}
		return nil
	}
	return command
}

func fileName(plugin string) string { return strings.ReplaceAll(plugin, "-", "_") }

func writeShim(folder, plugin string) (string, error) {
	path := filepath.Join(folder, "kubectl_complete-"+fileName(plugin))
	script := "#!/bin/sh\nexec kubectl-" + fileName(plugin) + " __complete \"$@\"\n"
	if runtime.GOOS == "windows" {
		path, script = path+".cmd", "@kubectl-"+fileName(plugin)+" __complete %*\r\n"
	}
	return path, os.WriteFile(path, []byte(script), 0o755) //nolint:gosec // it is a program
}
