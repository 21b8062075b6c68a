package etcdmember

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

const (
	remedyWait            = "wait"
	remedyRevive          = "revive-member"
	remedyPromote         = "promote-learner"
	remedyRetire          = "retire"
	remedyMakeRoom        = "make-room"
	remedyRemove          = "remove-member"
	remedyRemoveUnsaved   = "remove-member-without-snapshot"
	remedyCleanUp         = "clean-up"
	remedyClearAlarm      = "clear-alarm"
	remedyRestore         = "restore-snapshot"
	remedyJoinReplacement = "join-replacement"
	remedyFollowOwner     = "follow-owner"
	remedyInvestigate     = "investigate"
)

// removals end the remedies of each finding about a member.
var removals = []model.Offer{
	model.Automatic(remedyRemove),
	model.ByHand(remedyMakeRoom, "free space if no snapshot fits"),
	model.Automatic(remedyRemoveUnsaved),
	model.ByHand(remedyFollowOwner, "follow the procedure of etcd's owner, if it has one"),
}

var codes = model.Codes{
	etcd.MemberDead.With(model.ByHand(remedyWait, "wait if it may be rebooting"), model.ByHand(remedyRevive, "bring it back")).With(removals...),
	{
		Name:     v1.CodeEtcdMemberUnstarted,
		Meaning:  "A voting member was added and never ran. It counts against the quorum.",
		Remedies: removals,
	},
	{
		Name:     v1.CodeEtcdAddressReused,
		Meaning:  "The member's address answers as another member or another cluster.",
		Remedies: removals,
	},
	{
		Name:     v1.CodeEtcdLearnerLeftover,
		Meaning:  "A failed join left a learner, which blocks other joins.",
		Remedies: removals,
	},
	model.Code{
		Name: v1.CodeEtcdJoinUnderWay,
		Meaning: "A member is joining: a learner answers, or the new member's Node is alive and under ten minutes old. " +
			"A removal is offered only if you name the member.",
		Remedies: []model.Offer{model.ByHand(remedyWait, "let the join finish"), model.ByHand(remedyPromote, "promote it")},
	}.With(removals...),
	model.Code{
		Name:     v1.CodeEtcdMemberUnwell,
		Meaning:  "The member answers, but it is corrupt or has no leader. A removal is offered only if you name the member.",
		Remedies: []model.Offer{model.ByHand(remedyInvestigate, "read its log")},
	}.With(removals...),
	model.Code{
		Name:     v1.CodeEtcdMemberHealthy,
		Meaning:  "This is no problem. The member that you named is healthy.",
		Remedies: []model.Offer{model.ByHand(remedyRetire, "run `kubeadm reset` on it")},
		Traits:   model.OnRequest,
	}.With(removals...),
	{
		Name:        v1.CodeEtcdMemberUnknown,
		Meaning:     "No member has the name that you gave, and some member is not healthy.",
		Remedies:    []model.Offer{model.ByHand(remedyInvestigate, "look at all members")},
		FollowsFrom: func(step v1.Action, _ v1.Finding) bool { return step.Kind == v1.ActionRemoveMember },
	},
	{
		Name:     v1.CodeEtcdAlarm,
		Meaning:  "etcd has raised the alarm NOSPACE or CORRUPT.",
		Remedies: []model.Offer{model.ByHand(remedyClearAlarm, "remove its cause and disarm it")},
	},
	{
		Name:    v1.CodeEtcdQuorumLost,
		Meaning: "Too few voting members are healthy for etcd to work.",
		Remedies: []model.Offer{
			model.ByHand(remedyRevive, "bring them back"),
			model.ByHand(remedyRestore, "restore a snapshot"),
		},
	},
	{
		Name:     v1.CodeEtcdOutOfReach,
		Meaning:  "etcd has a leader, but too few members can be reached from here.",
		Remedies: []model.Offer{model.ByHand(remedyInvestigate, "ask from where they can be reached")},
	},
	{
		Name:     v1.CodeStaleMirrorPod,
		Meaning:  "The etcd pod of a member that is gone is still listed, and kubeadm goes by it.",
		Remedies: []model.Offer{model.Automatic(remedyCleanUp)},
	},
	{
		Name:     v1.CodeStaleClusterStatus,
		Meaning:  "The ConfigMap kubeadm-config still lists a member that is gone.",
		Remedies: []model.Offer{model.Automatic(remedyCleanUp)},
	},
	{
		Name:     v1.CodeEtcdOwnedElsewhere,
		Meaning:  "Another system owns etcd's membership.",
		Remedies: []model.Offer{model.ByHand(remedyFollowOwner, "follow the owner's procedure")},
	},
	{
		Name:     v1.CodeEtcdJoinReplacement,
		Meaning:  "This is no problem. The number of voting members is even.",
		Remedies: []model.Offer{model.ByHand(remedyJoinReplacement, "join one more, with the printed commands")},
	},
}
