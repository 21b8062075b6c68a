package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/capture"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/engine"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// replay is a capture that stands in for the cluster.
type replay struct {
	*capture.Capture
	path string
}

// captureFlags are for the commands that read no other kind of file.
type captureFlags struct {
	paths   []string
	offline bool
}

func addCaptureFlags(set *pflag.FlagSet) *captureFlags {
	f := &captureFlags{}
	set.StringArrayVar(&f.paths, "from", nil, "Read this capture `file`, or - for standard input, in place of a cluster")
	addImpliedOffline(set, &f.offline)
	return f
}

func addImpliedOffline(set *pflag.FlagSet, offline *bool) {
	set.BoolVar(offline, "offline", false, "Read no cluster; a capture implies it")
	set.Lookup("offline").Hidden = true
}

func (a *app) openOnlyCapture(f *captureFlags) error {
	for _, path := range f.paths {
		if err := a.openCapture(path); err != nil {
			return err
		}
	}
	if f.offline && a.replay == nil {
		return errors.New("--offline needs a capture: give it with --from")
	}
	return nil
}

// openCaptureAmong returns the other paths.
func (a *app) openCaptureAmong(paths []string) (others []string, err error) {
	for _, path := range paths {
		if !a.isCapture(path) {
			others = append(others, path)
		} else if err := a.openCapture(path); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// isCapture looks at a file's start, and uses nothing of it up.
func (a *app) isCapture(path string) bool {
	var content *bufio.Reader
	if path == "-" {
		content = bufio.NewReaderSize(a.streams.In, capture.OpeningBytes)
		a.streams.In = content
	} else if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	} else if file, err := os.Open(path); err != nil {
		return false
	} else {
		defer file.Close()
		content = bufio.NewReaderSize(file, capture.OpeningBytes)
	}
	start, _ := content.Peek(capture.OpeningBytes)
	return capture.Opens(start)
}

func (a *app) openCapture(path string) error {
	if path == "" {
		return errors.New("--from is empty: give a capture")
	} else if a.replay != nil {
		return errors.New("give --from only one capture")
	}
	content := a.streams.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		defer file.Close()
		content = file
	}
	read, err := capture.Read(content)
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", path, err)
	}
	a.replay = &replay{read, path}
	return nil
}

func (r *replay) note(scope *v1.Scope) {
	scope.Files, scope.CapturedAt = slices.Concat([]string{r.path}, scope.Files), r.Time.UTC().Truncate(time.Second)
}

func (a *app) replayNamespace() string {
	return cmp.Or(*a.cluster.Namespace, a.replay.Namespace, a.replay.CurrentNamespace, "default")
}

// useReplay takes the place of connecting.
func (a *app) useReplay(job *engine.Job) (*session, error) {
	switch {
	case job.Apply || job.SavePlan != "" || job.Reviewed != nil:
		return nil, errors.New("a capture can never be applied to, or planned from: run this on the cluster, without it")
	case len(a.etcd.Endpoints) > 0 || len(job.Others) > 0:
		return nil, errors.New("with a capture, no cluster is read: leave out --etcd-endpoints and --other-context")
	}
	a.replay.note(&job.Scope)
	job.Capture, job.Scope.Offline = a.replay.Capture, false
	return &session{namespace: a.replayNamespace(), context: a.replay.Cluster.Name, time: a.replay.Time}, nil
}

func (a *app) commands() shell.Commands {
	commands := a.cluster.commands()
	if a.replay != nil {
		commands.Capture = a.replay.path
	}
	return commands
}
