package admission

import (
	"context"
	"fmt"

	registration "k8s.io/api/admissionregistration/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// DenialTopic opens the ID of every finding about a live refusal.
const DenialTopic = "denial"

func (i *Inspector) deadWebhook(ctx context.Context, hook *webhook, confidence v1.Confidence, message string) model.Obstacle {
	behind := i.trace(ctx, hook)
	finding := v1.Finding{
		ID: model.ID("webhook", hook.configuration, hook.Name), Code: v1.CodeWebhookDead, Severity: v1.SeverityCritical,
		Confidence: confidence, Subject: hook.configuration, Workload: behind.Unready,
		Summary: fmt.Sprintf("the admission webhook %s cannot be called, and fails closed", hook.Name),
		Advice:  fmt.Sprintf("A bypass does not repair the webhook %s: restore its server, or remove it.", hook.Name),
	}
	if message != "" {
		finding.Evidence = []string{text.Clip(message)}
	}
	finding.Evidence = append(finding.Evidence, behind.Evidence...)

	var step v1.ManualStep
	switch {
	case behind.Stopped != nil:
		step.Text = "Start it, unless it was stopped on purpose."
		step.Command = i.Commands.On("scale", behind.Stopped.Ref, "--replicas=1")
	case behind.Unready != nil:
		step.Text = "Find out why its pods fail."
		step.Command = i.Commands.On("fix crashloop", *behind.Unready)
	case len(behind.Namesakes) > 0:
		step.Text = "Set clientConfig.service.namespace to " + behind.Namesakes[0].Namespace + ", if that is its server."
		step.Command = i.Commands.On("edit", hook.configuration)
	case hook.configuration.UID == "":
		step.Text = "Ask somebody who may read webhook configurations to run this command."
	default:
		step.Text = "See where the webhook points, and repair or reinstall that server."
		step.Command = i.Commands.On("describe", hook.configuration)
	}
	finding.Remedies = []v1.Remedy{model.Manual(RemedyRestoreBackend, "bring the webhook's server back", step)}
	// A server that is still installed is better started than bypassed.
	finding.Remedies[0].Recommended = behind.Stopped != nil || behind.Unready != nil
	if behind.IsGone {
		finding.Remedies = append(finding.Remedies, model.Manual(RemedyRemoveWebhook, "if its product was uninstalled, delete the leftover",
			v1.ManualStep{Text: "This removes every webhook in the configuration, for good.", Command: i.Commands.On("delete", hook.configuration)}))
	}

	obstacle := model.Obstacle{Finding: finding}
	if hook.configuration.UID != "" {
		obstacle.Risks = []v1.Risk{v1.RiskBypassWebhook}
		obstacle.Bypass = action.Relax(hook.configuration, action.Relaxation{
			Field: "/webhooks/" + fieldpath.Item("name", hook.Name) + "/failurePolicy",
			Was:   fieldpath.JSON(registration.Fail), Now: fieldpath.JSON(registration.Ignore),
		}, fmt.Sprintf("set failurePolicy to Ignore for the webhook %s of %s", hook.Name, text.Name(hook.configuration)), "its checks, until restored")
		if hook.managedBy != "" {
			note := fmt.Sprintf("The webhook is managed by %s, which may restore it early. If a step fails for that, pause it there.", hook.managedBy)
			obstacle.Notes = []string{note}
		}
	}
	return obstacle
}

// denial has no bypass: a live refusal is somebody's intention.
func (i *Inspector) denial(subject v1.ObjectRef, name, message string) model.Obstacle {
	step := v1.ManualStep{Text: "Meet its rule, or ask its owner for an exception."}
	if subject.Resource != "" {
		step.Command = i.Commands.On("describe", subject)
	}
	return model.Obstacle{Finding: v1.Finding{
		ID: model.ID(DenialTopic, subject, name), Code: v1.CodeAdmissionDenied, Severity: v1.SeverityWarning, Confidence: v1.Proven,
		Subject: subject, Summary: name + " refuses the request", Evidence: []string{text.Clip(message)},
		Remedies: []v1.Remedy{model.Recommend(model.Manual(RemedySatisfyPolicy, "meet the rule that refuses the request, as it is never bypassed", step))},
	}}
}
