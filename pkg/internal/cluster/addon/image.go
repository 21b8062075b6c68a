package addon

import (
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
)

// Image is a container image's reference, taken apart.
type Image struct{ Repository, Tag, Digest string }

// ParseImage takes a reference apart. Its registry may have a port.
func ParseImage(reference string) Image {
	repository := workload.Repository(reference)
	tag, digest, _ := strings.Cut(reference[len(repository):], "@")
	return Image{repository, strings.TrimPrefix(tag, ":"), digest}
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,3}\.\d{1,3}(?:\.\d{1,4})?)(?:[-_+].*)?$`)

// parseVersion returns nil for a tag such as "latest".
func parseVersion(tag string) *version.Version {
	if match := versionPattern.FindStringSubmatch(tag); match != nil {
		if parsed, err := version.ParseGeneric(match[1]); err == nil {
			return parsed
		}
	}
	return nil
}

// is reports whether the image is the named one. Mirrors move and flatten
// paths, as in "mirrored-metrics-server", and old images end in an architecture.
func (i Image) is(name string) bool {
	repository := i.Repository
	for _, architecture := range []string{"-amd64", "-arm64", "-arm", "-fips"} {
		repository = strings.TrimSuffix(repository, architecture)
	}
	flatten := strings.NewReplacer("/", "-", "_", "-").Replace
	if !strings.Contains(name, "/") {
		repository = path.Base(repository)
	}
	return strings.HasSuffix("-"+flatten(repository), "-"+flatten(name))
}
