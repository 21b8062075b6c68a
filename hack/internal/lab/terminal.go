package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/creack/pty"
)

// Terminal is kubectl on a pseudo-terminal. What is written to it is typed.
type Terminal struct {
	*os.File
	command *exec.Cmd
	reading sync.WaitGroup
	// awaited is how much of the screen Await has passed.
	awaited int

	mutex  sync.Mutex
	screen []byte
}

// Terminal starts kubectl on one of this width.
func (s Shell) Terminal(ctx context.Context, columns uint16, args ...string) (*Terminal, error) {
	command := s.Command(ctx, "kubectl", args...)
	file, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: columns})
	if err != nil {
		return nil, err
	}
	t := &Terminal{File: file, command: command}
	t.reading.Go(t.read)
	return t, nil
}

func (t *Terminal) read() {
	buffer := make([]byte, 4096)
	for {
		n, err := t.Read(buffer)
		t.mutex.Lock()
		t.screen = append(t.screen, buffer[:n]...)
		t.mutex.Unlock()
		if err != nil { // that is how the program's end reads
			return
		}
	}
}

func (t *Terminal) shown() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.screen)
}

// Await waits for the text to show, after the text that was awaited last.
func (t *Terminal) Await(ctx context.Context, text string) error {
	return Until(ctx, func() error {
		index := strings.Index(t.shown()[t.awaited:], text)
		if index < 0 {
			return fmt.Errorf("the screen lacks %s:\n%s", text, t.shown())
		}
		t.awaited += index + len(text)
		return nil
	})
}

// Wait returns once the program has ended.
func (t *Terminal) Wait() (screen string, exitCode int) {
	exitCode = ExitCode(t.command.Wait())
	t.reading.Wait()
	return strings.ReplaceAll(t.shown(), "\r\n", "\n"), exitCode
}
