package explain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// analysis is one pass over the evidence.
type analysis struct {
	*facts.Index
	Setting
	// minor is the cluster's version, or 0.
	minor        uint
	histories    []*podHistory
	byController map[facts.Key][]*podHistory
	byNode       map[string][]*podHistory
	rescales     map[string]facts.List
	sets         map[facts.Key][]facts.Key
	ancestry     map[facts.Reference][]facts.Reference
	verdicts     map[*podHistory]*verdict
	work         map[string]facts.List
	// instances are the clouds' IDs that an autoscaler's traces name, and spared are its reports that a group kept some.
	instances []string
	spared    facts.List
	// shortLived holds what shortLivedNodes has found, by age.
	shortLived map[time.Duration][]string
	// byUID is nil until podWithUID has looked.
	byUID map[string]facts.Key
	// hosting is nil until platform has looked.
	hosting *evidence.Cluster
}

func analyse(index *facts.Index, setting Setting) *analysis {
	a := &analysis{
		Index:        index,
		Setting:      setting,
		byController: map[facts.Key][]*podHistory{},
		byNode:       map[string][]*podHistory{},
		rescales:     map[string]facts.List{},
		sets:         map[facts.Key][]facts.Key{},
		ancestry:     map[facts.Reference][]facts.Reference{},
		verdicts:     map[*podHistory]*verdict{},
		work:         map[string]facts.List{},
		shortLived:   map[time.Duration][]string{},
	}
	if parsed, err := version.ParseGeneric(setting.Cluster.Version); err == nil {
		a.minor = parsed.Minor()
	}
	newest := index.Newest
	names := slices.Collect(maps.Keys(a.Pods))
	for about, all := range a.Facts {
		if about.Kind == facts.KindPod && a.Pods[about] == nil {
			names = append(names, about)
		}
		if about.Kind == facts.KindHPA || about.Kind == "scaledobject" {
			a.rescales[about.Namespace] = append(a.rescales[about.Namespace], all.Of(facts.Rescaled)...).Sorted()
		}
		switch about.Kind {
		case facts.KindInstance:
			a.instances = append(a.instances, about.Name)
		case facts.KindNodeGroup:
			a.spared = append(a.spared, all...)
		}
		if last := all.Last(); setting.Offline && last != nil && last.At.Age != "" && last.At.After(newest) {
			newest = last.At.Time
		}
	}
	if setting.Offline {
		a.Now = cmp.Or(newest, setting.Now)
	}
	slices.Sort(a.instances)
	slices.SortFunc(names, func(x, y facts.Key) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	for _, name := range names {
		for _, pod := range a.historiesOf(name) {
			a.histories = append(a.histories, pod)
			if pod.node != "" {
				a.byNode[pod.node] = append(a.byNode[pod.node], pod)
			}
			if owner := pod.controller(); owner.Name != "" {
				a.byController[owner.Key] = append(a.byController[owner.Key], pod)
			}
		}
	}
	return a
}

// podWithUID finds a preemptor that an event names only by its UID.
func (a *analysis) podWithUID(uid string) (name facts.Key, isKnown bool) {
	if uid == "" {
		return name, false
	}
	if a.byUID == nil {
		a.byUID = maps.Clone(a.PodNames)
		for about, records := range a.Pods {
			for each := range records {
				a.byUID[each] = about
			}
		}
	}
	name, isKnown = a.byUID[uid]
	return name, isKnown
}

// isAskedAbout leaves the selector aside.
func (a *analysis) isAskedAbout(pod *podHistory) bool {
	switch t := a.Target; {
	case t.IsPod():
		return pod.Name == t.Name
	case t.IsNode():
		return pod.node == t.Name
	case t.IsWorkload():
		return slices.ContainsFunc(pod.owners, func(owner facts.Reference) bool { return t.Names(owner.Key) })
	}
	return true
}

// labelsOf goes by the owner's template for a pod that was never seen.
func (a *analysis) labelsOf(pod *podHistory) (set labels.Set, isKnown bool) {
	if pod.record.HasSpec {
		return pod.record.Labels, true
	}
	for _, owner := range pod.owners {
		if record := a.Objects[owner.Key]; record != nil && record.TemplateLabels != nil {
			return record.TemplateLabels, true
		}
	}
	return nil, false
}
