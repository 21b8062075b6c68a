package clusterautoscaler

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// DiscoveryFlag chooses the groups by their tags.
const DiscoveryFlag = "node-group-auto-discovery"

// The tags that the autoscaler's documents name.
const (
	TagPrefix  = "k8s.io/cluster-autoscaler/"
	EnabledTag = TagPrefix + "enabled"
)

const specPrefix = "asg:tag="

// Selector wants all of its tags. An empty value stands for any.
type Selector []aws.Tag

func (s Selector) String() string {
	return strings.Join(lists.Map(s, func(tag aws.Tag) string { return strings.TrimSuffix(tag.Key+"="+tag.Value, "=") }), ",")
}

// Matches compares exactly: the autoscaler trims nothing.
func (s Selector) Matches(group aws.Group) bool {
	return !slices.ContainsFunc(s, func(wanted aws.Tag) bool {
		return !slices.ContainsFunc(group.Tags, func(tag aws.Tag) bool {
			return tag.Key == wanted.Key && (wanted.Value == "" || tag.Value == wanted.Value)
		})
	})
}

// IsGeneric reports whether every cluster's groups have such tags.
func (s Selector) IsGeneric() bool {
	return !slices.ContainsFunc(s, func(tag aws.Tag) bool {
		return tag.Key != EnabledTag && !strings.HasPrefix(tag.Key, TagPrefix+"node-template/") && (tag.Value != "" || !slices.Contains(nameTags(), tag.Key))
	})
}

// nameTags have a cluster's name as their value.
func nameTags() []string {
	return []string{"eks:cluster-name", "alpha.eksctl.io/cluster-name", "KubernetesCluster"}
}

// ClusterIn is the cluster that a tag names, or empty. The autoscaler's own tag is only a convention, and gets copied between clusters.
func ClusterIn(tag aws.Tag) (name string, isConvention bool) {
	if slices.Contains(nameTags(), tag.Key) {
		return tag.Value, false
	}
	if name, isIt := strings.CutPrefix(tag.Key, "kubernetes.io/cluster/"); isIt {
		return name, false
	}
	if name, isIt := strings.CutPrefix(tag.Key, TagPrefix); isIt && name != "enabled" && name != "disabled" && !strings.Contains(name, "/") {
		return name, true
	}
	return "", false
}

// NamesCluster reports whether it has a cluster's tag.
func (s Selector) NamesCluster() bool {
	return slices.ContainsFunc(s, func(tag aws.Tag) bool {
		name, _ := ClusterIn(tag)
		return name != ""
	})
}

// Spec is one use of the flag.
type Spec struct {
	Selector
	setting
	// strays are the words after it that were meant to be part of it.
	strays []string
}

func (s Spec) String() string { return specPrefix + s.Selector.String() }

func (s Spec) flag() string { return "--" + DiscoveryFlag + "=" + s.String() }

func parseSelector(tags string) (selector Selector) {
	for item := range strings.SplitSeq(tags, ",") {
		key, value, _ := strings.Cut(item, "=")
		selector = append(selector, aws.Tag{Key: key, Value: value})
	}
	return selector
}

// Discovery is how an autoscaler finds its groups.
type Discovery struct {
	Specs []Spec
	// Named are the groups given with --nodes.
	Named   []string
	version *version.Version
}

// Discovery reads the flags as that version does. The version may be nil.
func (f Flags) Discovery(as *version.Version) Discovery {
	d := Discovery{version: as}
	for _, each := range f.settings(DiscoveryFlag) {
		spec := Spec{Selector: parseSelector(strings.TrimPrefix(each.value, specPrefix)), setting: each}
		for _, word := range f.words[each.index+1:] {
			name, _ := ClusterIn(parseSelector(strings.TrimSpace(word))[0])
			if strings.HasPrefix(word, "-") || (name == "" && !strings.HasSuffix(each.value, ",")) {
				break
			}
			spec.strays = append(spec.strays, word)
		}
		d.Specs = append(d.Specs, spec)
	}
	for _, each := range f.settings("nodes") {
		parts := strings.SplitN(each.value, ":", 3)
		d.Named = append(d.Named, parts[len(parts)-1])
	}
	return d
}

// String is the flags, as they were written or would have to be.
func (d Discovery) String() string {
	words := lists.Map(d.Specs, Spec.flag)
	return strings.Join(append(words, lists.Map(d.Named, func(name string) string { return "--nodes=...:" + name })...), " ")
}

