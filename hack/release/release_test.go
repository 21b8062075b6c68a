package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	"sigs.k8s.io/krew/pkg/index"
	"sigs.k8s.io/yaml"
)

const root = "../.."

// render does as krew-release-bot does, but for the download.
func render(t *testing.T, source string) string {
	var out strings.Builder
	functions := template.FuncMap{"addURIAndSha": func(address, _ string) string { return "uri: " + render(t, address) + "\n    sha256: abc" }}
	if err := template.Must(template.New("").Funcs(functions).Parse(source)).Execute(&out, struct{ TagName string }{"v1.2.3"}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTemplatesAreCurrentAndRender(t *testing.T) {
	project, err := load(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range project.Plugins {
		want, err := project.template(each)
		got, _ := os.ReadFile(filepath.Join(root, each.Template))
		if err != nil || string(got) != string(want) {
			t.Fatalf("%s has drifted from plugins.yaml: run `make generate` (%v)", each.Template, err)
		}
		var manifest index.Plugin
		if err := yaml.UnmarshalStrict([]byte(render(t, string(got))), &manifest); err != nil || len(manifest.Spec.Platforms) != len(project.Platforms) {
			t.Fatalf("%s gives %+v: %v", each.Template, manifest, err)
		}
		for i, platform := range manifest.Spec.Platforms {
			if !strings.HasSuffix(platform.URI, "/v1.2.3/"+each.archive("v1.2.3", project.Platforms[i])) || platform.Sha256 != "abc" {
				t.Errorf("%s has %+v", each.Template, platform)
			}
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for want, wanted := range map[string]release{
		"VERSION":   {version: "0.1.0", baseURL: "https://example.com"},
		"BASE_URL":  {version: "v0.1.0", baseURL: "example.com/files"},
		"PLATFORMS": {version: "v0.1.0", baseURL: "https://example.com", platforms: []string{"plan9/386"}},
	} {
		if err := run(t.Context(), root, "dist", wanted); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%+v gives %v", wanted, err)
		}
	}
}
