// Package addon knows which versions of common add-ons fit which versions of
// Kubernetes, and when built-in APIs came and went.
package addon

import (
	_ "embed"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
)

// Autoscaler is the name of cluster-autoscaler's rule.
const Autoscaler = "cluster-autoscaler"

//go:embed versions.yaml
var versionData []byte

// rule is one add-on's row. versions.yaml explains the fields.
type rule struct {
	Name      string    `json:"name"`
	Images    []string  `json:"images"`
	Strict    bool      `json:"strict"`
	Patchable string    `json:"patchable"`
	Chart     string    `json:"chart"`
	Manifest  string    `json:"manifest"`
	Caution   string    `json:"caution"`
	Releases  []release `json:"releases"`
	Source    string    `json:"source"`
}

type release struct {
	Minor  string `json:"minor"`
	From   uint   `json:"from"`
	To     uint   `json:"to"`
	Newest string `json:"newest"`
	Chart  string `json:"chart"`
	Breaks string `json:"breaks"`
}

func (r release) version() *version.Version { return version.MustParseGeneric(r.Minor) }

func (r release) fits(server uint) bool { return server >= r.From && (r.To == 0 || server <= r.To) }

func (r release) span() string {
	switch {
	case r.To == 0:
		return fmt.Sprintf("Kubernetes 1.%d and later", r.From)
	case r.From == 0:
		return fmt.Sprintf("Kubernetes up to 1.%d", r.To)
	case r.From == r.To:
		return fmt.Sprintf("Kubernetes 1.%d", r.From)
	default:
		return fmt.Sprintf("Kubernetes 1.%d to 1.%d", r.From, r.To)
	}
}

var rules = table.Lazy[rule]("versions.yaml", versionData)

// Fit is how an add-on's version goes with the cluster's.
type Fit int

// The fits.
const (
	// Unknown means that a version cannot be read, or is not in the table. That is a gap.
	Unknown Fit = iota
	Fits
	TooOld
	TooNew
)

// Verdict is what the table says of one container.
type Verdict struct {
	// Name is the add-on's.
	Name string
	Fit  Fit
	// Version is nil if it cannot be read.
	Version *version.Version
	// Reason is the verdict in words.
	Reason string

	rule      rule
	release   release
	container corev1.Container
	server    uint
	// isPinned means that a digest decides what runs, and the tag only claims a version.
	isPinned bool
}

// NameOf names the add-on that an image holds, or is empty.
func NameOf(image string) string { return ruleFor(ParseImage(image)).Name }

func ruleFor(image Image) rule {
	for _, known := range rules() {
		if slices.ContainsFunc(known.Images, image.is) {
			return known
		}
	}
	return rule{}
}

// Judge compares a container's version with the server's minor version. Logged
// is the version that its log gives, if any. It returns false for an image that it does not know.
func Judge(container corev1.Container, logged string, server uint) (Verdict, bool) {
	image := ParseImage(container.Image)
	v := Verdict{rule: ruleFor(image), container: container, server: server, Version: parseVersion(image.Tag), isPinned: image.Digest != ""}
	v.Name = v.rule.Name
	if v.Name == "" {
		return v, false
	}
	if own := parseVersion(logged); own != nil && (v.Version == nil || v.isPinned) {
		v.Version, v.isPinned = own, false
	}
	v.Fit, v.Reason = v.compare()
	return v, true
}

func (v *Verdict) compare() (Fit, string) {
	if v.Version == nil {
		return Unknown, fmt.Sprintf("the image %s does not say which version it is", v.container.Image)
	}
	if v.server == 0 {
		return Unknown, "the cluster's version could not be read"
	}
	index := slices.IndexFunc(v.rule.Releases, func(r release) bool {
		return r.version().Major() == v.Version.Major() && r.version().Minor() == v.Version.Minor()
	})
	if index < 0 {
		return Unknown, fmt.Sprintf("%s %s is not in this plugin's table", v.Name, v.Version)
	}
	v.release = v.rule.Releases[index]
	reason := fmt.Sprintf("%s %s is made for %s, and the cluster is 1.%d", v.Name, v.Version, v.release.span(), v.server)
	_, isCovered := v.fitting()
	switch {
	case v.release.fits(v.server):
		return Fits, reason
	case v.server < v.release.From:
		return TooNew, reason
	case isCovered:
		return TooOld, reason
	default:
		return Unknown, fmt.Sprintf("Kubernetes 1.%d is newer than this plugin's table for %s", v.server, v.Name)
	}
}

// fitting is the newest release for the cluster, preferring one whose full version is known.
func (v Verdict) fitting() (release, bool) {
	var best release
	for _, candidate := range v.rule.Releases {
		if candidate.fits(v.server) && (candidate.Newest != "" || best.Newest == "") {
			best = candidate
		}
	}
	return best, best.Minor != ""
}

// IsMismatch reports whether the version is outside its range.
func (v Verdict) IsMismatch() bool { return v.Fit == TooOld || v.Fit == TooNew }

// IsUnsupported reports whether the mismatch is a fault by itself. For most add-ons it only means untested.
func (v Verdict) IsUnsupported() bool {
	return v.IsMismatch() && (v.rule.Strict || (v.Fit == TooOld && v.release.Breaks != ""))
}

// Gap is the gap for an Unknown verdict on a workload's container.
func (v Verdict) Gap(workload string) v1.Gap {
	return v1.Gap{What: fmt.Sprintf("the version of %s in %s", v.Name, workload), Reason: v1.GapUnknownVersion, Detail: v.Reason}
}
