package aggregated

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cluster/addon"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/inspect/admission"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

const (
	remedyStartBackend     = "start-backend"
	remedyCorrectReference = "correct-reference"
	remedyOpenNetwork      = "open-network"
	remedyRenewCertificate = "renew-certificate"
	remedyDelete           = "delete-apiservice"
)

// Codes are those of an aggregated API that fails.
var Codes = model.Codes{
	{
		Name:     v1.CodeAPIServiceUninstalled,
		Meaning:  "The API's server was uninstalled, and its APIService was left behind.",
		Remedies: []model.Offer{model.ByHand(admission.RemedyRestoreBackend, "install it again"), model.Automatic(remedyDelete)},
	},
	{
		Name:    v1.CodeAPIServiceWrongService,
		Meaning: "The APIService names the wrong Service, namespace or port, or no Service leads to the API's server.",
		Remedies: []model.Offer{
			model.Automatic(remedyCorrectReference).When("where only one value can be right, and otherwise by hand"),
			model.Automatic(remedyDelete),
		},
	},
	{
		Name:     v1.CodeAPIServiceBackendStopped,
		Meaning:  "The API's server is scaled to zero.",
		Remedies: []model.Offer{model.IfNamed(remedyStartBackend), model.Automatic(remedyDelete)},
	},
	{
		Name:     v1.CodeAPIServiceNotReady,
		Meaning:  "The pods of the API's server crash, do not get ready, or do not listen on its port.",
		Remedies: []model.Offer{model.ByHand(admission.RemedyRestoreBackend, "repair its pods"), model.Automatic(remedyDelete)},
		RestsOn:  []model.Need{model.Running},
	},
	{
		Name:     v1.CodeAPIServiceNetworkBlocked,
		Meaning:  "The API server's calls do not reach the API's server.",
		Remedies: []model.Offer{model.ByHand(remedyOpenNetwork, "open the port, or correct NO_PROXY"), model.Automatic(remedyDelete)},
	},
	{
		Name:    v1.CodeAPIServiceCertificate,
		Meaning: "The API server does not trust the API's certificate, or the API does not accept the API server's.",
		Remedies: []model.Offer{
			model.ByHand(remedyRenewCertificate, "renew the certificate or the CA bundle, or let the API trust the front proxy"),
			model.Automatic(remedyDelete),
		},
	},
	{
		Name:    v1.CodeAPIServiceTooOld,
		Meaning: "The API's server is too old for this version of Kubernetes.",
		Remedies: []model.Offer{
			model.ByHand(addon.RemedyUpgrade, "run the printed Helm command or apply the printed manifest"),
			model.Automatic(remedyDelete),
		},
		Breaks: model.Setup,
	},
	{
		Name:    v1.CodeAPIServiceUnavailable,
		Meaning: "The API hangs, does not serve this version, or fails for no cause that can be seen.",
		Remedies: []model.Offer{
			model.ByHand(admission.RemedyRestoreBackend, "restore its server"),
			model.Automatic(remedyDelete),
		},
	},
}
