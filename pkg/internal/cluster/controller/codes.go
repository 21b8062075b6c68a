package controller

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

// The states of a controller. Each command that reports one adds its own remedies.
var (
	Gone = model.Code{
		Name:    v1.CodeControllerGone,
		Meaning: "No controller for the object is left in the cluster.",
	}
	ScaledToZero = model.Code{
		Name:    v1.CodeControllerScaledToZero,
		Meaning: "The object's controller has no replicas.",
	}
	Crashing = model.Code{
		Name:    v1.CodeControllerCrashing,
		Meaning: "The object's controller crashes or cannot start.",
		RestsOn: []model.Need{model.Running},
	}
	Denied = model.Code{
		Name:    v1.CodeControllerDenied,
		Meaning: "The object's controller runs, and lacks a permission.",
	}
	Blocked = model.Code{
		Name:    v1.CodeControllerBlocked,
		Meaning: "The object's controller runs, and can never finish. Its clean-up creates an object in a namespace that is being deleted.",
	}
	Running = model.Code{
		Name:    v1.CodeControllerRunning,
		Meaning: "The object's controller runs, and has not finished.",
		Traits:  model.AtWork,
	}
	External = model.Code{
		Name:    v1.CodeControllerExternal,
		Meaning: "The object's controller runs where no pod shows it.",
		Traits:  model.AtWork,
	}
	Unknown = model.Code{
		Name:    v1.CodeControllerUnknown,
		Meaning: "The object's controller cannot be seen, or is not found. It may or may not run.",
	}
	Deleting = model.Code{
		Name:    v1.CodeDeletionInProgress,
		Meaning: "The object is being deleted, and this command sees nothing that holds it.",
		Traits:  model.InProgress,
	}
)
