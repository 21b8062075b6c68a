package provider

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	_ "time/tzdata" // Windows and slim images have no zones of their own

	"github.com/spf13/pflag"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// LogFiles reads saved logs, whose times may name no zone.
type LogFiles struct {
	app   *app.App
	flags *pflag.FlagSet
	zone  string
}

// NewLogFiles returns the reader with its flags.
func NewLogFiles(a *app.App) *LogFiles {
	f := &LogFiles{app: a, flags: NewFlags()}
	f.flags.StringVar(&f.zone, "log-timezone", "UTC", "The `zone` of log times that name none, such as Europe/Berlin")
	return f
}

// Flags implements Provider.
func (f *LogFiles) Flags() *pflag.FlagSet { return f.flags }

// Files implements FileReader.
func (f *LogFiles) Files() FileKind { return FileKind{Name: "logs", IsEnough: true} }

// Reader checks the flags. The caller gives it a sink.
func (f *LogFiles) Reader() (*files.Reader, error) {
	zone, err := time.LoadLocation(f.zone)
	if err != nil {
		return nil, fmt.Errorf("--log-timezone: %w: give UTC, Local, or a name such as Europe/Berlin", err)
	}
	cut := func(name string) {
		f.app.Warn(name + " is cut off: its gzip ends early, so its last lines are missing")
	}
	return &files.Reader{Stdin: f.app.Streams.In, Zone: zone, Cut: cut}, nil
}

// logLines provides the lines of Kubernetes' own components that a diagnosis has a key for.
type logLines struct{ *LogFiles }

func (p logLines) Provide(ctx context.Context, order *Order) error {
	reader, err := p.Reader()
	if err != nil || len(order.Files) == 0 {
		return err
	}
	digest := &evidence.Digest{Key: order.Definition.LogKey}
	reader.Sink = digest
	_, err = p.Read(ctx, reader, order.Files)
	order.Evidence.LogLines = digest.Lines()
	return err
}

// programLogs provides a summary of each log, whatever its format.
type programLogs struct{ *LogFiles }

func (p programLogs) Provide(ctx context.Context, order *Order) error {
	reader, err := p.Reader()
	if err != nil || len(order.Files) == 0 {
		return err
	}
	var skipped []string
	reader.Skipped = func(path string) { skipped = append(skipped, path) }
	err = reader.EachText(ctx, order.Files, func(name string, log io.Reader) error {
		summary, err := logscan.Scan(log)
		summary.Name = name
		order.Evidence.ProgramLogs = append(order.Evidence.ProgramLogs, summary)
		return err
	})
	if len(skipped) > 0 {
		p.app.Warn("skipped " + text.Some(skipped) + ": empty, or not text")
	}
	return err
}

// Read shows its progress, and warns of what it had to skip.
func (f *LogFiles) Read(ctx context.Context, reader *files.Reader, paths []string) ([]v1.EvidenceFile, error) {
	show := terminal.Progress(f.app.Streams.Err)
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
	for _, passedOver := range [][]string{skipped, unknown} {
		if len(passedOver) > 0 {
			f.app.Warn("skipped " + text.Some(passedOver) + ": cut off, malformed, or of no known kind")
		}
	}
	return read, err
}

func progressBar(done, total int64) string {
	const cells = 30
	if total == 0 {
		return fmt.Sprintf("Reading: %d MB", done/1e6)
	}
	filled := int(min(done, total) * cells / total)
	return fmt.Sprintf("Reading [%s%s] %d of %d MB", strings.Repeat("#", filled), strings.Repeat("-", cells-filled), done/1e6, total/1e6)
}
