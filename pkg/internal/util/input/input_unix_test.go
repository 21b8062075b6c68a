//go:build unix

package input

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestANamedPipeIsGivenUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ended, path, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("with no writer: %v", err)
	}

	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pipe, err := Open(ctx, path, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	go cancel()
	if _, err := io.ReadAll(pipe); !errors.Is(err, context.Canceled) {
		t.Errorf("with a silent writer: %v", err)
	}
}
