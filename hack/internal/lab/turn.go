package lab

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// turn is held until the process ends.
var turn *flock.Flock

// awaitTurn lets one package's tests run clusters at a time, whatever `go test -p` says:
// they depend on timing, and a small machine has no room for more.
var awaitTurn = sync.OnceValue(func() error {
	if !testing.Testing() {
		return nil
	}
	installer, err := NewInstaller(os.Stderr)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(installer.Cache, 0o750); err != nil {
		return err
	}
	turn = flock.New(filepath.Join(installer.Cache, "turn.lock"))
	return turn.Lock()
})
