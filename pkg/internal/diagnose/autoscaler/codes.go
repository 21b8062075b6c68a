package autoscaler

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/addon"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/podrole"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

const (
	remedyStart        = "start-autoscaler"
	remedyTagGroups    = "tag-groups"
	remedyScope        = "scope-discovery"
	remedyEditFlag     = "edit-flag"
	remedyRepairRival  = "repair-other-cluster"
	remedyGrantActions = "grant-actions"
)

var codes = model.Codes{
	{
		Name:    v1.CodeAutoscalerUnscoped,
		Meaning: "The autoscaler's discovery flag takes the groups of every cluster in the account.",
		Remedies: []model.Offer{
			model.ByHand(remedyTagGroups, "run the printed commands"),
			model.Automatic(remedyScope).When("once the groups are tagged"),
			model.ByHand(remedyEditFlag, "change the flag"),
		},
		Breaks: model.Setup,
	},
	{
		Name:    v1.CodeAutoscalerForeignGroups,
		Meaning: "The autoscaler has adopted another cluster's groups.",
		Remedies: []model.Offer{
			model.ByHand(remedyTagGroups, "run the printed commands"),
			model.Automatic(remedyScope).When("once the groups are tagged"),
			model.ByHand(remedyEditFlag, "change the flag"),
		},
		Breaks: model.Setup,
	},
	{
		Name:    v1.CodeAutoscalerFlagMalformed,
		Meaning: "The discovery flag has a space or a line break after a comma, a placeholder, or a wrong prefix.",
		Remedies: []model.Offer{
			model.ByHand(remedyTagGroups, "run the printed commands"),
			model.Automatic(remedyScope).When("once the groups are tagged"),
			model.ByHand(remedyEditFlag, "change the flag"),
		},
		Breaks: model.Setup,
	},
	{
		Name:     v1.CodeAutoscalerRival,
		Meaning:  "Another cluster's autoscaler takes this cluster's groups.",
		Remedies: []model.Offer{model.ByHand(remedyRepairRival, "run the printed command on that cluster")},
	},
	{
		Name:     v1.CodeAutoscalerFlagRepeated,
		Meaning:  "The discovery flag is given more than once. From version 1.24.1, a group must match all of the flags, not any one.",
		Remedies: []model.Offer{model.ByHand(remedyEditFlag, "change the flag")},
	},
	{
		Name:    v1.CodeAutoscalerNoGroups,
		Meaning: "The discovery flag matches no group.",
		Remedies: []model.Offer{
			model.ByHand(remedyTagGroups, "run the printed commands"),
			model.ByHand(remedyEditFlag, "change the flag"),
		},
	},
	{
		Name:    v1.CodeAutoscalerMissesGroups,
		Meaning: "The discovery flag leaves out groups that are tagged as enabled.",
		Remedies: []model.Offer{
			model.ByHand(remedyTagGroups, "run the printed commands"),
			model.ByHand(remedyEditFlag, "change the flag"),
		},
	},
	{
		Name:    v1.CodeAutoscalerDisabledGroups,
		Meaning: "The discovery flag has a tag without a value, which also matches groups that are tagged enabled=false.",
		Remedies: []model.Offer{
			model.ByHand(remedyTagGroups, "run the printed commands"),
			model.ByHand(remedyEditFlag, "change the flag"),
		},
	},
	{
		Name:     v1.CodeAutoscalerUnregistered,
		Meaning:  "Instances of the autoscaler's own groups do not join the cluster.",
		Remedies: []model.Offer{model.ByHand(podrole.RemedyInvestigate, "find out why they do not join")},
	},
	{
		Name:     v1.CodeAutoscalerLacksActions,
		Meaning:  "The autoscaler's role lacks IAM actions. Writes are tried against each group's tags.",
		Remedies: []model.Offer{model.ByHand(remedyGrantActions, "run the printed command")},
		Breaks:   model.Setup,
	},
	{
		Name:     v1.CodeAutoscalerStopped,
		Meaning:  "The autoscaler has no replicas.",
		Remedies: []model.Offer{model.IfNamed(remedyStart)},
	},
	{
		Name:     v1.CodeAutoscalerOldPods,
		Meaning:  "Pods with the autoscaler's earlier discovery flags still run.",
		Remedies: []model.Offer{model.ByHand(podrole.RemedyInvestigate, "find out why the rollout does not finish")},
	},
	{
		Name:    v1.CodeAutoscalerFailing,
		Meaning: "The autoscaler fails for another known reason.",
		Remedies: []model.Offer{
			model.ByHand(addon.RemedyUpgrade, "upgrade it"),
			model.ByHand(podrole.RemedyInvestigate, "follow the printed advice"),
		},
		Breaks: model.Setup,
	},
	{
		Name:     v1.CodeAutoscalerUnexplained,
		Meaning:  "The autoscaler fails, and nothing shows why.",
		Remedies: []model.Offer{model.ByHand(podrole.RemedyInvestigate, "read its log")},
		Traits:   model.Unexplained,
		RestsOn:  []model.Need{model.Running, model.Machine},
	},
}
