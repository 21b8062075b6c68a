package triage

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/apiservice"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/crashloop"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/etcdmember"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/finalizers"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/irsa"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/node"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

var (
	web      = v1.ObjectRef{Kind: "Deployment", Name: "web", UID: "web"}
	pod, far = v1.ObjectRef{Kind: "Pod", UID: "pod"}, v1.ObjectRef{Kind: "Pod", UID: "far"}
)

func found(by *diagnosis.Definition, id string, code v1.Code, change func(*v1.Finding)) *cause {
	c := &cause{Finding: v1.Finding{ID: id, Code: code, Severity: v1.SeverityCritical, Subject: v1.ObjectRef{Name: id}}, by: by}
	c.code = by.AllCodes().Of(c.Finding)
	if change != nil {
		change(&c.Finding)
	}
	return c
}

func crashOf(code v1.Code, pods ...v1.ObjectRef) *cause {
	return found(crashloop.Definition, "crash", code, func(f *v1.Finding) { f.Subject, f.Affected = web, pods })
}

func TestChains(t *testing.T) {
	onWeb := func(f *v1.Finding) { f.Workload = &web }
	holdsPod := func(f *v1.Finding) { f.Affected = []v1.ObjectRef{pod} }
	badNode := func() *cause { return found(node.Definition, "node", v1.CodeNodeFailsPods, holdsPod) }
	role := func() *cause { return found(irsa.Definition, "role", v1.CodeIRSANotTrusted, onWeb) }
	for name, c := range map[string]struct {
		found []*cause
		want  string
	}{
		"a deletion waits on a crash":   {[]*cause{crashOf(v1.CodeCrashProbe), found(finalizers.Definition, "stuck", v1.CodeControllerCrashing, onWeb)}, "crash stuck<crash"},
		"a role explains a denial":      {[]*cause{role(), crashOf(v1.CodeCrashAWSCredentials)}, "role crash<role"},
		"but not the memory limit":      {[]*cause{role(), crashOf(v1.CodeCrashOutOfMemory)}, "role crash"},
		"a node explains its pods":      {[]*cause{badNode(), crashOf(v1.CodeCrashUnexplained, pod)}, "node crash<node"},
		"but not those elsewhere":       {[]*cause{badNode(), crashOf(v1.CodeCrashUnexplained, pod, far)}, "crash node"},
		"nor a cause of their own":      {[]*cause{badNode(), crashOf(v1.CodeCrashMissingConfig, pod)}, "node crash"},
		"one finding, reported twice":   {[]*cause{found(apiservice.Definition, "api", "", nil), found(finalizers.Definition, "api", "", holdsPod)}, "api"},
		"etcd outranks a wider cause":   {[]*cause{badNode(), found(etcdmember.Definition, "etcd", v1.CodeEtcdMemberDead, nil)}, "etcd node"},
		"what is no problem is dropped": {[]*cause{found(irsa.Definition, "fine", "", func(f *v1.Finding) { f.Severity = v1.SeverityInfo })}, ""},
		"a circle loses no finding": {[]*cause{
			found(apiservice.Definition, "api", v1.CodeAPIServiceNotReady, onWeb),
			found(crashloop.Definition, "crash", v1.CodeCrashFailingAPI, func(f *v1.Finding) { f.Subject, f.CausedBy = web, "api" }),
		}, "api crash<api"},
	} {
		t.Run(name, func(t *testing.T) {
			var ranked []*cause
			for _, each := range rank(join(c.found), diagnosis.Request{}) {
				ranked = append(ranked, each.root.family()...)
			}
			got := lists.Map(ranked, func(f *cause) string {
				if (f.Next == "") == (f.CausedBy == "") {
					t.Errorf("%s has the command %q and the cause %q", f.ID, f.Next, f.CausedBy)
				}
				return strings.TrimSuffix(fmt.Sprint(f.ID, "<", f.CausedBy), "<")
			})
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}
