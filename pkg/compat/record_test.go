// Package compat holds the product against a record of the last release: its Go
// API, its commands and flags, its exit codes and its JSON schema. An addition
// passes. A removal or a change fails.
//
// At each release, renew the record from the released commit, and commit testdata:
//
//	go test ./pkg/compat -update
//
// That only adds to the record. It writes nothing while a comparison fails.
package compat

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new to the record in testdata")

// record maps the name of each thing that is promised to what is promised of it.
type record map[string]string

const (
	// exists is the promise for a thing that only has to be there.
	exists    = "exists"
	separator = " => "
)

func readRecord(t *testing.T, path string) record {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	stored := record{}
	for line := range strings.Lines(string(content)) {
		name, promise, _ := strings.Cut(strings.TrimRight(line, "\r\n"), separator)
		stored[name] = promise
	}
	if len(stored) == 0 && !*update {
		t.Fatalf("%s is empty", path)
	}
	return stored
}

func (r record) String() string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r)) {
		lines.WriteString(name + separator + r[name] + "\n")
	}
	return lines.String()
}

func breaches(released, current record) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(released)) {
		promise, isKept := current[name]
		if !isKept {
			found = append(found, fmt.Sprintf("%s was released, and is gone", name))
		} else if promise != released[name] {
			found = append(found, fmt.Sprintf("%s was released as %s, and is %s", name, released[name], promise))
		}
	}
	return found
}

func holdAgainstRelease(t *testing.T, file string, current record) {
	t.Helper()
	path := filepath.Join("testdata", file)
	for _, breach := range breaches(readRecord(t, path), current) {
		t.Error(breach)
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(path, []byte(current.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyAdditionsPass(t *testing.T) {
	got := breaches(record{"kept": "1", "changed": "1", "removed": "1"}, record{"kept": "1", "changed": "2", "added": "1"})
	want := []string{"changed was released as 1, and is 2", "removed was released, and is gone"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
