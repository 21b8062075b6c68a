package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/declared"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/rbac"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/logscan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/crash"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

func (d *diagnoser) its(state string) string {
	if d.verdict.Name == "" {
		return "its controller " + state
	}
	return fmt.Sprintf("its controller, %s, %s", d.verdict.Name, state)
}

// controllerFaults finds what keeps the controller from acting.
func (d *diagnoser) controllerFaults(ctx context.Context) []v1.Finding {
	verdict, runner := d.verdict, d.verdict.Workload
	switch {
	case verdict.Code == v1.CodeControllerGone:
		step := v1.ManualStep{Text: "Install the operator that " + source.TypeOf(d.Ref).String() + " belong to."}
		remedy := model.Manual(remedyRestoreController, "install its controller", step)
		return d.finding(verdict.Code, verdict.Confidence, d.its("is missing"), verdict.Evidence, remedy)
	case verdict.IsNotFound && d.status.State != declared.Done:
		step := v1.ManualStep{Text: "If nothing above is its controller, install the operator that " + source.TypeOf(d.Ref).String() + " belong to."}
		remedy := model.Manual(remedyRestoreController, "install its controller", step)
		return d.finding(verdict.Code, verdict.Confidence, d.its("was not found"), verdict.Evidence, remedy)
	case verdict.Code == v1.CodeControllerScaledToZero:
		findings := d.finding(verdict.Code, verdict.Confidence, d.its("is scaled to zero"), verdict.Evidence, workload.Start(remedyStartController, *runner))
		findings[0].Verify = []v1.Check{verify.Steady(runner.Ref, 10*time.Second)}
		return findings
	case verdict.Code == v1.CodeControllerCrashing:
		step := v1.ManualStep{Text: "Find out why it fails.", Command: d.Commands.On("fix crashloop", runner.Ref)}
		remedy := model.Manual(remedyRestoreController, "repair its controller", step)
		findings := d.finding(verdict.Code, verdict.Confidence, d.its("is crashing or cannot start"), verdict.Evidence, remedy)
		pods, _ := d.Workloads.Members(ctx, *runner)
		return because(findings, d.crashes.Explain(ctx, crash.Unwell(pods, d.Source.Now())))
	case runner == nil || verdict.Code == v1.CodeControllerUnknown || d.status.State == declared.Done:
		return nil
	// Some programs mean something else by such a flag, so a status that it wrote outweighs that.
	case !runner.Watch.Covers(d.Ref.Namespace) && (d.status.State == declared.Silent || d.status.State == declared.Behind):
		return d.finding(v1.CodeControllerWatchesElsewhere, verdict.Confidence, d.its("watches other namespaces"),
			append(verdict.Evidence, fmt.Sprintf("its %s names only %s", runner.Watch.Setting, text.All(runner.Watch.Patterns))),
			model.Manual(remedyWatchNamespace, "let the controller watch the resource's namespace", v1.ManualStep{
				Text:    fmt.Sprintf("Add %s to its %s, or create the resource in a namespace that it watches.", d.Ref.Namespace, runner.Watch.Setting),
				Command: d.Commands.On("edit", runner.Ref),
			}))
	default:
		return d.denials(ctx, *runner)
	}
}

func (d *diagnoser) denials(ctx context.Context, runner workload.Workload) []v1.Finding {
	of, user := source.TypeOf(d.Ref), runner.Account.User()
	permit := func(verb, group, resource string) source.Permission {
		return source.Permission{User: user, Verb: verb, Group: group, Resource: resource, Namespace: d.Ref.Namespace}
	}
	wanted := []source.Permission{permit("list", of.Group, of.Resource), permit("watch", of.Group, of.Resource)}
	for _, resource := range d.row.Needs {
		wanted = append(wanted, permit("list", "", resource), permit("watch", "", resource))
	}
	// Any one way to write will do.
	writes := []source.Permission{
		permit("patch", of.Group, of.Resource), permit("update", of.Group, of.Resource),
		permit("patch", of.Group, of.Resource+"/status"), permit("update", of.Group, of.Resource+"/status"),
	}
	if lacking, _ := d.RBAC.Lacking(ctx, writes); len(lacking) == len(writes) {
		wanted = append(wanted, writes[0], writes[2])
	}
	logged := d.log(ctx, runner).Of(logscan.Denied)
	denied := crash.Denials(logged, user)
	// A rule for all namespaces, which its log asks for, covers this one.
	wanted = slices.DeleteFunc(wanted, func(permission source.Permission) bool {
		permission.Namespace = ""
		return slices.Contains(denied, permission)
	})
	lacking, confidence := d.RBAC.Lacking(ctx, append(denied, wanted...))
	if len(lacking) == 0 || (len(denied) == 0 && (confidence == v1.Possible || !d.verdict.IsClear)) {
		return nil
	}
	evidence := []string{crash.DescribeLacking(lacking, confidence)}
	if len(denied) > 0 {
		evidence = append(evidence, "its log has "+logged[0].String())
	}
	if confidence != v1.Possible {
		confidence = d.verdict.Confidence // that it is the controller is the weaker link
	}
	evidence = append(evidence, d.verdict.Evidence[:2]...)
	return d.finding(v1.CodeControllerDenied, confidence, d.its("may not "+lacking[0].String()), evidence, rbac.Grant(d.Commands, lacking))
}

// log merges what the controller's running containers have logged.
func (d *diagnoser) log(ctx context.Context, runner workload.Workload) logscan.Summary {
	var merged logscan.Summary
	pods, _ := d.Workloads.Members(ctx, runner)
	for _, pod := range pods[:min(len(pods), 3)] { // any of a few may be the leader
		for _, container := range pod.Status.ContainerStatuses {
			query := source.LogQuery{Namespace: pod.Namespace, Pod: pod.Name, Container: container.Name}
			summary, err := logscan.Read(ctx, d.Source, query)
			d.Gaps.Add(query.String(), err)
			merged.Clues = append(merged.Clues, summary.Clues...)
		}
	}
	return merged
}
