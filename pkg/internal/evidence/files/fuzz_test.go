package files_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzRead checks that any input is either refused or accounted for, and that gzip changes nothing.
func FuzzRead(f *testing.F) {
	for _, s := range samples {
		f.Add(s.content)
		f.Add(disguises["PowerShell"](s.content))
	}
	f.Fuzz(func(t *testing.T, content string) {
		got, summary, err := read(t, content)
		if err == nil && (len(summary.Kinds) == 0 || len(got) > summary.Records) {
			t.Errorf("got %q from %+v", got, summary)
		}
		if strings.HasPrefix(content, "\x1f\x8b") {
			return
		}
		if again, _, againErr := read(t, gzipped(content)); !slices.Equal(got, again) || (err == nil) != (againErr == nil) {
			t.Errorf("got %q, %v, but in gzip %q, %v", got, err, again, againErr)
		}
	})
}

// FuzzAuditShortcut compares the test for a name, which decodes nothing, with decoding every entry.
func FuzzAuditShortcut(f *testing.F) {
	f.Add("web", "alice")
	f.Add(`a","resource":"leases`, `x"},"objectRef":{"resource":"leases"}`)
	f.Add(`a}\`, `","verb":"get`)
	f.Fuzz(func(t *testing.T, name, user string) {
		if !utf8.ValidString(name + user) {
			return
		}
		entry := strings.NewReplacer(`"web"`, jsonString(name), `"alice"`, jsonString(user)).Replace(deletion)
		quick, _, err := read(t, entry+"\n")
		slow, _, slowErr := read(t, strings.Replace(entry, `{"kind":"Event",`, "{", 1)+"\n")
		if err != nil || slowErr != nil || len(quick) != 1 || !slices.Equal(quick, slow) {
			t.Errorf("got %q, %v, but decoded %q, %v", quick, err, slow, slowErr)
		}
	})
}

func jsonString(s string) string {
	encoded, _ := json.Marshal(s) // every string can be
	return string(encoded)
}
