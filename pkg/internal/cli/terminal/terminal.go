// Package terminal knows which streams are terminals, and owns the progress line.
package terminal

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Streams are a command's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

func descriptor(stream any) (int, bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, false
	}
	fd := int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// Is reports whether the stream is a terminal.
func Is(stream any) bool {
	_, isTerminal := descriptor(stream)
	return isTerminal
}

// CanAsk reports whether a person can see a question and answer it.
func (s Streams) CanAsk() bool { return Is(s.In) && Is(s.Err) }

func width(stream io.Writer) int {
	const assumed = 80
	fd, isTerminal := descriptor(stream)
	if !isTerminal {
		return 0
	}
	if columns, _, err := term.GetSize(fd); err == nil && columns > 0 {
		return columns
	}
	return assumed
}

func takesEscapes(stream io.Writer) bool { return Is(stream) && os.Getenv("TERM") != "dumb" }

// Style is how to print to this stream.
func Style(stream io.Writer, format render.Format, now time.Time) render.Style {
	return render.Style{Format: format, Now: now, Width: width(stream), Colour: takesEscapes(stream) && os.Getenv("NO_COLOR") == ""}
}

// Progress returns a function that shows a status in place of the last one, or
// with an empty status clears the line. It shows nothing except on a terminal.
func Progress(stream io.Writer) func(status string) {
	if !takesEscapes(stream) {
		return func(string) {}
	}
	var mutex sync.Mutex
	shown := 0
	return func(status string) {
		mutex.Lock()
		defer mutex.Unlock()
		line := []rune(text.Escape(redact.Text(status)))
		line = line[:min(len(line), width(stream)-1)]
		// Spaces erase the old line, so NO_COLOR output has no escape sequence at all.
		if shown+len(line) > 0 {
			fmt.Fprintf(stream, "\r%*s\r%s", shown, "", string(line))
		}
		shown = len(line)
	}
}
