package eviction

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// Setting is what an explanation needs besides the evidence.
type Setting struct {
	// Now is replaced by the time of the newest evidence if Offline is set.
	Now     time.Time
	Offline bool
	Cluster v1.Cluster
	Gaps    []v1.Gap
	// Files and Commands go into the commands that are printed.
	Files    []string
	Commands shell.Commands
	// SkippedLines counts what could not be read in files of a known kind.
	SkippedLines int
	// Only, if set, picks the pods to report, and leaves out what concerns the target as a whole.
	Only func(v1.ExplainedPod) bool
	// Cloud is read by ExplainWithCloud, into records.
	Cloud   Cloud
	records cloudRecords
}

// analysis is one pass over the evidence.
type analysis struct {
	*Evidence
	Setting
	// minor is the cluster's version, or 0.
	minor        uint
	lives        []*life
	byController map[key][]*life
	byNode       map[string][]*life
	rescales     map[string]facts
	sets         map[key][]key
	verdicts     map[*life]*verdict
	// young is nil until diedYoung has looked.
	young []string
}

func (e *Evidence) analyse(setting Setting) *analysis {
	e.settle(setting.Now)
	a := &analysis{
		Evidence: e, Setting: setting, byController: map[key][]*life{}, byNode: map[string][]*life{},
		rescales: map[string]facts{}, sets: map[key][]key{}, verdicts: map[*life]*verdict{},
	}
	if parsed, err := version.ParseGeneric(setting.Cluster.Version); err == nil {
		a.minor = parsed.Minor()
	}
	names := slices.Collect(maps.Keys(e.pods))
	for about, all := range e.facts {
		if about.kind == kindPod && e.pods[about] == nil {
			names = append(names, about)
		}
		if about.kind == kindHPA || about.kind == "scaledobject" {
			a.rescales[about.namespace] = append(a.rescales[about.namespace], all.of(rescaled)...).sorted()
		}
		if last := all.last(); setting.Offline && last != nil && last.at.Age != "" {
			e.noteTime(last.at.Time)
		}
	}
	if setting.Offline {
		a.Now = cmp.Or(e.newest, setting.Now)
	}
	slices.SortFunc(names, func(x, y key) int { return cmp.Or(cmp.Compare(x.namespace, y.namespace), cmp.Compare(x.name, y.name)) })
	for _, name := range names {
		for _, l := range e.livesOf(name) {
			a.lives = append(a.lives, l)
			if l.node != "" {
				a.byNode[l.node] = append(a.byNode[l.node], l)
			}
			if owner := l.controller(); owner.name != "" {
				a.byController[owner.key] = append(a.byController[owner.key], l)
			}
		}
	}
	return a
}

// isAskedAbout leaves the selector aside.
func (a *analysis) isAskedAbout(l *life) bool {
	switch t := a.target; {
	case t.IsPod():
		return l.name == t.Name
	case t.IsNode():
		return l.node == t.Name
	case t.isWorkload():
		return slices.ContainsFunc(l.owners, func(owner reference) bool { return t.names(owner.key) })
	}
	return true
}

// labelsOf goes by the owner's template for a pod that was never seen.
func (a *analysis) labelsOf(l *life) (set labels.Set, isKnown bool) {
	if l.record.hasSpec {
		return l.record.labels, true
	}
	for _, owner := range l.owners {
		if record := a.objects[owner.key]; record != nil && record.templateLabels != nil {
			return record.templateLabels, true
		}
	}
	return nil, false
}

// Explain says why the target's pods ended. The caller fills in the header's cluster and scope.
func (e *Evidence) Explain(setting Setting) *v1.Explanation {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	a := e.analyse(setting)
	out := &v1.Explanation{Header: v1.Header{APIVersion: v1.APIVersion, Kind: v1.KindExplanation, Cluster: setting.Cluster, Gaps: append([]v1.Gap{}, setting.Gaps...)}}
	asked := lists.Filter(a.lives, a.isAskedAbout)
	judged := a.judgeAll(asked, out)
	if len(asked) == 0 && a.target.IsPod() {
		judged = append(judged, a.untracedPod())
	}
	if setting.Only != nil {
		judged = lists.Filter(judged, func(j judgement) bool { return setting.Only(j.document()) })
	}
	slices.SortStableFunc(judged, func(x, y judgement) int { return x.order().Compare(y.order()) })
	out.Pods = append([]v1.ExplainedPod{}, lists.Map(judged, judgement.document)...)
	out.Incidents = incidentsOf(judged)
	if setting.Only == nil {
		a.addTargetFindings(asked, judged, out)
		out.Gaps = append(out.Gaps, lists.Filter(a.blindSpots(asked), func(gap v1.Gap) bool { return !slices.Contains(out.Gaps, gap) })...)
	}
	if e.assumedZone {
		out.Notes = append(out.Notes, "klog's times have no year or zone. They were given the year of the other evidence, and the zone of --log-timezone (UTC unless set).")
	}
	if out.Outcome = a.outcome(asked, out); out.Outcome == v1.OutcomeHealthy && !a.Offline && a.target.Since == 0 && !a.hasAuditLog {
		out.Notes = append(out.Notes, "A pod that went before its events expired, usually after an hour, shows only in an audit log or a recording: add one with --from.")
	}
	return out
}

type judgement struct {
	*life
	*verdict
}

// order puts a pod that nothing ended last.
func (j judgement) order() time.Time {
	if j.cause == v1.CauseNone && j.at.IsZero() {
		return j.start.Add(always)
	}
	return cmp.Or(j.at.Time, j.start.Time)
}

