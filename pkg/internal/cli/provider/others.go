package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/app"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// OtherClusters reads further contexts of the kubeconfig.
type OtherClusters struct {
	app      *app.App
	flags    *pflag.FlagSet
	contexts []string
}

// NewOtherClusters returns the provider with its flags.
func NewOtherClusters(a *app.App) *OtherClusters {
	p := &OtherClusters{app: a, flags: NewFlags()}
	p.flags.StringArrayVar(&p.contexts, "other-context", nil, "Also read the cluster of this `context`, and never write there; repeatable")
	return p
}

// Flags implements Provider.
func (p *OtherClusters) Flags() *pflag.FlagSet { return p.flags }

// Provide implements Provider. It connects to nothing yet.
func (p *OtherClusters) Provide(_ context.Context, order *Order) error {
	contexts := lists.Unique(p.contexts)
	if slices.Contains(contexts, "") {
		return errors.New("--other-context is empty")
	}
	if planned := order.Planned; planned != nil && len(contexts) < len(planned.OtherContexts) {
		return fmt.Errorf("the plan was made with --other-context %s: give that again", strings.Join(planned.OtherContexts, ", "))
	}
	order.Scope.OtherContexts = contexts
	for _, name := range contexts {
		other, err := p.app.ConnectOther(name)
		if err != nil {
			return fmt.Errorf("--other-context %s: %w", name, err)
		}
		order.Evidence.Others = append(order.Evidence.Others, other)
	}
	return nil
}
