package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/facts"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// How far apart a cause and its effect may be.
const (
	// reportLag is how late a component may report what it did.
	reportLag = 10 * time.Second
	// reactionSpan is how long a controller may take to react.
	reactionSpan = 30 * time.Second
	// noticingSpan is how long a cluster may take to notice that a node is down, or gone.
	noticingSpan = 3 * time.Minute
	// cascadeSpan is how long a deletion or a scale-down may take to reach a pod.
	cascadeSpan = 10 * time.Minute
	// eventLifetime is a little under the hour that events are kept by default.
	eventLifetime = 55 * time.Minute
)

// verdict is an explanation in the making. Its summary has no subject.
type verdict struct {
	mechanism  v1.Mechanism
	cause      v1.Cause
	actor      string
	confidence v1.Confidence
	summary    string
	// aboutNode is the clause of the summary that all the pods of a lost node share.
	aboutNode string
	// lostAt is when its node died, which can be long before anything removed the pod.
	lostAt   time.Time
	at       evidence.Time
	chain    []link
	ruledOut []v1.RuledOut
	// advice, if set, replaces the cause's usual advice.
	advice []string
	next   []v1.Inquiry
	notes  []string
	// isUneventful tells a pod of which little is known from one that ended for an unknown reason.
	isUneventful bool
}

func because(cause v1.Cause, format string, args ...any) *verdict {
	return &verdict{cause: cause, confidence: v1.Proven, summary: fmt.Sprintf(format, args...)}
}

func unknown(format string, args ...any) *verdict {
	return because(v1.CauseUnknown, format, args...).atMost(v1.Possible)
}

var certainty = map[v1.Confidence]int{v1.Possible: 0, v1.Likely: 1, v1.Proven: 2}

func (v *verdict) atMost(confidence v1.Confidence) *verdict {
	if certainty[confidence] < certainty[v.confidence] {
		v.confidence = confidence
	}
	return v
}

func (v *verdict) likelyIf(isInDoubt bool) *verdict {
	if isInDoubt {
		v.atMost(v1.Likely)
	}
	return v
}

// onPod turns a clause about a node into a verdict on one of its pods, which ended in this way.
func (v *verdict) onPod(ending string) *verdict {
	v.aboutNode, v.summary = v.summary, ending+" because "+v.summary
	return v
}

func (v *verdict) by(actor string) *verdict {
	v.actor = actor
	return v
}

func (v *verdict) through(mechanism v1.Mechanism, at evidence.Time) *verdict {
	v.mechanism, v.at = mechanism, at
	return v
}

// then adds a link to the chain, if there is a fact for it.
func (v *verdict) then(f *facts.Fact, format string, args ...any) *verdict {
	if f == nil {
		return v
	}
	v.chain = append(v.chain, link{f, strings.TrimRight(fmt.Sprintf(format, args...), ":. ")})
	return v
}

// observing adds a link for a state, which has no time.
func (v *verdict) observing(source, format string, args ...any) *verdict {
	return v.then(&facts.Fact{Source: source}, format, args...)
}

func (v *verdict) not(cause v1.Cause, format string, args ...any) *verdict {
	v.ruledOut = append(v.ruledOut, v1.RuledOut{Cause: cause, Reason: fmt.Sprintf(format, args...)})
	return v
}

func (v *verdict) rulesOut(cause v1.Cause) bool {
	return slices.ContainsFunc(v.ruledOut, func(out v1.RuledOut) bool { return out.Cause == cause })
}

func (v *verdict) noting(format string, args ...any) *verdict {
	v.notes = append(v.notes, fmt.Sprintf(format, args...))
	return v
}

func (v *verdict) asking(inquiries ...v1.Inquiry) *verdict {
	v.next = append(v.next, inquiries...)
	return v
}

// printable leaves out a time that was only counted back from a table's age.
func printable(at evidence.Time) time.Time {
	if at.Age != "" || at.IsZero() {
		return time.Time{}
	}
	return at.UTC().Truncate(time.Millisecond)
}

// messageOf is the fact's own words.
func messageOf(f *facts.Fact) string {
	if f == nil {
		return ""
	}
	return f.Message
}

// actorOf is the identity behind a fact, or else the program.
func actorOf(f *facts.Fact) string {
	switch {
	case f == nil:
		return ""
	case f.Actor != "":
		return f.Actor
	}
	return f.Tool
}

// callerOf is who, with all that an audit log adds.
func callerOf(f *facts.Fact) string {
	words := actorOf(f)
	if as := f.Get("as"); as != "" {
		words += " as " + as
	}
	if program := f.Get("program"); program != "" && !strings.HasPrefix(program, "kube-") {
		words += " (" + program + ")"
	}
	return words
}

func bracketed(words string) string {
	if words == "" {
		return ""
	}
	return " (" + words + ")"
}

func prefixed(prefix, words string) string {
	if words == "" {
		return ""
	}
	return prefix + words
}

func (pod *podHistory) nodeName() string {
	if pod.node == "" {
		return "its node"
	}
	return "node " + pod.node
}
