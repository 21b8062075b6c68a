package internal

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kubectl-fix/kubectl-fix/pkg/internal/"

// layers are the folders here, from the bottom. A package imports its own layer or a lower one.
var layers = []string{"util", "model", "evidence", "cluster", "contract", "inspect", "diagnose", "run", "cli"}

// confined names imports that a lower rank does not make harmless, and the only packages that may have them.
var confined = map[string]string{
	module + "evidence/kube":                              `evidence/(live|etcd/podexec)|run/(execute|engine)|cli(/.*)?`,
	module + "evidence/live":                              `run/(execute|engine)|cli(/.*)?`,
	module + "evidence/etcd/(direct|podexec)":             `cli(/.*)?`,
	module + "evidence/aws/(sdk|saved)":                   `cli(/.*)?`,
	module + "run/execute":                                `run/engine|cli/(fix|casetest)`,
	`github.com/aws/.*`:                                   `evidence/aws/sdk`,
	`github.com/spf13/.*|k8s.io/cli-runtime/.*`:           `cli(/.*)?`,
	`k8s.io/client-go/(rest|kubernetes|dynamic|tools/.*)`: `evidence/(kube|live)|cli(/.*)?`,
}

// sources calls visit for each file that is not a test. A package is named from this folder.
func sources(t *testing.T, visit func(packageName, file string)) {
	t.Helper()
	err := filepath.WalkDir("..", func(file string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			visit(strings.TrimPrefix(filepath.ToSlash(filepath.Dir(file)), "../internal/"), file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// imports returns each package's imports.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	sources(t, func(packageName, file string) {
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range parsed.Imports {
			if imported := strings.Trim(spec.Path.Value, `"`); !slices.Contains(all[packageName], imported) {
				all[packageName] = append(all[packageName], imported)
			}
		}
	})
	return all
}

func matches(pattern, s string) bool { return regexp.MustCompile("^(" + pattern + ")$").MatchString(s) }

func rank(packageName string) int {
	layer, _, _ := strings.Cut(packageName, "/")
	return slices.Index(layers, layer)
}

func TestImportsPointDownwards(t *testing.T) {
	for packageName, imported := range imports(t) {
		if strings.HasPrefix(packageName, "../") {
			continue
		}
		if rank(packageName) < 0 {
			t.Errorf("%s is in none of the layers %v", packageName, layers)
		}
		for _, each := range imported {
			if own, isOwn := strings.CutPrefix(each, module); isOwn && rank(own) > rank(packageName) {
				t.Errorf("%s imports %s, which is in a higher layer", packageName, own)
			}
		}
	}
}

func TestDiagnosesDoNotImportEachOther(t *testing.T) {
	folder := regexp.MustCompile(`^diagnose/[^/]+`)
	for packageName, imported := range imports(t) {
		home := folder.FindString(packageName)
		if home == "" || home == "diagnose/all" {
			continue
		}
		for _, each := range imported {
			if other := folder.FindString(strings.TrimPrefix(each, module)); other != "" && other != home {
				t.Errorf("%s imports %s: what they share belongs in inspect or cluster", packageName, other)
			}
		}
	}
}

func TestConfinedImports(t *testing.T) {
	for packageName, imported := range imports(t) {
		for _, each := range imported {
			if packageName == "../api/v1" && strings.Contains(each, ".") {
				t.Errorf("%s imports %s: the public types need only the standard library", packageName, each)
			}
			for pattern, allowed := range confined {
				if matches(pattern, each) && !matches(allowed, packageName) {
					t.Errorf("%s imports %s, which is only for %s", packageName, each, allowed)
				}
			}
		}
	}
}

func TestWhyEvictedDoesNotImportTheExecutor(t *testing.T) {
	all := imports(t)
	var reaches func(from string) bool
	reaches = func(from string) bool {
		return from == "run/execute" || slices.ContainsFunc(all[from], func(imported string) bool {
			own, isOwn := strings.CutPrefix(imported, module)
			return isOwn && reaches(own)
		})
	}
	if reaches("../cmd/whyevicted") {
		t.Error("why-evicted imports the executor")
	}
	if !reaches("../cmd/fix") {
		t.Error("this test does not even find the executor in kubectl fix")
	}
}

func TestOnlyTheExecutorWrites(t *testing.T) {
	write := regexp.MustCompile(`Method(Post|Put|Patch|Delete)|"(POST|PUT|PATCH|DELETE)"|\betcd\.Client\b[^.]`)
	// The others only ask, carry requests, hand the etcd client on, or stand in for a server.
	const allowed = `run/execute/.*|evidence/live/review.go|evidence/kube/exec.go|run/engine/cluster.go|cli/fix/(cluster|etcd).go|cli/casetest/.*`
	found := false
	sources(t, func(packageName, file string) {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if !write.Match(content) {
			return
		}
		found = true
		if !matches(allowed, path.Join(packageName, filepath.Base(file))) {
			t.Errorf("%s has the means to write", file)
		}
	})
	if !found {
		t.Error("the pattern does not even match the executor")
	}
}

func TestTheCourseOfARunNamesNoCodeAndNoCommand(t *testing.T) {
	particular := regexp.MustCompile(`v1\.Code[A-Z]\w*|Scope\.Command [!=]=|scope\.Command [!=]=`)
	sources(t, func(packageName, file string) {
		if !matches(`run/(engine|triage|plan|execute)|cli/(render|guide)`, packageName) {
			return
		}
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if found := particular.Find(content); found != nil {
			t.Errorf("%s has %s: say it in the code's declaration, or in the definition", file, found)
		}
	})
}
