package redact

import (
	"reflect"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

func TestADocumentLosesCredentialsWhereverTheyAre(t *testing.T) {
	leak := "password=" + secret
	var document any = v1.Report{
		Header:   v1.Header{Message: leak, Gaps: []v1.Gap{{Detail: leak}}, Scope: v1.Scope{EtcdEndpoints: []string{"https://a:" + secret + "@b"}}},
		Findings: []v1.Finding{{Chain: []v1.Link{{Text: leak}}, Evidence: []string{leak}, Remedies: []v1.Remedy{{Actions: []v1.Action{{Detail: leak}}}}}},
		Etcd:     &v1.Etcd{Members: []v1.EtcdMember{{Detail: leak}}},
	}
	whole := map[string]any{"report": document, "plain": leak}
	Document(&whole)
	if got := string(fieldpath.JSON(whole)); strings.Contains(got, secret) {
		t.Errorf("got %s", got)
	}
}

func TestADocumentKeepsWhatIsComparedOrRun(t *testing.T) {
	const alike = "token=blue"
	build := func() v1.Report {
		value := fieldpath.JSON(alike)
		step := v1.Action{Target: v1.ObjectRef{Name: alike}, Field: "/a/[" + alike + "]", From: value, To: value, Requires: []v1.FieldValue{{Field: alike, Value: value}}}
		return v1.Report{
			Header: v1.Header{Scope: v1.Scope{Selector: alike}, Cluster: v1.Cluster{Server: "https://a:xxxxx@b"}}, Steps: []v1.Action{step}, Next: "kubectl fix -l " + alike,
			Findings: []v1.Finding{{ID: alike, Remedies: []v1.Remedy{{Manual: []v1.ManualStep{{Command: "kubectl label pod a " + alike}}}}}},
		}
	}
	got := build()
	Document(&got)
	if !reflect.DeepEqual(got, build()) {
		t.Errorf("got %s", fieldpath.JSON(got))
	}
}

func TestACommandLosesAPasswordAndStillParses(t *testing.T) {
	step := v1.ManualStep{Command: "etcdctl --endpoints https://a:" + secret + "@b"}
	Document(&step)
	if step.Command != "etcdctl --endpoints https://a:OMITTED@b" {
		t.Errorf("got %s", step.Command)
	}
}
