package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows and slim images have no zones of their own

	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// fileFlags add saved files to the evidence.
type fileFlags struct {
	paths   []string
	offline bool
	zone    string
}

func addFileFlags(set *pflag.FlagSet) *fileFlags {
	f := &fileFlags{}
	set.StringArrayVar(&f.paths, "from", nil, "Also read this `file` or folder, or - for standard input; repeatable")
	set.BoolVar(&f.offline, "offline", false, "Read only the files, and no cluster")
	set.StringVar(&f.zone, "log-timezone", "UTC", "The `zone` of log times that name none, such as Europe/Berlin")
	return f
}

// fileReader checks the flags, and takes a capture out of them. The caller gives it a sink.
func (a *app) fileReader(f *fileFlags) (*files.Reader, error) {
	zone, err := time.LoadLocation(f.zone)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--log-timezone: %w: give UTC, Local, or a name such as Europe/Berlin", err)
	case slices.Contains(f.paths, ""):
		return nil, errors.New("--from is empty: give a file, a folder or -")
	case f.offline && len(f.paths) == 0:
		return nil, errors.New("--offline needs evidence: give it with --from")
	}
	f.paths, err = a.openCaptureAmong(f.paths)
	return &files.Reader{Stdin: a.streams.In, Zone: zone}, err
}

// readFiles shows its progress, and warns of what it had to skip.
func (a *app) readFiles(ctx context.Context, reader *files.Reader, paths []string) ([]v1.EvidenceFile, error) {
	show := terminal.Progress(a.streams.Err)
	reader.Progress = func(done, total int64) { show(progressBar(done, total)) }
	read, err := reader.Read(ctx, paths)
	show("")
	var skipped, unknown []string
	for _, file := range read {
		if len(file.Kinds) == 0 {
			unknown = append(unknown, file.Path)
		} else if file.SkippedLines > 0 {
			first := strings.TrimSuffix(fmt.Sprintf("%d: %s", file.FirstSkipped, file.FirstProblem), ": ")
			skipped = append(skipped, fmt.Sprintf("%s of %s (the first is line %s)", text.Count(file.SkippedLines, "line"), file.Path, first))
		}
	}
	for _, warning := range lists.Filter([]string{text.Some(skipped), text.Some(unknown)}, func(words string) bool { return words != "" }) {
		a.warn("skipped " + warning + ": cut off, malformed, or of no known kind")
	}
	return read, err
}

func (a *app) warn(message string) { fmt.Fprintln(a.streams.Err, "warning: "+text.Escape(message)) }

func progressBar(done, total int64) string {
	const cells = 30
	if total == 0 {
		return fmt.Sprintf("Reading: %d MB", done/1e6)
	}
	filled := int(min(done, total) * cells / total)
	return fmt.Sprintf("Reading [%s%s] %d of %d MB", strings.Repeat("#", filled), strings.Repeat("-", cells-filled), done/1e6, total/1e6)
}
