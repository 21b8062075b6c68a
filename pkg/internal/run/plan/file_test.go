package plan

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// sample was saved from a real cluster. Every later version must open it whole.
func sample(t *testing.T) []byte {
	content, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestAPlanOpensWholeHoweverItWasSaved(t *testing.T) {
	clean := sample(t)
	asYAML, _ := yaml.JSONToYAML(clean)
	fromPowerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")))
	for name, content := range map[string][]byte{
		"clean": clean, "sorted and compact": fieldpath.Canonical(clean), "YAML": asYAML,
		"BOM": append([]byte("\xef\xbb\xbf"), clean...), "UTF-16 with CRLF": fromPowerShell,
	} {
		if plan, err := Read(bytes.NewReader(content)); err != nil || !fieldpath.Equal(fieldpath.JSON(plan), clean) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoTruncatedPlanOpens(t *testing.T) {
	asYAML, _ := yaml.JSONToYAML(sample(t))
	for _, whole := range [][]byte{bytes.TrimSpace(sample(t)), bytes.TrimSpace(asYAML)} {
		for length := 0; length < len(whole); length += 7 {
			if _, err := Read(bytes.NewReader(whole[:length])); err == nil {
				t.Errorf("opened %d of %d bytes", length, len(whole))
			}
		}
	}
}

func TestANewerFormatSaysSo(t *testing.T) {
	_, err := Read(bytes.NewReader(bytes.Replace(sample(t), []byte("kubectl-fix/v1"), []byte("kubectl-fix/v2"), 1)))
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestSaveReplacesALongerFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plan.json")
	plan, err := Read(bytes.NewReader(sample(t)))
	if err != nil || os.WriteFile(path, bytes.Repeat([]byte("x"), 1<<20), 0o600) != nil || Save(plan, path) != nil {
		t.Fatal("cannot save", err)
	}
	if saved, _ := os.ReadFile(path); !fieldpath.Equal(saved, sample(t)) || bytes.Contains(saved, []byte("xxx")) {
		t.Errorf("saved %.200s", saved)
	}
}
