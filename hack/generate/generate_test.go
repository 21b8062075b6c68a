package main

import (
	"os"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../..")
	for path := range generated {
		want, err := contentOf(path)
		if got, _ := os.ReadFile(path); err != nil || string(got) != string(want) {
			t.Errorf("%s has drifted: run `make generate` (%v)", path, err)
		}
	}
}
