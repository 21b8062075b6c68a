package capture

import (
	"testing"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

func TestAnAnswerUnderTheLocalAddressIsOnlyItsOwnMembers(t *testing.T) {
	const local, first, second = "https://127.0.0.1:2379", "https://192.0.2.1:2379", "https://192.0.2.2:2379"
	members := []etcd.Listed{{ID: 1, ClientURLs: []string{first}}, {ID: 2, ClientURLs: []string{second}}}
	captured := empty(About{})
	for question, value := range map[string]any{
		"etcd members etcd-1":   etcd.Listing{AnsweredBy: 1, Members: members},
		"etcd members etcd-2":   etcd.Listing{AnsweredBy: 2, Members: members},
		"etcd status " + local:  etcd.Status{MemberID: 1},
		"etcd status " + second: etcd.Status{MemberID: 2},
	} {
		captured.answers[question] = answer{Question: question, Value: fieldpath.JSON(value)}
	}
	for _, c := range []struct {
		pod, address string
		want         etcd.ID
	}{
		{"etcd-1", local, 1}, {"etcd-1", second, 2}, {"etcd-2", local, 2}, {"etcd-2", first, 1},
		{"etcd-1", "https://192.0.2.3:2379", 0},
	} {
		route := etcd.Route{Pod: &etcd.Pod{}, Endpoint: local}
		route.Pod.Ref.Name = c.pod
		status, err := captured.Etcd().Status(t.Context(), route, c.address)
		if status.MemberID != c.want || (err == nil) != (c.want != 0) {
			t.Errorf("%+v: got the member %s, and %v", c, status.MemberID, err)
		}
	}
}
