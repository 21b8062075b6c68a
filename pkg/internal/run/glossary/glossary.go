// Package glossary says what each code in a report means.
package glossary

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// `make generate` takes this from the manual's tables.
//
//go:embed glossary.json
var encoded []byte

// All returns every term. A code has one for each command that describes it.
var All = sync.OnceValue(func() (terms []v1.Term) {
	if err := json.Unmarshal(encoded, &terms); err != nil {
		panic(err)
	}
	return terms
})

// Codes lists them in order.
func Codes() []string {
	return slices.Compact(slices.Sorted(slices.Values(lists.Map(All(), func(term v1.Term) string { return term.Code }))))
}

// Lookup takes a code in any case.
func Lookup(code string) ([]v1.Term, error) {
	code = strings.ToLower(code)
	if terms := lists.Filter(All(), func(term v1.Term) bool { return term.Code == code }); len(terms) > 0 {
		return terms, nil
	}
	if alike := lists.Filter(Codes(), func(known string) bool { return strings.Contains(known, code) }); len(alike) > 0 {
		return nil, fmt.Errorf("there is no code %q, but there is %s", code, text.Some(alike))
	}
	return nil, fmt.Errorf("there is no code %q: `kubectl fix explain` lists them", code)
}
