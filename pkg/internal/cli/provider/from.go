package provider

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/capture"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/input"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// FileKind describes the files that a command takes besides a capture. The zero value is none.
type FileKind struct {
	// Name completes "Also read".
	Name string
	// IsEnough means that they can be diagnosed without a cluster.
	IsEnough bool
}

// From is --from and --offline.
type From struct {
	Offline bool
	// Replay is set once Dispatch has found a capture.
	Replay *Replay

	app   *app.App
	flags *pflag.FlagSet
	paths []string
}

// AddFrom adds both flags to a command that takes these kinds of file.
func AddFrom(a *app.App, to *pflag.FlagSet, kinds ...FileKind) *From {
	f := &From{app: a, flags: NewFlags()}
	usage := "Read this capture `file`, or - for standard input, in place of a cluster"
	if len(kinds) > 0 {
		names := lists.Unique(lists.Map(kinds, func(kind FileKind) string { return kind.Name }))
		usage = "Also read " + strings.Join(names, " or ") + " from this `file` or folder, or - for standard input; repeatable"
	}
	f.flags.StringArrayVar(&f.paths, "from", nil, usage)
	f.flags.BoolVar(&f.Offline, "offline", false, "Read only the files, and no cluster")
	// A capture implies it.
	f.flags.Lookup("offline").Hidden = len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind FileKind) bool { return !kind.IsEnough })
	to.AddFlagSet(f.flags)
	return f
}

// Dispatch opens the capture among the paths, if there is one, and returns the others.
// Where the command takes no other kind of file, each must be a capture.
func (f *From) Dispatch(ctx context.Context, kind FileKind) (others []string, err error) {
	for _, path := range f.paths {
		switch {
		case path == "" && kind.Name == "":
			return nil, errors.New("--from is empty: give a capture")
		case path == "":
			return nil, errors.New("--from is empty: give a file, a folder or -")
		case kind.Name != "" && !f.isCapture(ctx, path):
			others = append(others, path)
		case f.Replay != nil:
			return nil, errors.New("give --from only one capture")
		default:
			if f.Replay, err = openReplay(ctx, path, f.app.Streams.In); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case !f.Offline || f.Replay != nil:
		return others, nil
	case !kind.IsEnough:
		return nil, errors.New("--offline needs a capture: give it with --from")
	case len(others) == 0:
		return nil, errors.New("--offline needs evidence: give it with --from")
	default:
		return others, nil
	}
}

// isCapture looks at a file's start, and uses nothing of it up.
func (f *From) isCapture(ctx context.Context, path string) bool {
	if path == "-" {
		buffered := bufio.NewReaderSize(input.Interruptible(ctx, f.app.Streams.In), capture.OpeningBytes)
		f.app.Streams.In = buffered
		return opensCapture(buffered)
	}
	// Opening a pipe would use it up.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false // its reader will say why
	}
	defer file.Close()
	return opensCapture(bufio.NewReaderSize(file, capture.OpeningBytes))
}

func opensCapture(content *bufio.Reader) bool {
	start, _ := content.Peek(capture.OpeningBytes)
	return capture.Opens(start)
}
