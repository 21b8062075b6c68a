package facts

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
)

// Patterns compile on first use, and a misspelt fact would silently mean nothing.
func TestEverySignatureIsSound(t *testing.T) {
	declarations, err := os.ReadFile("fact.go")
	if err != nil {
		t.Fatal(err)
	}
	set := signatures()
	for _, row := range slices.Concat(set.events, set.conditions, set.taints, set.operations, set.logs) {
		hasSubject := row.About == "" || row.Log != "" || row.Pattern.HasGroup(row.About)
		row.Pattern.Match("") // it panics if it does not compile
		if row.Source == "" || !hasSubject || !strings.Contains(string(declarations), `Type = "`+string(row.Fact)+`"`) {
			t.Errorf("%+v lacks a source, a subject or a known fact", row)
		}
		if slices.Contains(set.logs, row) && (row.Log == "" || row.About == "") {
			t.Errorf("%+v does not say what it matches, or about what", row)
		}
	}
}

func TestEverySignatureRecognisesItsExample(t *testing.T) {
	err := table.Check(signatureRows(), func(_ int, row *signature) bool {
		switch {
		case row.Event != "":
			_, chosen := readEvent(row.Of, row.Event, row.Example)
			return chosen == row
		case row.Condition != "":
			return readCondition(row.Condition, row.Example).Is(row.Fact)
		case row.Operation != "":
			return readOperation(row.Example).Is(row.Fact)
		case row.Taint != "":
			return readTaint(row.Example).Is(row.Fact)
		}
		message, fields := row.Example, map[string]string{}
		maps.Copy(fields, row.When)
		if field := row.Fields["message"]; field != "" {
			message = row.Log
			fields[field] = row.Example
		}
		_, chosen := readLog(message, fields)
		return chosen == row
	})
	if err != nil {
		t.Error(err)
	}
}
