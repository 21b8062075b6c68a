package internal

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/kubectl-fix/kubectl-fix/pkg/internal/"

// Evidence flows one way: source, diagnosis, report, executor, verification.
// Each rule names an import, and the only packages that may have it.
var rules = map[string]string{
	module + "kube":                  `source/live|etcd/podexec|execute|engine|cli`,
	module + "source/live":           `execute|engine|cli`,
	module + "etcd/(direct|podexec)": `cli`,
	module + "aws/(sdk|saved)":       `cli`,
	`github.com/aws/.*`:              `aws/sdk`,
	module + "execute":               `engine`,
	module + "journal":               `engine|cli`,
	module + "engine":                `cli`,
	module + "cli":                   `\.\./cmd/.*`,
	module + "render":                `cli|guide|terminal`,
	module + "terminal":              `cli|\.\./cmd/.*`,
	module + "repair/.*":             `repair/all|cli`,
	`github.com/spf13/.*`:            `cli`,
	`k8s.io/cli-runtime/.*`:          `cli`,
	`k8s.io/client-go/(rest|kubernetes|dynamic|tools/.*)`: `kube|cli`,
}

// sources calls visit for each file that is built into the plugins.
func sources(t *testing.T, visit func(packagePath, file string)) {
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

func matches(pattern, s string) bool { return regexp.MustCompile("^(" + pattern + ")$").MatchString(s) }

func TestImportsFlowOneWay(t *testing.T) {
	sources(t, func(packagePath, file string) {
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range parsed.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if packagePath == "../api/v1" && strings.Contains(imported, ".") {
				t.Errorf("%s imports %s: the public types need only the standard library", file, imported)
			}
			for pattern, allowed := range rules {
				if matches(pattern, imported) && !matches(allowed, packagePath) {
					t.Errorf("%s imports %s, which is only for %s", file, imported, allowed)
				}
			}
		}
	})
}

func TestOnlyTheExecutorWrites(t *testing.T) {
	write := regexp.MustCompile(`Method(Post|Put|Patch|Delete)|"(POST|PUT|PATCH|DELETE)"|\betcd\.Client\b[^.]`)
	found := false
	sources(t, func(packagePath, file string) {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if write.Match(content) {
			// The others only ask, carry requests, or hand the etcd client on.
			if found = true; !matches(`execute/.*|source/live/review.go|kube/exec.go|engine/engine.go|cli/etcd.go`, packagePath+"/"+filepath.Base(file)) {
				t.Errorf("%s has the means to write", file)
			}
		}
	})
	if !found {
		t.Error("the pattern does not even match the executor")
	}
}
