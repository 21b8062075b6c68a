package cmdline

import (
	"slices"
	"strings"
	"testing"
)

func TestFlagsAreReadInEverySpelling(t *testing.T) {
	got := Flags(strings.Fields("app a=b --joined=k=v --apart v --switch -short= --last"))
	want := []Flag{
		{Name: "--joined", Value: "k=v", Index: 2, IsJoined: true},
		{Name: "--apart", Value: "v", Index: 4},
		{Name: "--switch", Value: "-short=", Index: 6},
		{Name: "-short", Index: 6, IsJoined: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAScriptIsSplitIntoWords(t *testing.T) {
	got, isScript := Script([]string{"/bin/bash", "-ec", "cd /; exec app \\\n --a='b c' \"$D\""})
	if want := []string{"cd", "/", "exec", "app", "--a=b c", "$D"}; !isScript || !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if _, isScript := Script([]string{"app", "-c", "config.yaml"}); isScript {
		t.Error("a program's -c is taken for a script")
	}
}
