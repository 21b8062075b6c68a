package v1

// Findings about the chain from a pod to its AWS role.
const (
	// CodeIRSAChain is an info finding: the checklist of a chain with no broken link.
	CodeIRSAChain               Code = "irsa-chain"
	CodeIRSAAccountMissing      Code = "irsa-account-missing"
	CodeIRSANoRole              Code = "irsa-no-role"
	CodeIRSAAnnotationWrong     Code = "irsa-annotation-wrong"
	CodeIRSAPodsPredate         Code = "irsa-pods-predate"
	CodeIRSANotInjected         Code = "irsa-not-injected"
	CodeIRSAShadowed            Code = "irsa-shadowed"
	CodeIRSARoleMissing         Code = "irsa-role-missing"
	CodeIRSAProviderMissing     Code = "irsa-provider-missing"
	CodeIRSAAudienceWrong       Code = "irsa-audience-wrong"
	CodeIRSANotTrusted          Code = "irsa-not-trusted"
	CodeIRSAStillDenied         Code = "irsa-still-denied"
	CodePodIdentityAgentGone    Code = "pod-identity-agent-gone"
	CodePodIdentityUnassigned   Code = "pod-identity-unassigned"
	CodePodIdentityWrongNode    Code = "pod-identity-wrong-node"
	CodePodIdentityTargetDenied Code = "pod-identity-target-denied"
)

// Findings about cluster-autoscaler.
const (
	CodeAutoscalerStopped        Code = "autoscaler-stopped"
	CodeAutoscalerFailing        Code = "autoscaler-failing"
	CodeAutoscalerUnexplained    Code = "autoscaler-unexplained"
	CodeAutoscalerOldPods        Code = "autoscaler-old-pods"
	CodeAutoscalerFlagMalformed  Code = "autoscaler-flag-malformed"
	CodeAutoscalerFlagRepeated   Code = "autoscaler-flag-repeated"
	CodeAutoscalerUnscoped       Code = "autoscaler-unscoped"
	CodeAutoscalerNoGroups       Code = "autoscaler-no-groups"
	CodeAutoscalerMissesGroups   Code = "autoscaler-misses-groups"
	CodeAutoscalerDisabledGroups Code = "autoscaler-disabled-groups"
	CodeAutoscalerForeignGroups  Code = "autoscaler-foreign-groups"
	CodeAutoscalerRival          Code = "autoscaler-rival"
	CodeAutoscalerUnregistered   Code = "autoscaler-unregistered"
	CodeAutoscalerLacksActions   Code = "autoscaler-lacks-actions"
	CodeAutoscalerLacksRBAC      Code = "autoscaler-lacks-rbac"
)

// Further reasons for a gap.
const (
	// GapNoAWS means only that the run had neither --aws nor saved output of AWS.
	GapNoAWS GapReason = "no-aws-evidence"
	// GapElsewhere means that the AWS evidence is of another account or region.
	GapElsewhere GapReason = "elsewhere"
	// GapUndecidable is something that was read, and does not settle the question.
	GapUndecidable GapReason = "undecidable"
)