// Merges reports whether repeated flags must all match. Up to 1.24.0, any one did.
func (d Discovery) Merges() bool {
	return d.version == nil || d.version.AtLeast(version.MustParseGeneric("1.24.1"))
}

// Doubt says why its groups cannot be told, or is empty.
func (d Discovery) Doubt() string {
	switch {
	case strings.Contains(d.String(), "$"):
		return "its flags use a variable, which is not followed: " + d.String()
	case len(d.Specs) > 1 && d.version == nil:
		return "versions differ on repeated flags, and its version is not known"
	}
	return ""
}

// Selectors are alternatives.
func (d Discovery) Selectors() []Selector {
	each := lists.Map(d.Specs, func(spec Spec) Selector { return spec.Selector })
	if len(each) > 1 && d.Merges() {
		each = []Selector{slices.Concat(each...)}
	}
	return lists.Map(each, func(selector Selector) Selector { // a key's last value wins
		reversed := slices.Clone(selector)
		slices.Reverse(reversed)
		last := lists.Distinct(reversed, func(tag aws.Tag) string { return tag.Key })
		slices.Reverse(last)
		return last
	})
}

// Discovers leaves --nodes aside.
func (d Discovery) Discovers(group aws.Group) bool {
	return slices.ContainsFunc(d.Selectors(), func(selector Selector) bool { return selector.Matches(group) })
}

// Takes reports whether the autoscaler manages the group.
func (d Discovery) Takes(group aws.Group) bool {
	return slices.Contains(d.Named, group.Name) || d.Discovers(group)
}

// IsUnscoped reports whether it takes the groups of every cluster in the account and region.
func (d Discovery) IsUnscoped() bool { return slices.ContainsFunc(d.Selectors(), Selector.IsGeneric) }

// Faults are the slips in how the flag is written.
func (d Discovery) Faults() (faults []string) {
	for _, spec := range d.Specs {
		isOld := d.version != nil && d.version.LessThan(version.MustParseGeneric("1.24.0"))
		switch {
		case strings.Contains(spec.value, "$"):
			continue
		case !strings.HasPrefix(spec.value, specPrefix):
			faults = append(faults, fmt.Sprintf("%q does not start with %s, so the autoscaler cannot start", spec.value, specPrefix))
			continue
		case isOld && strings.Count(spec.value, ":") > 1:
			faults = append(faults, "before 1.24, a colon in a tag keeps the autoscaler from starting")
		}
		for _, tag := range spec.Selector {
			switch {
			case strings.TrimSpace(tag.Key) == "":
				faults = append(faults, "a comma has no tag beside it")
			case tag.Key != strings.TrimSpace(tag.Key) || tag.Value != strings.TrimSpace(tag.Value):
				faults = append(faults, fmt.Sprintf("it asks for the tag %q, as spaces are not trimmed", Selector{tag}.String()))
			case strings.ContainsAny(tag.Key, "<>{}"):
				faults = append(faults, fmt.Sprintf("%q is a placeholder", tag.Key))
			}
		}
		if len(spec.strays) > 0 {
			faults = append(faults, fmt.Sprintf("%q is an argument of its own, and no part of the flag", spec.strays[0]))
		}
	}
	return lists.Unique(faults)
}

// Mended is what the writer of the flag meant, less any placeholder.
func (d Discovery) Mended() Discovery {
	return d.Edited(func(spec Spec) (mended Selector) {
		_, tags, _ := strings.Cut(strings.Trim(spec.value, `"' `), "=")
		for _, tag := range parseSelector(strings.Join(append([]string{tags}, spec.strays...), ",")) {
			tag.Key, tag.Value = strings.TrimSpace(tag.Key), strings.TrimSpace(tag.Value)
			if tag.Key != "" && !strings.ContainsAny(tag.Key, "<>{}") {
				mended = append(mended, tag)
			}
		}
		return mended
	})
}

// Edited is a copy with other selectors.
func (d Discovery) Edited(edit func(Spec) Selector) Discovery {
	d.Specs = lists.Map(d.Specs, func(spec Spec) Spec {
		spec.Selector = edit(spec)
		return spec
	})
	return d
}

// IsValid reports whether the autoscaler would start with the selectors as they are now.
func (d Discovery) IsValid() bool {
	reread := Flags{words: lists.Map(d.Specs, Spec.flag)}.Discovery(d.version)
	return len(reread.Faults()) == 0
}
