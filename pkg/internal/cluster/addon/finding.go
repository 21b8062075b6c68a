package addon

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// The remedies for a version that does not fit.
const (
	RemedyMatchVersion = "match-version"
	RemedyUpgrade      = "upgrade"
)

// Installed is the workload that runs an add-on.
type Installed struct {
	workload.Owner
	RBAC     *rbac.Reviewer
	Commands shell.Commands
}

// Finding is the finding for a mismatch in a workload. Every command gives it
// the same ID. The verdict must be on the container as the workload's template has it.
func (v Verdict) Finding(ctx context.Context, in Installed) v1.Finding {
	workload := in.Ref
	code, adjective := v1.CodeAddOnTooOld, "old"
	if v.Fit == TooNew {
		code, adjective = v1.CodeAddOnTooNew, "new"
	}
	finding := v1.Finding{
		ID: model.ID("version", workload, v.container.Name), Code: code, Severity: v1.SeverityWarning, Confidence: v1.Proven, Subject: workload,
		Summary:  fmt.Sprintf("%s runs %s %s, which is too %s for Kubernetes 1.%d", text.Place(workload), v.Name, v.Version, adjective, v.server),
		Evidence: []string{v.Reason},
		Remedies: []v1.Remedy{v.Upgrade(workload, in.Meta, in.Commands)},
	}
	if v.Fit == TooOld && v.release.Breaks != "" {
		finding.Evidence = append(finding.Evidence, v.release.Breaks)
	}
	if v.isPinned {
		finding.Confidence = v1.Likely
		finding.Evidence = append(finding.Evidence, "the version is its tag's, though a digest decides what runs")
	}
	v.offerMatch(ctx, in, &finding)
	return finding
}

// Upgrade is the manual remedy that installs a version which fits, with all that comes with it.
func (v Verdict) Upgrade(workload v1.ObjectRef, meta *metav1.ObjectMeta, commands shell.Commands) v1.Remedy {
	target, isKnown := v.fitting()
	if !isKnown {
		return model.Manual(RemedyUpgrade, fmt.Sprintf("install a version of %s that fits", v.Name),
			v1.ManualStep{Text: fmt.Sprintf("Its release notes say which one is made for Kubernetes 1.%d.", v.server)})
	}
	wanted := cmp.Or(target.Newest, target.Minor)
	step := v1.ManualStep{Text: strings.TrimSpace("Upgrade its whole manifest or chart. " + v.rule.Caution)}
	_, release, isHelm := strings.Cut(managedby.HelmRelease(meta), "/")
	switch manager := managedby.Of(meta); {
	case isHelm && target.Chart != "" && strings.HasPrefix(manager, "the Helm release"):
		step.Text += " This keeps your own values, and needs Helm 3.14. Change any value that pins the image."
		step.Command = commands.Helm("upgrade", shell.Value(release), shell.Value(v.rule.Chart), "--version", shell.Value(target.Chart),
			"-n", shell.Value(workload.Namespace), "--reset-then-reuse-values")
	case manager != "":
		step.Text += " It is managed by " + manager + ": change the version there."
	case v.rule.Manifest != "" && target.Newest != "":
		step.Command = commands.Kubectl("apply", "-f", shell.Value(strings.ReplaceAll(v.rule.Manifest, "{version}", target.Newest)))
	}
	return model.Manual(RemedyUpgrade, fmt.Sprintf("install %s %s", v.Name, wanted), step)
}