func (a *analysis) judgeAll(asked []*life, out *v1.Explanation) (judged []judgement) {
	unlabelled := 0
	for _, l := range asked {
		v := a.judge(l)
		isQuiet := v.cause == v1.CauseNone || v.isUneventful
		if selector := a.target.Selector; selector != nil {
			if set, isKnown := a.labelsOf(l); !isKnown || !selector.Matches(set) {
				if !isKnown && !isQuiet {
					unlabelled++
				}
				continue
			}
		}
		last := cmp.Or(v.at.Time, a.lastSignOf(l))
		isOld := a.target.Since > 0 && !last.IsZero() && a.Now.Sub(last) > a.target.Since
		if (isQuiet && !a.target.IsPod()) || (isOld && v.cause != v1.CauseNone) {
			out.Undisturbed++
			continue
		}
		judged = append(judged, judgement{l, a.complete(l, v)})
	}
	if unlabelled > 0 {
		out.Gaps = append(out.Gaps, v1.Gap{
			What: "the labels of " + text.Count(unlabelled, "pod"), Reason: v1.GapExpired, Detail: "they are gone, and so is any owner that could tell: leave out --selector to see them",
		})
	}
	return judged
}

func (j judgement) document() v1.ExplainedPod {
	return v1.ExplainedPod{
		Namespace: j.namespace, Name: j.name, UID: j.uid, Node: j.node, Workload: j.outermost(), Time: printable(j.at),
		Mechanism: j.mechanism, Cause: j.cause, Actor: j.actor, Confidence: j.confidence, Summary: "pod/" + j.name + " " + j.summary,
		Chain: append([]v1.TimelineLink{}, j.chain...), RuledOut: append([]v1.RuledOut{}, j.ruledOut...), Advice: append([]string{}, j.advice...),
		Next: j.next, Notes: j.notes,
	}
}

// incidentsOf groups pods whose verdicts read alike, unless a long quiet lies between them.
func incidentsOf(judged []judgement) []v1.Incident {
	type likeness struct{ summary, actor, workload string }
	incidents, open := []v1.Incident{}, map[likeness]int{}
	for position, j := range judged {
		like := likeness{summary: j.summary, actor: j.actor}
		// A verdict that names the node is the same incident for every workload on it.
		if j.node == "" || !strings.Contains(j.summary, "node "+j.node) {
			like.workload = j.namespace + "/" + j.outermost()
		}
		index, isOpen := open[like]
		if !isOpen || j.order().Sub(judged[incidents[index].Pods[len(incidents[index].Pods)-1]].order()) > removalSpan {
			index, open[like] = len(incidents), len(incidents)
			incidents = append(incidents, v1.Incident{Cause: j.cause, Actor: j.actor, Confidence: j.confidence, Summary: "pod/" + j.name + " " + j.summary})
		}
		incident := &incidents[index]
		if incident.Pods = append(incident.Pods, position); len(incident.Pods) > 1 {
			incident.Summary = fmt.Sprintf("Each of %d pods %s", len(incident.Pods), j.summary)
		}
		incident.Confidence = (&verdict{confidence: incident.Confidence}).atMost(j.confidence).confidence
	}
	return incidents
}

func (a *analysis) outcome(asked []*life, out *v1.Explanation) v1.Outcome {
	hasUnknown := slices.ContainsFunc(out.Pods, func(pod v1.ExplainedPod) bool { return pod.Cause == v1.CauseUnknown })
	// Without every pod and event, there may be more pods than those found.
	mayHaveMissed := !a.target.IsPod() && slices.ContainsFunc(out.Gaps, func(gap v1.Gap) bool {
		return strings.HasPrefix(gap.What, "pods") || strings.HasPrefix(gap.What, "the labels") || (strings.HasPrefix(gap.What, "events") && !strings.Contains(gap.What, " about "))
	})
	if a.target.IsPod() && !a.Offline && !a.hasEvents {
		mayHaveMissed = slices.ContainsFunc(asked, func(l *life) bool { return a.judge(l).cause == v1.CauseNone && a.mayHideANamesake(l) })
	}
	switch {
	case hasUnknown || mayHaveMissed || len(out.Untraced) > 0:
		return v1.OutcomeInconclusive
	case len(out.Pods) > 0 || (a.target.IsNode() && len(out.Nodes) > 0):
		return v1.OutcomeExplained
	case len(out.Gaps) > 0 || (len(asked) == 0 && a.Offline):
		return v1.OutcomeInconclusive
	}
	return v1.OutcomeHealthy
}

func (a *analysis) untracedPod() judgement {
	l := &life{key: key{kindPod, a.target.Namespace, a.target.Name}, record: &podRecord{}}
	l.owners = a.ownersOf(l)
	v := unknown("left no trace in the evidence").through(v1.MechanismUnknown, evidence.Time{})
	if !a.Offline && a.isAbsent {
		v.summary = "does not exist, and left no trace: check its name and namespace"
	}
	namespace := a.facts[namespaceKey(l.namespace)]
	if record, deletion := a.objects[namespaceKey(l.namespace)], namespace.of(deleted, deleting).last(); deletion != nil || (record != nil && record.isGone) {
		v.summary = "left no trace, and may have gone with namespace " + l.namespace
		if v.then(deletion, "namespace %s was deleted%s", l.namespace, prefixed(" by ", caller(deletion))); deletion == nil {
			v.observing("namespace list", "namespace %s does not exist, and a namespace's events go with it", l.namespace)
		}
	}
	return judgement{l, v.asking(a.auditInquiry(l, evidence.Time{}, "What removed it?"))}
}
