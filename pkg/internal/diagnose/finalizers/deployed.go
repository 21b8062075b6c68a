package finalizers

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

// deployedFields are what a capture must keep of a deployer.
var deployedFields = []string{"/status/resources", "/status/inventory", "/spec/prune", "/spec/deletionPolicy", "/spec/suspend"}

// deployer is an Application of Argo CD, or a Kustomization or HelmRelease of Flux.
type deployer struct {
	Spec struct {
		Prune          *bool  `json:"prune"`
		DeletionPolicy string `json:"deletionPolicy"`
		Suspend        bool   `json:"suspend"`
	} `json:"spec"`
	Status struct {
		Resources []deployedObject `json:"resources"`
		Inventory struct {
			Entries []struct {
				// ID is NAMESPACE_NAME_GROUP_KIND. A colon in the name is written as two underscores.
				ID string `json:"id"`
			} `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

type deployedObject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o deployedObject) String() string {
	name := strings.ToLower(o.Kind) + "/" + o.Name
	if o.Namespace == "" {
		return name
	}
	return name + " in " + o.Namespace
}

// prunes follows Flux's rule. Argo CD has none of these fields: there, the finalizer is the setting.
func (d *deployer) prunes() bool {
	switch {
	case d.Spec.Suspend || d.Spec.DeletionPolicy == "Orphan":
		return false
	case d.Spec.DeletionPolicy == "" || d.Spec.DeletionPolicy == "MirrorPrune":
		return d.Spec.Prune == nil || *d.Spec.Prune
	default:
		return true
	}
}

func (d *deployer) objects() []deployedObject {
	objects := d.Status.Resources
	for _, entry := range d.Status.Inventory.Entries {
		const leastParts = 4
		if parts := strings.Split(entry.ID, "_"); len(parts) >= leastParts {
			name := strings.ReplaceAll(strings.Join(parts[1:len(parts)-2], "_"), "__", ":")
			objects = append(objects, deployedObject{Kind: parts[len(parts)-1], Namespace: parts[0], Name: name})
		}
	}
	return objects
}

// pruned says what the controller deletes once it runs this finalizer, if the object deploys others. It is empty for nothing.
func (d *diagnoser) pruned(ctx context.Context, h holder) string {
	const mostNamed = 20
	if !h.row.Deploys {
		return ""
	}
	read, err := source.Get[deployer](ctx, d.Source, h.ref())
	if err != nil {
		return h.row.Destroys
	}
	if !read.prunes() {
		return ""
	}
	objects := read.objects()
	if len(objects) == 0 {
		return h.row.Destroys
	}
	names := lists.Map(objects[:min(len(objects), mostNamed)], deployedObject.String)
	if rest := len(objects) - len(names); rest > 0 {
		names = append(names, fmt.Sprintf("%d more, which its status lists", rest))
	}
	return text.All(names)
}
