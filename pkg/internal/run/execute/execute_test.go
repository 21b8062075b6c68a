package execute

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/client-go/rest"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
)

// racer holds one object, and swaps in another between the executor's read and
// its first write: a moment that no test on a real cluster can hit.
type racer struct {
	mutex             sync.Mutex
	object, meanwhile string
	writes            []string
	hangsUp           bool
}

func (r *racer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if request.Method != http.MethodGet {
		if r.hangsUp {
			panic(http.ErrAbortHandler)
		}
		if r.meanwhile != "" {
			r.object, r.meanwhile = r.meanwhile, ""
		}
		body, _ := io.ReadAll(request.Body)
		r.writes = append(r.writes, string(body))
		if operations, err := jsonpatch.DecodePatch(body); err == nil {
			patched, err := operations.Apply([]byte(r.object))
			if err != nil {
				w.WriteHeader(http.StatusUnprocessableEntity)
				return
			}
			r.object = string(patched)
		}
	}
	_, _ = io.WriteString(w, r.object)
}

// journal fails from its nth announcement on, if n is set.
type journal struct{ announced, failsFrom int }

func (j *journal) Announce(int, json.RawMessage) error {
	if j.announced++; j.failsFrom > 0 && j.announced >= j.failsFrom {
		return errors.New("disk full")
	}
	return nil
}

func (*journal) Conclude(int, v1.Action) error { return nil }

func (r *racer) run(t *testing.T, record *journal, steps ...v1.Action) ([]v1.Action, error) {
	server := httptest.NewServer(r)
	defer server.Close()
	connection, err := kube.Connect(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return steps, New(Connected(connection), nil).Run(t.Context(), steps, record, func(string) {})
}

var target = v1.ObjectRef{APIVersion: "v1", Kind: "Thing", Resource: "things", Name: "t", UID: "1"}

func thing(metadata, rest string) string {
	return `{"apiVersion":"v1","kind":"Thing","metadata":{"name":"t","resourceVersion":"7",` + metadata + `}` + rest + `}`
}

const deleting = `"uid":"1","deletionTimestamp":"2020-01-01T00:00:00Z",`

var relaxation = action.Relaxation{Field: "/webhooks/[name=b]/failurePolicy", Was: fieldpath.JSON("Fail"), Now: fieldpath.JSON("Ignore")}

func TestWritesAreConditional(t *testing.T) {
	remove := action.RemoveFinalizer(target, "mine", "")
	scale := action.Patch(target, "/spec/replicas", fieldpath.JSON(0), fieldpath.JSON(1), "")
	relax := action.Relax(target, relaxation, "", "")
	const note = `"uid":"1","annotations":{"kubectl-fix/relaxed":"[{\"field\":\"/webhooks/[name=b]/failurePolicy\",\"was\":\"Fail\",\"now\":\"Ignore\"}]"}`
	for name, c := range map[string]struct {
		step              v1.Action
		before, meanwhile string
		// after is empty if the object must stay as the other writer left it.
		after  string
		result v1.Result
	}{
		"the finalizer moves": {remove, thing(deleting+`"finalizers":["mine","a"]`, ""), thing(deleting+`"finalizers":["a","mine"]`, ""), thing(deleting+`"finalizers":["a"]`, ""), v1.ResultDone},
		"the finalizer goes":  {remove, thing(deleting+`"finalizers":["mine","a"]`, ""), thing(deleting+`"finalizers":["a"]`, ""), "", v1.ResultAlreadyDone},
		"it is named twice":   {remove, thing(deleting+`"finalizers":["mine","a","mine"]`, ""), "", thing(deleting+`"finalizers":["a"]`, ""), v1.ResultDone},
		"it is replaced":      {remove, thing(deleting+`"finalizers":["mine"]`, ""), thing(`"uid":"2","finalizers":["mine"]`, ""), "", v1.ResultAlreadyDone},
		"it is not deleting":  {remove, thing(`"uid":"1","finalizers":["mine"]`, ""), "", "", v1.ResultFailed},
		"the field changes":   {scale, thing(`"uid":"1"`, `,"spec":{"replicas":0}`), thing(`"uid":"1"`, `,"spec":{"replicas":5}`), "", v1.ResultFailed},
		"the webhooks swap": {
			relax[0], thing(`"uid":"1"`, `,"webhooks":[{"name":"b","failurePolicy":"Fail"},{"name":"a","failurePolicy":"Fail"}]`),
			thing(`"uid":"1"`, `,"webhooks":[{"name":"a","failurePolicy":"Fail"},{"name":"b","failurePolicy":"Fail"}]`),
			thing(note, `,"webhooks":[{"name":"a","failurePolicy":"Fail"},{"name":"b","failurePolicy":"Ignore"}]`), v1.ResultDone,
		},
		"its owner has restored it": {
			relax[1], thing(note, `,"webhooks":[{"name":"b","failurePolicy":"Fail"}]`), "",
			thing(`"uid":"1","annotations":{}`, `,"webhooks":[{"name":"b","failurePolicy":"Fail"}]`), v1.ResultDone,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := &racer{object: c.before, meanwhile: c.meanwhile}
			steps, _ := server.run(t, &journal{}, c.step)
			want := c.after
			for _, untouched := range []string{c.meanwhile, c.before} {
				if want == "" {
					want = untouched
				}
			}
			undated := regexp.MustCompile(`,\\"renewed\\":\\"[^"]*"`).ReplaceAllString(server.object, "")
			if steps[0].Result != c.result || !fieldpath.Equal([]byte(undated), []byte(want)) {
				t.Errorf("%s (%s), leaving\n%s\nwant\n%s", steps[0].Result, steps[0].Detail, server.object, want)
			}
		})
	}
}

