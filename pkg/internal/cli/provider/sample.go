package provider

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws/saved"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/capture"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/offline"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/input"
)

// sampleBytes is how much of a file tells what it is.
const sampleBytes = 256 << 10

// Sample is what the start of a file says of it. It is empty for a folder, a named pipe, and what cannot be read.
type Sample struct {
	v1.EvidenceFile
	// Text is that start, without its compression and its encoding.
	Text               []byte
	IsCapture, HasPods bool
	// Unknown says why the file is of no kind that Kubernetes or a cloud writes, or is nil.
	Unknown error
}

// SampleOf uses nothing of the file up.
func SampleOf(ctx context.Context, a *app.App, path string) Sample {
	start := startOf(ctx, a, path)
	sample := Sample{IsCapture: capture.Opens(start[:min(len(start), capture.OpeningBytes)])}
	if start == nil || sample.IsCapture {
		return sample
	}
	stdin := []string{"-"}
	_ = (&files.Reader{Stdin: bytes.NewReader(start)}).EachText(ctx, stdin, func(_ string, text io.Reader) (err error) {
		sample.Text, err = io.ReadAll(io.LimitReader(text, sampleBytes))
		return err
	}) // what is not text has none
	if new(saved.Files).Recognises(sample.Text) {
		sample.Kinds = []string{files.KindAWS}
		return sample
	}
	objects := &offline.Collector{}
	read, err := (&files.Reader{Stdin: bytes.NewReader(start), Sink: objects}).Read(ctx, stdin)
	if sample.Unknown = err; err == nil {
		sample.EvidenceFile, sample.HasPods = read[0], objects.HasPods()
	}
	return sample
}

func startOf(ctx context.Context, a *app.App, path string) []byte {
	if path == "-" {
		buffered := bufio.NewReaderSize(input.Interruptible(ctx, a.Streams.In), sampleBytes)
		a.Streams.In = buffered
		start, _ := buffered.Peek(sampleBytes) // its reader will meet the error again
		return start
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil // its reader will say why
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, sampleBytes))
	return start
}

// IsFolder reports whether the path names one.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && path != "-" && info.IsDir()
}

// Is reports whether any of the file is of this kind.
func (s Sample) Is(kind string) bool { return slices.Contains(s.Kinds, kind) }

// isObjects is false for a log that merely quotes an object.
func (s Sample) isObjects() bool {
	return s.Is(files.KindDescription) || ((s.Is(files.KindObjects) || s.Is(files.KindTable)) && !s.Is(files.KindLog) && s.FirstSkipped != 1)
}
