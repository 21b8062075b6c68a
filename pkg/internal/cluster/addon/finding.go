package addon

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// The remedies for a version that does not fit.
const (
	RemedyMatchVersion = "match-version"
	RemedyUpgrade      = "upgrade"
)

// settling is how long the new version must stay up.
const settling = 10 * time.Second

// Finding is the finding for a mismatch in a workload. Every command gives it
// the same ID. The verdict must be on the container as the workload's template has it.
func (v Verdict) Finding(workload v1.ObjectRef, meta *metav1.ObjectMeta, commands shell.Commands) v1.Finding {
	code, adjective := v1.CodeAddOnTooOld, "old"
	if v.Fit == TooNew {
		code, adjective = v1.CodeAddOnTooNew, "new"
	}
	finding := v1.Finding{
		ID: model.ID("version", workload, v.container.Name), Code: code, Severity: v1.SeverityWarning, Confidence: v1.Proven, Subject: workload,
		Summary:  fmt.Sprintf("%s runs %s %s, which is too %s for Kubernetes 1.%d", text.Place(workload), v.Name, v.Version, adjective, v.server),
		Evidence: []string{v.Reason},
		Remedies: []v1.Remedy{v.Upgrade(workload, meta, commands)},
	}
	if v.Fit == TooOld && v.release.Breaks != "" {
		finding.Evidence = append(finding.Evidence, v.release.Breaks)
	}
	if v.isPinned {
		finding.Confidence = v1.Likely
		finding.Evidence = append(finding.Evidence, "the version is its tag's, though a digest decides what runs")
	}
	if patch, isOffered := v.patch(workload, meta); isOffered {
		finding.Remedies, finding.Verify = []v1.Remedy{patch}, []v1.Check{verify.Steady(workload, settling)}
	}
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
		step.Text += " Add your own values with -f."
		step.Command = commands.Helm("upgrade", shell.Value(release), shell.Value(v.rule.Chart), "--version", shell.Value(target.Chart), "-n", shell.Value(workload.Namespace))
	case manager != "":
		step.Text += " It is managed by " + manager + ": change the version there."
	case v.rule.Manifest != "" && target.Newest != "":
		step.Command = commands.Kubectl("apply", "-f", shell.Value(strings.ReplaceAll(v.rule.Manifest, "{version}", target.Newest)))
	}
	return model.Manual(RemedyUpgrade, fmt.Sprintf("install %s %s", v.Name, wanted), step)
}

func (v Verdict) patch(workload v1.ObjectRef, meta *metav1.ObjectMeta) (v1.Remedy, bool) {
	target, _ := v.fitting()
	if !v.rule.Patchable || target.Newest == "" || !source.TypeOf(workload).Is(source.Deployments) {
		return v1.Remedy{}, false
	}
	old, tag := ParseImage(v.container.Image), "v"+target.Newest
	image := old.Repository + ":" + tag
	field := "/spec/template/spec/containers/" + fieldpath.Item("name", v.container.Name) + "/image"
	summary := fmt.Sprintf("set the image of %s to %s", text.Place(workload), image)
	remedy := v1.Remedy{
		Name: RemedyMatchVersion, Summary: fmt.Sprintf("run %s %s", v.Name, target.Newest), Automatic: true,
		Actions: []v1.Action{action.Patch(workload, field, fieldpath.JSON(v.container.Image), fieldpath.JSON(image), summary)},
		Notes:   managedby.Notes(managedby.Of(meta), "image.tag: "+tag),
	}
	if len(remedy.Notes) == 0 {
		remedy.Notes = []string{"With Helm, the same change is --set image.tag=" + tag + "."}
	}
	if old.Digest != "" || strings.ContainsAny(old.Tag, "-_+") {
		remedy.Notes = append(remedy.Notes, "The old image's digest or suffix cannot carry over: make sure that your registry has "+tag+".")
	}
	for _, passed := range v.rule.Releases {
		if passed.Needs != "" && passed.version().GreaterThan(v.release.version()) && target.version().AtLeast(passed.version()) {
			remedy.Notes = append(remedy.Notes, fmt.Sprintf("From %s on, its ClusterRole also needs %s. Grant that first.", passed.Minor, passed.Needs))
		}
	}
	return remedy, true
}
