package finalizers

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/verify"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/workload"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// revivals are the remedies that let the controller do its own clean-up.
func (d *diagnoser) revivals(ctx context.Context, h holder, obstacles []model.Obstacle) []v1.Remedy {
	released := verify.Released(h.ref(), h.finalizer)
	runner := h.verdict.Workload
	switch {
	case h.verdict.Code == v1.CodeJobGone:
		return nil
	case h.verdict.Code == v1.CodeControllerGone, runner != nil && h.willStall() && d.terminating(ctx, runner.Ref.Namespace) != nil:
		step := v1.ManualStep{Text: "Install the controller again, unless it was removed to save data."}
		if d.terminating(ctx, h.namespace) != nil {
			step.Text += " Use another namespace: nothing can start in a terminating one."
		}
		return []v1.Remedy{model.Manual(remedyRestoreController, "let the controller finish its clean-up", step)}
	case h.verdict.Code == v1.CodeControllerScaledToZero && (h.verdict.IsIncomplete || d.isUnreadable(ctx, runner.Ref.Namespace)):
		step := v1.ManualStep{Text: "Check that it is the right copy, and that its namespace stays. Then start it."}
		step.Command = d.Commands.On("scale", runner.Ref, "--replicas=1")
		return []v1.Remedy{model.Manual(remedyRestoreController, "let the controller finish its clean-up", step)}
	case h.verdict.Code == v1.CodeControllerScaledToZero:
		start := workload.Start(remedyStartController, *runner)
		if len(obstacles) > 0 {
			start.Actions = append(start.Actions, action.Await(released))
		}
		return ifPassable(obstacles, start)
	case h.verdict.Code == v1.CodeControllerCrashing:
		return []v1.Remedy{model.Manual(remedyRestoreController, "repair the controller, so that it finishes its clean-up",
			v1.ManualStep{Text: "Find out why it fails.", Command: d.Commands.On("fix crashloop", runner.Ref)})}
	case h.verdict.Code == v1.CodeControllerDenied:
		return []v1.Remedy{d.grant(ctx, h)}
	case len(obstacles) > 0 && h.verdict.Code == v1.CodeControllerUnknown:
		return nil // a webhook is not relaxed for a controller that may not exist
	case len(obstacles) > 0:
		bypass := h.pending
		bypass.Name, bypass.Summary, bypass.Automatic = remedyBypassWebhook, "relax the webhook until the controller has finished", true
		bypass.Actions = slices.Concat(bypass.Actions, []v1.Action{action.Nudge(h.ref()), action.Await(released)})
		return ifPassable(obstacles, bypass)
	default:
		return []v1.Remedy{waitFor(released, "give the controller time to finish")}
	}
}

func ifPassable(obstacles []model.Obstacle, remedy v1.Remedy) []v1.Remedy {
	if remedy, canPass := model.WithBypasses(obstacles, remedy); canPass {
		return []v1.Remedy{remedy}
	}
	return nil
}

func waitFor(check v1.Check, summary string) v1.Remedy {
	return v1.Remedy{Name: remedyWait, Summary: summary, Verify: []v1.Check{check}}
}

// grant is manual: the plugin never hands out permissions.
func (d *diagnoser) grant(ctx context.Context, h holder) v1.Remedy {
	const summary = "give the controller the permission that it lacks"
	if h.isRefusedElsewhere {
		return model.Manual(remedyGrantPermission, summary, v1.ManualStep{Text: "Add the verb and resource that the event names to the controller's role."})
	}
	account := h.verdict.Workload.Account
	name := fmt.Sprintf("%s-finalize-%s", account.Name, h.of.Resource)
	bind := []shell.Word{"create", "clusterrolebinding", shell.Value(name), "--clusterrole", shell.Value(name), "--serviceaccount", shell.Value(account.String())}
	if h.namespace != "" && d.terminating(ctx, h.namespace) == nil { // a terminating one takes no RoleBinding
		bind[1] = "rolebinding"
		bind = append(bind, "-n", shell.Value(h.namespace))
	}
	create := []shell.Word{"create", "clusterrole", shell.Value(name), "--verb", "get,list,watch,update,patch", "--resource", shell.Value(h.of.String())}
	return model.Manual(remedyGrantPermission, summary,
		v1.ManualStep{Text: "Create the role.", Command: d.Commands.Kubectl(create...)},
		v1.ManualStep{Text: "Bind it.", Command: d.Commands.Kubectl(bind...)})
}
