// Package crash finds out why containers crash or cannot start. It takes a
// suspicion from a container's state or log, and checks it against the cluster.
package crash

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/addon"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/aggregated"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/memo"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	remedyRaiseLimit     = "raise-limit"
	remedyAdjustProbe    = "adjust-probe"
	remedySupplyConfig   = "supply-config"
	remedyCorrectCommand = "correct-command"
	remedyChangeImage    = "change-image"
	remedyInstallAPI     = "install-api"
	remedyCheckIRSA      = "check-irsa"
	// RemedyInvestigate is the remedy of whatever has no known one.
	RemedyInvestigate = "investigate"
)

// Remedies are the names of all remedies for a crash and its causes.
var Remedies = slices.Concat([]string{
	remedyRaiseLimit, remedyAdjustProbe, remedySupplyConfig, remedyCorrectCommand, remedyChangeImage, remedyInstallAPI,
	remedyCheckIRSA, RemedyInvestigate, rbac.RemedyGrant, addon.RemedyMatchVersion,
}, aggregated.Remedies)

// Inspector examines one cluster's failing containers. It is safe for concurrent use.
type Inspector struct {
	Inventory *workload.Inventory
	APIs      *aggregated.Inspector
	Reviewer  *rbac.Reviewer
	// Given, if set, is read in place of the containers' own logs.
	Given []logscan.Summary
	// DoubtsFirstRestarts makes a gap of a container that has just been restarted for the first time.
	DoubtsFirstRestarts bool

	from     source.Source
	gaps     *source.Gaps
	commands shell.Commands
	failing  memo.Map[string, aggregated.Survey]
}

// NewInspector returns an inspector that has read nothing yet.
func NewInspector(from source.Source, gaps *source.Gaps, commands shell.Commands) *Inspector {
	inventory := workload.NewInventory(from, gaps)
	return &Inspector{
		Inventory: inventory, APIs: aggregated.NewInspector(from, gaps, inventory, commands), Reviewer: rbac.NewReviewer(from, gaps),
		from: from, gaps: gaps, commands: commands,
	}
}

// verdict is the cause of one container's failure.
type verdict struct {
	code       v1.Code
	confidence v1.Confidence
	// clause is a sentence about "it".
	clause   string
	evidence []string
	remedy   v1.Remedy
	// cause is a deeper finding, which has the remedies.
	cause *v1.Finding
}

// autopsy is the examination of one container, or of a log alone, where pod is nil.
type autopsy struct {
	*Inspector
	Patient
	owner  workload.Owner
	log    logscan.Summary
	events memo.Value[[]*corev1.Event]
	// doubts are suspicions that the cluster did not bear out.
	doubts []string
}

// Explain returns a finding for each workload and container, with the deeper findings that they lead to.
func (i *Inspector) Explain(ctx context.Context, patients []Patient) []v1.Finding {
	all := make([]*autopsy, len(patients))
	parallel.Each(len(patients), func(k int) {
		all[k] = &autopsy{Inspector: i, Patient: patients[k], owner: i.Inventory.Top(ctx, patients[k].pod)}
	})
	// Replicas that fail in the same way need only one reading of a log.
	groups := lists.Group(all, func(a *autopsy) string { return a.owner.Ref.UID + a.likeness() })
	found := make([][]v1.Finding, len(groups))
	parallel.Each(len(groups), func(k int) {
		first := slices.MaxFunc(groups[k], func(a, b *autopsy) int { return cmp.Compare(a.status.RestartCount, b.status.RestartCount) })
		if why, isFailure := first.examine(ctx); isFailure {
			found[k] = first.findings(why, lists.Map(groups[k], func(a *autopsy) v1.ObjectRef { return source.Pods.Ref(a.pod) }))
		}
	})
	return merge(slices.Concat(found...))
}

// ExplainLog diagnoses a log without its pod.
func (i *Inspector) ExplainLog(ctx context.Context, log logscan.Summary) []v1.Finding {
	a := &autopsy{Inspector: i, log: log, owner: workload.Owner{Ref: v1.ObjectRef{APIVersion: v1.APIVersion, Kind: "Log", Name: log.Name}}}
	why, isFound := a.fromLog(ctx, func(logscan.Clue) bool { return true })
	if !isFound {
		why = a.unexplained(ctx)
	}
	return a.findings(why, nil)
}

func (a *autopsy) findings(why verdict, pods []v1.ObjectRef) []v1.Finding {
	subject, symptom := a.owner.Ref, v1.Link{Text: "the program that wrote " + a.log.Name + " failed"}
	finding := v1.Finding{
		ID: model.ID("crash", subject, a.status.Name), Code: why.code, Severity: v1.SeverityWarning, Confidence: why.confidence, Subject: subject,
		Summary: symptom.Text + ": " + why.clause, Evidence: why.evidence,
		Affected: lists.Filter(pods, func(pod v1.ObjectRef) bool { return pod != subject }),
	}
	if a.pod != nil {
		symptom = v1.Link{Object: &subject, Text: a.symptom()}
		finding.Summary = fmt.Sprintf("%s %s: %s", text.Place(subject), symptom.Text, why.clause)
		finding.Evidence = append([]string{a.describeState()}, finding.Evidence...)
	}
	finding.Chain = []v1.Link{symptom, {Text: why.clause}}
	if why.cause == nil {
		finding.Remedies = []v1.Remedy{why.remedy}
		return []v1.Finding{finding}
	}
	cause := *why.cause
	finding.CausedBy = cause.ID
	if a.pod != nil {
		const longestWait = 2 * time.Minute
		finding.Verify = []v1.Check{verify.Steady(subject, min(workload.Outlasting(workload.LastEnd(a.status)), longestWait))}
		if cause.Subject != subject {
			cause.Affected = append(slices.Clone(cause.Affected), subject)
		}
	}
	return []v1.Finding{finding, cause}
}

// merge makes one finding of those that say the same, and tells the others apart.
func merge(findings []v1.Finding) []v1.Finding {
	var merged []v1.Finding
	for _, sameID := range lists.Group(findings, func(finding v1.Finding) string { return finding.ID }) {
		for k, same := range lists.Group(sameID, func(finding v1.Finding) v1.Code { return finding.Code }) {
			finding := same[0]
			finding.Affected = lists.Unique(slices.Concat(lists.Map(same, func(each v1.Finding) []v1.ObjectRef { return each.Affected })...))
			if k > 0 {
				finding.ID += ":" + string(finding.Code)
			}
			merged = append(merged, finding)
		}
	}
	return merged
}
