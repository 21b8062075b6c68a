package addon

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/managedby"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/cmdline"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/table"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// settling is how long the new version must stay up.
const settling = 10 * time.Second

//go:embed autoscaler.yaml
var changeData []byte

// change is one release's row. autoscaler.yaml explains the fields.
type change struct {
	Minor   uint     `json:"minor"`
	Adds    []string `json:"adds"`
	Removes []string `json:"removes"`
	Watches []string `json:"watches"`
	Source  string   `json:"source"`
}

var changes = table.Lazy[change]("autoscaler.yaml", changeData)

func wordsOf(container corev1.Container) []string {
	words := cmdline.Words(container)
	if script, isScript := cmdline.Script(words); isScript {
		return script
	}
	return words
}

// flagsOf has each flag's last value, under its name without dashes.
func flagsOf(container corev1.Container) map[string]string {
	flags := map[string]string{}
	for _, flag := range cmdline.Flags(append(wordsOf(container), "")) { // the last flag may take no value
		flags[strings.TrimLeft(flag.Name, "-")] = flag.Value
	}
	return flags
}

// StatusMap is the ConfigMap to which an autoscaler in this namespace writes its status.
func StatusMap(container corev1.Container, namespace string) v1.ObjectRef {
	flags := flagsOf(container)
	if !strings.Contains(flags["namespace"], "$") {
		namespace = cmp.Or(flags["namespace"], metav1.NamespaceSystem)
	}
	return source.ConfigMaps.Named(namespace, cmp.Or(flags["status-config-map-name"], "cluster-autoscaler-status"))
}

func writesStatus(container corev1.Container) bool {
	isOn, err := strconv.ParseBool(flagsOf(container)["write-status-configmap"])
	return isOn || err != nil
}

// offerMatch adds the change of the tag. Where that is not known to be enough, what it takes comes first.
func (v Verdict) offerMatch(ctx context.Context, in Installed, finding *v1.Finding) {
	target, _ := v.fitting()
	if v.rule.Patchable == "" || target.Newest == "" || in.Template == nil || !source.TypeOf(in.Ref).Is(source.Deployments) {
		return
	}
	patch := v.patch(in, target)
	finding.Verify = []v1.Check{verify.Steady(in.Ref, settling)}
	if writesStatus(v.container) {
		finding.Verify = append(finding.Verify, verify.Scaling(in.Ref, StatusMap(v.container, in.Ref.Namespace)))
	}
	summary := fmt.Sprintf("prepare for %s %s", v.Name, target.Newest)
	steps := slices.Concat(v.flagSteps(target), permissionSteps(ctx, in, target), v.registrySteps(target))
	if flagsOf(v.container)["kubeconfig"] != "" {
		finding.Confidence = v1.Possible
		summary = "compare its version with that of the cluster which it serves"
		steps = slices.Insert(steps, 0, v1.ManualStep{
			Text: "It has --kubeconfig, so it may serve another cluster, as under Cluster API. Its version must fit that one. " +
				"Go on only if that is this cluster.",
		})
	}
	if len(steps) == 0 {
		patch.Automatic = true
		finding.Remedies = []v1.Remedy{patch}
		return
	}
	for _, step := range steps {
		if step.Command == "" {
			patch.Notes = append(patch.Notes, step.Text)
		}
	}
	steps = append(steps, v1.ManualStep{Text: "Then change the tag where it is installed from, or with --remedy " + RemedyMatchVersion + "."})
	finding.Remedies = []v1.Remedy{model.Manual(RemedyUpgrade, summary, steps...), patch}
}

