package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model"
)

func refs(of source.Type, uids ...string) []v1.ObjectRef {
	var objects []v1.ObjectRef
	for _, uid := range uids {
		object := of.Named("shop", strings.TrimSuffix(uid, "-again"))
		object.UID = uid
		objects = append(objects, object)
	}
	return objects
}

func TestAPlanIsStaleIfItsEffectHasGrown(t *testing.T) {
	secret, claim, volume := refs(source.Secrets, "token"), refs(source.Claims, "data"), refs(source.Volumes, "disk")
	other, parent := refs(source.Secrets, "other"), refs(source.ConfigMaps, "parent")
	reviewed := model.Effect{Cascade: slices.Concat(secret, claim, refs(source.Pods, "web-a")), Destroys: claim}
	for name, c := range map[string]struct {
		now  model.Effect
		want string
	}{
		"the same":                  {reviewed, ""},
		"less":                      {model.Effect{}, ""},
		"a replaced pod":            {model.Effect{Cascade: refs(source.Pods, "web-b")}, ""},
		"another version":           {model.Effect{Cascade: refs(source.Secrets.At("v2"), "token")}, ""},
		"a further Secret":          {model.Effect{Cascade: other}, "secret/other in shop"},
		"a replaced Secret":         {model.Effect{Cascade: refs(source.Secrets, "token-again")}, "secret/token in shop"},
		"a listed object with data": {model.Effect{Cascade: secret, Destroys: secret}, "secret/token in shop"},
		"an implied one with data":  {model.Effect{Cascade: other, Destroys: other, Implied: other}, "secret/other in shop"},
		// The first release's plans list neither of these.
		"a parent that was waiting": {model.Effect{Cascade: parent, Implied: parent}, ""},
		"the listed claim's volume": {model.Effect{Cascade: volume, Destroys: slices.Concat(claim, volume), Implied: volume, Reclaimed: volume}, ""},
	} {
		diagnosis := func() []v1.Finding {
			return []v1.Finding{{ID: "a", Remedies: []v1.Remedy{{Name: "remove", Automatic: true, Actions: []v1.Action{removal("a")}}}}}
		}
		report := &v1.Report{Findings: diagnosis()}
		Choose(report.Findings, Preference{}.Pick)
		report.Steps, _ = Foresee(report.Findings, func([]v1.Action) []model.Effect { return []model.Effect{reviewed} })
		_, err := Match(Of(report), diagnosis(), func([]v1.Action) []model.Effect { return []model.Effect{c.now} }, func(v1.Action) bool { return false })
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
