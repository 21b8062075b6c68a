package files_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
)

var describedSamples = []sample{
	one("described pod", files.KindDescription, "Name:         web\nNamespace:    shop\nNode:         n1/192.0.2.1\nEvents:\n"+
		"  Type    Reason   Age   From     Message\n  ----    ------   ----  ----     -------\n  Normal  Killing  5m2s  kubelet  Stopping container app\n", "Pod web", tabled),
	one("described Node", files.KindDescription, "```\nName:   n1\nRoles:  <none>\nEvents: <none>\n```", "Node n1"),
}

// objects is a sink that keeps objects by kind and name, and events by their reason.
type objects struct {
	transcript
	byName map[string]evidence.Object
}

func (o *objects) Object(object evidence.Object) {
	name := object.Value.GetName()
	if event, isEvent := object.Value.(*corev1.Event); isEvent {
		name = event.Reason
	}
	o.byName[object.Kind+"/"+name] = object
}

func objectsIn(t testing.TB, content string) map[string]evidence.Object {
	got := &objects{byName: map[string]evidence.Object{}}
	summaries, err := (&files.Reader{Sink: got, Stdin: strings.NewReader(content)}).Read(t.Context(), []string{"-"})
	if err != nil || summaries[0].SkippedLines > 0 || len(got.transcript) > 0 {
		t.Fatalf("got %q, %+v, %v", got.transcript, summaries, err)
	}
	return got.byName
}

func testdata(t testing.TB, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func eachLine(pattern, replacement string) func(string) string {
	return func(s string) string { return regexp.MustCompile("(?m)"+pattern).ReplaceAllString(s, replacement) }
}

var pastes = map[string]func(string) string{
	"as it is":            func(s string) string { return s },
	"in a fence":          func(s string) string { return "```console\n$ kubectl describe pods\n" + s + "```\n" },
	"in Jira":             func(s string) string { return "{code:java}\nPS C:\\> kubectl describe pods\n" + s + "{code}\n" },
	"each with a prompt":  eachLine(`^Name:  `, "root@host:~# k describe\nName:  "),
	"quoted":              eachLine(`^`, "> "),
	"indented":            eachLine(`^`, "    "),
	"no-break spaces":     func(s string) string { return strings.ReplaceAll(s, " ", "\u00a0") },
	"double-spaced":       eachLine(`\n`, "\n\n"),
	"without indentation": func(s string) string { return eachLine(` +`, " ")(eachLine(`^ +`, "")(s)) },
}

// kubectl 1.32 printed described.txt of the model-written objects in described.json.
func TestADescriptionGivesItsObjectsBack(t *testing.T) {
	notShown := cmp.Options{
		cmpopts.EquateEmpty(),
		cmpopts.IgnoreTypes(metav1.TypeMeta{}),
		cmpopts.IgnoreFields(metav1.ObjectMeta{}, "UID", "Annotations", "DeletionTimestamp"),
		cmpopts.IgnoreFields(metav1.OwnerReference{}, "UID"),
		cmpopts.IgnoreFields(corev1.Container{}, "Env", "VolumeMounts"),
		cmpopts.IgnoreFields(corev1.PodStatus{}, "PodIPs"),
		cmpopts.IgnoreFields(corev1.NodeStatus{}, "Addresses"),
		cmpopts.IgnoreFields(corev1.Event{}, "ObjectMeta", "FirstTimestamp", "LastTimestamp"),
		cmpopts.AcyclicTransformer("words", strings.Fields),
		cmpopts.SortSlices(func(a, b corev1.Toleration) bool { return a.Key+string(a.Effect) < b.Key+string(b.Effect) }),
		cmpopts.SortSlices(func(a, b corev1.Taint) bool { return a.Key < b.Key }),
	}
	want := objectsIn(t, testdata(t, "described.json"))
	for form, paste := range pastes {
		t.Run(form, func(t *testing.T) {
			described := testdata(t, "described.txt")
			if form == "without indentation" { // nothing then tells these from what they look like
				described = eachLine(`^ +(Name: other|Events:|Status: Failed)\n`, "")(described)
			}
			if form == "double-spaced" { // the rest of a message then looks like the ticket's own words
				described = strings.Replace(described, "\nconnection refused", " connection refused", 1)
			}
			got := objectsIn(t, paste(described))
			for name, object := range want {
				if form == "without indentation" && name == "Event/Noted" { // its first word passes for its source
					continue
				}
				if difference := cmp.Diff(object.Value, got[name].Value, notShown); difference != "" {
					t.Errorf("%s (- the object, + its description):\n%s", name, difference)
				}
				const loaded = 30 * time.Second // between the making of the objects and their description
				if event, isEvent := object.Value.(*corev1.Event); isEvent && event.LastTimestamp.Sub(got[name].Seen.Time).Abs() > loaded {
					t.Errorf("%s was at %s, and is dated %s", name, event.LastTimestamp, got[name].Seen)
				}
			}
		})
	}
}

func TestAnEndWithoutItsExitCodeIsNoSuccess(t *testing.T) {
	const cut = "Name: web\nNode: n1\nContainers:\n  app:\n    State: Terminated\n      Reason: Error\n"
	if pod, isPod := objectsIn(t, cut)["Pod/web"].Value.(*corev1.Pod); !isPod || pod.Status.ContainerStatuses[0].State.Terminated != nil {
		t.Errorf("got %+v", pod)
	}
}

// FuzzDescribe checks that a description always gives objects that have names.
func FuzzDescribe(f *testing.F) {
	for _, paste := range pastes {
		f.Add(paste(testdata(f, "described.txt")))
	}
	f.Fuzz(func(t *testing.T, content string) {
		got := &objects{byName: map[string]evidence.Object{}}
		_, _ = (&files.Reader{Sink: got, Stdin: strings.NewReader(content)}).Read(t.Context(), []string{"-"}) // any error is fine
		for _, object := range got.byName {
			if object.Kind != "Event" && object.Seen.Age != "" && object.Value.GetName() == "" {
				t.Errorf("got %+v", object.Value)
			}
		}
	})
}