func (v Verdict) patch(in Installed, target release) v1.Remedy {
	tag := "v" + target.Newest
	image := ParseImage(v.container.Image).Repository + ":" + tag
	field := "/spec/template/spec/containers/" + fieldpath.Item("name", v.container.Name) + "/image"
	summary := fmt.Sprintf("set the image of %s to %s", text.Place(in.Ref), image)
	remedy := v1.Remedy{
		Name: RemedyMatchVersion, Summary: fmt.Sprintf("run %s %s", v.Name, target.Newest),
		Actions: []v1.Action{action.Patch(in.Ref, field, fieldpath.JSON(v.container.Image), fieldpath.JSON(image), summary)},
		Notes:   managedby.Notes(managedby.Of(in.Meta), "image.tag: "+tag),
	}
	if len(remedy.Notes) == 0 {
		remedy.Notes = []string{"With Helm, the same change is --set image.tag=" + tag + "."}
	}
	return remedy
}

func lacksFlag(minor uint, name string) bool {
	return slices.ContainsFunc(changes(), func(row change) bool {
		if row.Minor > minor {
			return slices.Contains(row.Adds, name)
		}
		return slices.Contains(row.Removes, name)
	})
}

func (v Verdict) flagSteps(target release) (steps []v1.ManualStep) {
	for _, name := range slices.Sorted(maps.Keys(flagsOf(v.container))) {
		if lacksFlag(target.version().Minor(), name) {
			steps = append(steps, v1.ManualStep{Text: fmt.Sprintf("Remove --%s. Version %s does not have that flag, and would exit.", name, target.Newest)})
		}
	}
	if slices.ContainsFunc(wordsOf(v.container), func(word string) bool { return strings.HasPrefix(word, "$") }) {
		steps = append(steps, v1.ManualStep{Text: "Some arguments come from a variable. Make sure that version " + target.Newest + " has those flags."})
	}
	if !writesStatus(v.container) {
		steps = append(steps, v1.ManualStep{Text: "It writes no status, so only its log will show whether the new version works."})
	}
	return steps
}

// AutoscalerWatches are the permissions without which this release never fills its caches.
func AutoscalerWatches(minor uint, user string) []source.Permission {
	return watchesIn(changes(), minor, user)
}

func watchesIn(rows []change, minor uint, user string) (wanted []source.Permission) {
	for _, row := range rows {
		if row.Minor > minor {
			continue
		}
		for _, watched := range row.Watches {
			resource, group, _ := strings.Cut(watched, ".")
			for _, verb := range []string{"list", "watch"} {
				wanted = append(wanted, source.Permission{User: user, Verb: verb, Group: group, Resource: resource})
			}
		}
	}
	return wanted
}

func permissionSteps(ctx context.Context, in Installed, target release) []v1.ManualStep {
	account := rbac.Account{Namespace: in.Ref.Namespace, Name: cmp.Or(in.Template.Spec.ServiceAccountName, "default")}
	// The first row is what every release needs, so a new tag changes nothing about it.
	lacking, confidence := in.RBAC.Lacking(ctx, watchesIn(changes()[1:], target.version().Minor(), account.User()))
	if len(lacking) == 0 {
		return nil
	}
	names := text.All(lists.Unique(lists.Map(lacking, source.Permission.Object)))
	need := fmt.Sprintf("Version %s lists and watches %s.", target.Newest, names)
	if confidence == v1.Possible {
		return []v1.ManualStep{{Text: need + " Make sure that its service account may do so."}}
	}
	first := v1.ManualStep{Text: need + " Its service account may not, so it would be Ready and never scale."}
	return append([]v1.ManualStep{first}, rbac.Grant(in.Commands, lacking).Manual...)
}

// registrySteps trusts only the project's own repository, also behind a cache that keeps its whole name.
func (v Verdict) registrySteps(target release) []v1.ManualStep {
	image := ParseImage(v.container.Image)
	if strings.HasSuffix("/"+image.Repository, "/"+v.rule.Patchable) && !strings.ContainsAny(image.Tag, "-_+") {
		return nil
	}
	return []v1.ManualStep{{Text: fmt.Sprintf(
		"Make sure that %s has the tag v%s. A mirror may lack it, and a fork has its own versions.", image.Repository, target.Newest)}}
}
