package podrole

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

// The remedies.
const (
	remedyAnnotate    = "set-annotation"
	remedyReplacePods = "replace-pods"
	remedyEditTrust   = "edit-trust"
	remedyEditIAM     = "edit-iam"
	// RemedyInvestigate is for what no remedy is known for.
	RemedyInvestigate = "investigate"
	remedyReconfigure = "reconfigure"
)

// Codes are those of the chain from a pod to its AWS role.
var Codes = model.Codes{
	{
		Name:     v1.CodeIRSAChain,
		Meaning:  "This is no problem. It is the checklist of a chain in which no link is seen to be broken.",
		Remedies: []model.Offer{model.ByHand(remedyEditTrust, "narrow a trust policy that admits too much")},
	},
	{
		Name:     v1.CodeIRSAAccountMissing,
		Meaning:  "The service account does not exist.",
		Remedies: []model.Offer{model.ByHand(remedyReconfigure, "create it")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSANoRole,
		Meaning:  "Nothing gives the service account a role, so its pods use static keys or the node's role.",
		Remedies: []model.Offer{model.ByHand(remedyAnnotate, "give --role-arn")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSAAnnotationWrong,
		Meaning:  "The role's annotation has a slip in its key or its ARN, lacks the role's path, is on the pod, or is not the role of --role-arn.",
		Remedies: []model.Offer{model.Automatic(remedyAnnotate)},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSAPodsPredate,
		Meaning:  "The pods are older than the annotation or the association.",
		Remedies: []model.Offer{model.Automatic(remedyReplacePods).When("with the risk disrupt-pods")},
		Breaks:   model.Setup,
	},
	{
		Name:    v1.CodeIRSANotInjected,
		Meaning: "The role is not in the pod. The webhook is missing or failed, the pod opts out, or the pod's spec sets one of the variables.",
		Remedies: []model.Offer{
			model.ByHand(remedyReconfigure, "remove that cause"),
			model.IfNamed(remedyReplacePods).When("after a failure of the webhook"),
		},
		Breaks: model.Setup,
	},
	{
		Name:     v1.CodeIRSAShadowed,
		Meaning:  "Static keys in the pod's environment come before the role.",
		Remedies: []model.Offer{model.ByHand(remedyReconfigure, "remove the keys")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSARoleMissing,
		Meaning:  "AWS has no such role.",
		Remedies: []model.Offer{model.ByHand(remedyAnnotate, "give --role-arn"), model.ByHand(remedyEditIAM, "create the role")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSAProviderMissing,
		Meaning:  "IAM has no OIDC provider for the cluster's issuer.",
		Remedies: []model.Offer{model.ByHand(remedyEditIAM, "run the printed command")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSAAudienceWrong,
		Meaning:  "The OIDC provider does not take the token's audience.",
		Remedies: []model.Offer{model.ByHand(remedyEditIAM, "run the printed command")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSANotTrusted,
		Meaning:  "The role's trust policy does not admit the service account.",
		Remedies: []model.Offer{model.ByHand(remedyEditTrust, "run the printed command")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodePodIdentityAgentGone,
		Meaning:  "The agent of EKS Pod Identity does not run.",
		Remedies: []model.Offer{model.ByHand(remedyReconfigure, "install or repair the agent")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodePodIdentityUnassigned,
		Meaning:  "EKS Pod Identity has no association for the service account.",
		Remedies: []model.Offer{model.ByHand(remedyEditIAM, "run the printed command")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeIRSAStillDenied,
		Meaning:  "No link is seen to be broken, but the pod crashes because AWS refuses it or it lacks a permission.",
		Remedies: []model.Offer{model.ByHand(RemedyInvestigate, "check what the log names")},
		Breaks:   model.Setup,
	},
}