func TestADeleteRestsOnAFreshRead(t *testing.T) {
	step := action.Delete(target, "", action.Has("/status/phase", "Succeeded"))
	running := &racer{object: thing(`"uid":"1"`, `,"status":{"phase":"Running"}`)}
	if _, err := running.run(t, &journal{}, step); err == nil || len(running.writes) > 0 {
		t.Errorf("deleted although the phase had changed: %v", err)
	}
	finished := &racer{object: thing(`"uid":"1"`, `,"status":{"phase":"Succeeded"}`)}
	if _, err := finished.run(t, &journal{}, step); err != nil || !strings.Contains(finished.writes[0], `"preconditions":{"uid":"1","resourceVersion":"7"}`) {
		t.Errorf("sent %v, %v", finished.writes, err)
	}
}

func TestAFailingJournalStopsAllButTheRestore(t *testing.T) {
	server := &racer{object: thing(deleting+`"finalizers":["mine"]`, `,"webhooks":[{"name":"b","failurePolicy":"Fail"}]`)}
	bypassed := action.Merge(action.Relax(target, relaxation, "", ""), []v1.Action{action.RemoveFinalizer(target, "mine", "")})
	steps, err := server.run(t, &journal{failsFrom: 2}, bypassed...)
	if err == nil || steps[1].Result != v1.ResultFailed || !strings.Contains(server.object, "mine") || strings.Contains(server.object, "Ignore") {
		t.Errorf("%v, leaving %s", err, server.object)
	}
}

func TestWhatSomebodyElseRelaxedIsNotRestored(t *testing.T) {
	server := &racer{object: thing(`"uid":"1"`, `,"webhooks":[{"name":"b","failurePolicy":"Ignore"}]`)}
	if steps, err := server.run(t, &journal{}, action.Relax(target, relaxation, "", "")...); err == nil || Changed(steps) || len(server.writes) > 0 {
		t.Errorf("sent %v, %v", server.writes, err)
	}
}

func TestAWriteWithoutAnAnswerCountsAsAChange(t *testing.T) {
	server := &racer{object: thing(deleting+`"finalizers":["mine"]`, ""), hangsUp: true}
	if steps, err := server.run(t, &journal{}, action.RemoveFinalizer(target, "mine", "")); err == nil || steps[0].Result != v1.ResultUnknown || !Changed(steps) {
		t.Errorf("%s, %v", steps[0].Result, err)
	}
}
