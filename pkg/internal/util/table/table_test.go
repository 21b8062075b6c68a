package table

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

type row struct {
	Signature
	Cause string `json:"cause"`
}

func matchesExample(_ int, r row) bool {
	_, isMatch := r.Pattern.Match(r.Example)
	return isMatch
}

func TestAnUnknownFieldFailsOnFirstUse(t *testing.T) {
	rows := Lazy[row]("rows.yaml", []byte(`[{cuase: a}]`))
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "rows.yaml") || !strings.Contains(got, "cuase") {
			t.Errorf("got %s", got)
		}
	}()
	rows()
}

func TestCheckNamesEachUnsoundRow(t *testing.T) {
	rows := Lazy[row]("rows.yaml", []byte(`
- {pattern: a, example: a, source: s}
- {pattern: a, example: a}
- {pattern: a, source: s}
- {pattern: a, example: b, source: s}
- {example: b, source: s}`))
	want := "row 2 has no source\nrow 3 has no example\nrow 4 does not recognise its example \"b\""
	if got := fmt.Sprint(Check(rows(), matchesExample)); got != want {
		t.Errorf("got %s", got)
	}
	if Check(nil, matchesExample) == nil {
		t.Error("an empty table passes")
	}
}

func TestGroupsMayShareAName(t *testing.T) {
	pattern := Lazy[row]("rows.yaml", []byte(`[{pattern: 'a (?P<node>\w+)|b (?P<node>\w+)(?P<rest>.*)'}]`))()[0].Pattern
	for _, message := range []string{"a one", "b one"} {
		if got, _ := pattern.Match(message); !maps.Equal(got, map[string]string{"node": "one"}) {
			t.Errorf("%s: got %v", message, got)
		}
	}
	if !pattern.HasGroup("rest") || pattern.HasGroup("pod") {
		t.Error("HasGroup is wrong")
	}
}
