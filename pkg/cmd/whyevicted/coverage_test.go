package whyevicted_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// declaredCauses reads the source, so that a new constant cannot be left out of a list.
func declaredCauses(t *testing.T) (causes []string) {
	paths, err := filepath.Glob("../../api/v1/*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, isValue := node.(*ast.ValueSpec)
			if !isValue || spec.Type == nil || types.ExprString(spec.Type) != "Cause" {
				continue
			}
			for _, value := range spec.Values {
				cause, err := strconv.Unquote(types.ExprString(value))
				if err != nil {
					t.Fatalf("%s is not a string literal", spec.Names[0])
				}
				causes = append(causes, cause)
			}
		}
	}
	if len(causes) == 0 {
		t.Fatal("pkg/api/v1 declares no cause")
	}
	return causes
}

// TestCausesAndTheirLookAlikes and TestAWSTellsWhatEndedAnInstance assert what each story wants.
func TestEveryCauseHasAStory(t *testing.T) {
	var wants []string
	for _, s := range stories {
		wants = append(wants, strings.Split(s.want, ", ")...)
	}
	for _, s := range awsStories() {
		wants = append(wants, s.want)
	}
	for _, cause := range declaredCauses(t) {
		if !slices.ContainsFunc(wants, func(want string) bool { return strings.HasPrefix(want, cause+" ") }) {
			t.Errorf("no story has the cause %q", cause)
		}
	}
}
