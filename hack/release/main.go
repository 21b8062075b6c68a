// Command release makes the krew templates, the archives and the krew index from plugins.yaml.
// It is a module of its own, because krew requires a client-go that outranks ours.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
)

func main() {
	root := flag.String("root", "../..", "the repository")
	var wanted release
	flag.StringVar(&wanted.version, "version", "", "dist: the version, such as v0.1.0")
	flag.StringVar(&wanted.baseURL, "base-url", "", "dist: where the archives will be served")
	flag.StringVar(&wanted.folder, "out", "dist", "dist: the folder to fill, from the repository")
	platforms := flag.String("platforms", "", "dist: only these, such as linux/amd64,darwin/arm64")
	flag.Parse()
	wanted.platforms = strings.Fields(strings.ReplaceAll(*platforms, ",", " "))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *root, flag.Arg(0), wanted)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, root, command string, wanted release) error {
	project, err := load(root)
	if err != nil {
		return err
	}
	switch command {
	case "templates":
		for _, each := range project.Plugins {
			template, err := project.template(each)
			if err == nil {
				err = os.WriteFile(filepath.Join(root, each.Template), template, 0o644)
			}
			if err != nil {
				return err
			}
		}
		return nil
	case "compile":
		return project.compile(ctx, root)
	case "dist":
		return project.dist(ctx, root, wanted)
	default:
		return errors.New("give `templates`, `compile` or `dist`, after the flags")
	}
}
