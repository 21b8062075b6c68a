package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/krew/pkg/constants"
	"sigs.k8s.io/krew/pkg/index"
	"sigs.k8s.io/yaml"
)

// project is plugins.yaml.
type project struct {
	Repository string   `json:"repository"`
	Platforms  []string `json:"platforms"`
	Plugins    []plugin `json:"plugins"`
}

type plugin struct {
	Name             string `json:"name"`
	Program          string `json:"program"`
	Template         string `json:"template"`
	ShortDescription string `json:"shortDescription"`
	Description      string `json:"description"`
}

func load(root string) (*project, error) {
	content, err := os.ReadFile(filepath.Join(root, "plugins.yaml"))
	if err != nil {
		return nil, err
	}
	loaded := &project{}
	if err := yaml.UnmarshalStrict(content, loaded); err != nil {
		return nil, fmt.Errorf("plugins.yaml: %w", err)
	}
	return loaded, nil
}

func (p plugin) archive(version, platform string) string {
	name := p.Program + "_" + version + "_" + strings.ReplaceAll(platform, "/", "_")
	if strings.HasPrefix(platform, "windows/") {
		return name + ".zip"
	}
	return name + ".tar.gz"
}

// manifest takes each archive's checksum from sums.
func (p *project) manifest(of plugin, r release, sums map[string]string) ([]byte, error) {
	manifest := index.Plugin{
		TypeMeta:   metav1.TypeMeta{APIVersion: constants.CurrentAPIVersion, Kind: constants.PluginKind},
		ObjectMeta: metav1.ObjectMeta{Name: of.Name},
		Spec:       index.PluginSpec{Version: r.version, Homepage: p.Repository, ShortDescription: of.ShortDescription, Description: of.Description},
	}
	for _, platform := range r.platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		program, archive := of.Program, of.archive(r.version, platform)
		if system == "windows" {
			program += ".exe"
		}
		manifest.Spec.Platforms = append(manifest.Spec.Platforms, index.Platform{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"os": system, "arch": architecture}},
			URI:      strings.TrimSuffix(r.baseURL, "/") + "/" + archive, Sha256: sums[archive], Bin: program,
			Files: []index.FileOperation{{From: program, To: "."}, {From: "LICENSE", To: "."}},
		})
	}
	content, err := yaml.Marshal(manifest)
	return []byte(strings.Replace(string(content), "  creationTimestamp: null\n", "", 1)), err
}

// The bot's function prints `uri`, and then `sha256` with four spaces before it.
var uriLine = regexp.MustCompile(`(?m)^    uri: (.*)$`)

// template is the manifest as krew-release-bot wants it.
func (p *project) template(of plugin) ([]byte, error) {
	const tag = "vTAG"
	content, err := p.manifest(of, release{version: tag, baseURL: p.Repository + "/releases/download/" + tag, platforms: p.Platforms}, nil)
	template := uriLine.ReplaceAllString(string(content), `    {{ addURIAndSha "$1" .TagName }}`)
	return []byte("# Generated from plugins.yaml by `make generate`.\n" + strings.ReplaceAll(template, tag, "{{ .TagName }}")), err
}
