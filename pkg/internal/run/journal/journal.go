// Package journal keeps the record of every run that writes: one file a run,
// one JSON object a line, each on disk before the write that it announces.
package journal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
)

const (
	format    = "kubectl-fix-journal/v1"
	extension = ".jsonl"
)

// record is one line. The first has Format and Run, and the last has Outcome.
// Between them, each attempt at a step has a line with the result "unknown"
// before its request, and one with the answer after it.
type record struct {
	Format  string          `json:"format,omitempty"`
	Time    time.Time       `json:"time"`
	Run     *v1.Run         `json:"run,omitempty"`
	Step    int             `json:"step,omitempty"` // counted from 1
	Result  v1.Result       `json:"result,omitempty"`
	Detail  string          `json:"detail,omitempty"`
	Prior   json.RawMessage `json:"prior,omitempty"`
	Outcome v1.Outcome      `json:"outcome,omitempty"`
}

// Folder is where journals are kept.
func Folder() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "kubectl-fix"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place for the journal: set XDG_STATE_HOME (%w)", err)
	}
	return filepath.Join(home, ".local", "state", "kubectl-fix"), nil
}

// Journal is the open record of one run.
type Journal struct {
	ID   string
	Path string
	file *os.File
}

// Begin gives the run an ID and records who does what, and where.
func Begin(run v1.Run) (*Journal, error) {
	folder, err := Folder()
	if err != nil {
		return nil, err
	}
	run.Started = time.Now().UTC()
	run.ID = run.Started.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	journal := &Journal{ID: run.ID, Path: filepath.Join(folder, run.ID+extension)}
	if err := journal.create(run); err != nil {
		return nil, fmt.Errorf("cannot write the journal, so nothing was changed: %w; set XDG_STATE_HOME to a folder that you can write", err)
	}
	return journal, nil
}

func (j *Journal) create(run v1.Run) (err error) {
	folder := filepath.Dir(j.Path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if j.file, err = os.OpenFile(j.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600); err != nil {
		return err
	}
	if err := j.append(record{Format: format, Run: &run}); err != nil {
		return errors.Join(err, j.file.Close(), os.Remove(j.Path))
	}
	// The file's name must outlast a power cut too. Not every system can sync a folder.
	if opened, err := os.Open(folder); err == nil {
		_ = opened.Sync()
		_ = opened.Close()
	}
	return nil
}

// Announce records what redact.ForJournal keeps of the object, before a step's request is sent.
func (j *Journal) Announce(index int, prior json.RawMessage) error {
	return j.append(record{Step: index + 1, Result: v1.ResultUnknown, Prior: prior})
}

// Conclude records what became of a step.
func (j *Journal) Conclude(index int, step v1.Action) error {
	return j.append(record{Step: index + 1, Result: step.Result, Detail: step.Detail})
}

// End records the run's outcome and closes the file.
func (j *Journal) End(outcome v1.Outcome) error {
	return errors.Join(j.append(record{Outcome: outcome}), j.file.Close())
}

func (j *Journal) append(line record) error {
	line.Time = time.Now().UTC()
	redact.Document(&line)
	if err := json.NewEncoder(j.file).Encode(line); err != nil {
		return err
	}
	return j.file.Sync()
}
