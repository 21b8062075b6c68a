package finalizers

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/catalogue"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/controller"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
)

// recheck stops a repair when a controller comes back while its finalizers are being removed.
var recheck = &diagnosis.Recheck{Risk: v1.RiskLiveController, Concerns: skipsController, Start: startRecheck}

func skipsController(step v1.Action) bool {
	removes := step.Kind == v1.ActionRemoveFinalizer || (step.Kind == v1.ActionFinalize && !action.Strands(step))
	return removes && !catalogue.Lookup(step.Finalizer, source.TypeOf(step.Target).Group, step.Target.Kind).IsControlPlane()
}

// startRecheck does without discovery, which takes long where an API hangs.
func startRecheck(env *diagnosis.Env) diagnosis.StepCheck {
	d := &diagnoser{reader: &reader{Env: env}, search: controller.NewSearch(env.Source, env.Gaps, env.Workloads, env.RBAC)}
	return d.checkStillStalled
}

func (d *diagnoser) checkStillStalled(ctx context.Context, step v1.Action) error {
	current, err := source.Get[metav1.PartialObjectMetadata](ctx, d.Source, step.Target)
	if source.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	of := source.TypeOf(step.Target)
	if h := d.holder(ctx, newObject(&of, &current.ObjectMeta), step.Finalizer); h.verdict.MayBeLive {
		return fmt.Errorf("now its %s (%s)", h.state(), strings.Join(h.verdict.Evidence, "; "))
	}
	return nil
}
