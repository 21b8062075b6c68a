package eviction

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Patterns compile on first use, and a misspelt fact would silently mean nothing.
func TestEverySignatureIsSound(t *testing.T) {
	declarations, err := os.ReadFile("fact.go")
	if err != nil {
		t.Fatal(err)
	}
	set := signatures()
	for _, row := range slices.Concat(set.events, set.conditions, set.taints, set.logs) {
		hasSubject := row.About == "" || row.Log != "" || slices.Contains(row.compiled().SubexpNames(), row.About)
		if row.compiled() == nil || row.Source == "" || !hasSubject || !strings.Contains(string(declarations), `factKind = "`+string(row.Fact)+`"`) {
			t.Errorf("%+v lacks a source, a subject or a known fact", row)
		}
		if slices.Contains(set.logs, row) && (row.Log == "" || row.About == "") {
			t.Errorf("%+v does not say what it matches, or about what", row)
		}
	}
}
