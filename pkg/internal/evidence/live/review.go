package live

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// Allows implements source.Source.
func (s *Source) Allows(ctx context.Context, permission source.Permission) (bool, error) {
	resource, subresource, _ := strings.Cut(permission.Resource, "/")
	review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: permission.User, Groups: permission.Groups(),
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: permission.Verb, Group: permission.Group, Resource: resource, Subresource: subresource,
			Namespace: permission.Namespace, Name: permission.Name,
		},
	}}
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	response, err := s.send(ctx, kube.Request{
		Method: http.MethodPost, Path: "/apis/authorization.k8s.io/v1/subjectaccessreviews",
		Header: http.Header{"Content-Type": {"application/json"}}, Body: body,
	})
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&review)
	return review.Status.Allowed, err
}
