// Package table loads knowledge that is embedded as a YAML list of rows.
package table

import (
	"errors"
	"fmt"
	"sync"

	"sigs.k8s.io/yaml"
)

// Lazy returns a function that gives the rows. It decodes them on its first
// call, which keeps the plugin's start quick. An unknown field panics: the data is embedded, and tested.
func Lazy[Row any](name string, data []byte) func() []Row {
	return sync.OnceValue(func() []Row {
		var rows []Row
		if err := yaml.UnmarshalStrict(data, &rows); err != nil {
			panic(name + ": " + err.Error())
		}
		return rows
	})
}

// Signature is what every row that recognises a message embeds.
type Signature struct {
	Pattern Pattern `json:"pattern"`
	// Example is a message that the row recognises.
	Example string `json:"example"`
	// Source is where the wording comes from.
	Source string `json:"source"`
}

func (s Signature) signature() Signature { return s }

// Check is for a table's test. It reports each row that lacks a source or an
// example, or that recognises says is not the one chosen for its own example.
func Check[Row interface{ signature() Signature }](rows []Row, recognises func(index int, row Row) bool) error {
	if len(rows) == 0 {
		return errors.New("the table has no rows")
	}
	var faults []error
	for i, row := range rows {
		signature := row.signature()
		switch {
		case signature.Source == "":
			faults = append(faults, fmt.Errorf("row %d has no source", i+1))
		case signature.Example == "":
			faults = append(faults, fmt.Errorf("row %d has no example", i+1))
		case !recognises(i, row):
			faults = append(faults, fmt.Errorf("row %d does not recognise its example %q", i+1, signature.Example))
		}
	}
	return errors.Join(faults...)
}
