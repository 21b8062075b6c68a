package e2e

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

// screen collects what a program prints to a pseudo-terminal.
type screen struct {
	mutex   sync.Mutex
	content []byte
}

func (s *screen) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return string(s.content)
}

// terminal CODE [CUE]... -- ARG... runs `kubectl fix` on an 80-column
// pseudo-terminal, and prints the screen. The cues are carried out in order:
//
//	?TEXT     wait for the text
//	>TEXT     type it, and Enter
//	^C, ^D    press that
//	!ARG...   run kubectl meanwhile
//	+DURATION think
func terminal(ts *testscript.TestScript, _ bool, args []string) {
	cues, rest := args[1:], []string{}
	for i, arg := range args {
		if arg == "--" {
			cues, rest = args[1:i], args[i+1:]
			break
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	process := exec.CommandContext(ctx, filepath.Join(worldOf(ts).Bin(), "kubectl"), append([]string{"fix"}, rest...)...)
	process.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "KUBECONFIG", "XDG_STATE_HOME", "TERM", "NO_COLOR"} {
		process.Env = append(process.Env, name+"="+ts.Getenv(name))
	}
	tty, err := pty.StartWithSize(process, &pty.Winsize{Rows: 24, Cols: 80})
	ts.Check(err)
	defer tty.Close()
	var shown screen
	var reading sync.WaitGroup
	reading.Go(func() {
		for buffer := make([]byte, 4096); ; {
			n, err := tty.Read(buffer)
			shown.mutex.Lock()
			shown.content = append(shown.content, buffer[:n]...)
			shown.mutex.Unlock()
			if err != nil {
				return
			}
		}
	})
	seen := 0
	for _, cue := range cues {
		switch words := cue[1:]; cue[0] {
		case '?':
			err = lab.Until(ctx, func() error {
				index := strings.Index(shown.String()[seen:], words)
				if index < 0 {
					return errors.New("the screen lacks " + words + ":\n" + shown.String())
				}
				seen += index + len(words)
				return nil
			})
		case '>':
			_, err = fmt.Fprintln(tty, words)
		case '^':
			_, err = tty.Write([]byte{words[0] - '@'})
		case '!':
			_, err = worldOf(ts).Kubectl(ctx, "", append(strings.Fields(words), "-n", ts.Getenv("NS"))...)
		case '+':
			var pause time.Duration
			pause, err = time.ParseDuration(words)
			time.Sleep(pause)
		}
		ts.Check(err)
	}
	code := exitCode(ts, process.Wait())
	reading.Wait()
	fmt.Fprint(ts.Stdout(), strings.ReplaceAll(shown.String(), "\r\n", "\n"))
	if code != args[0] {
		ts.Fatalf("exit code %s, want %s", code, args[0])
	}
}
