package live

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

type changeLog []string

func (c *changeLog) Changed(content []byte, isGone bool) {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(content, &object) // a failure shows as a missing name
	change := object.Name
	if isGone {
		change += " gone"
	}
	*c = append(*c, change)
}

func (c *changeLog) Connected(err error) {
	if err != nil {
		*c = append(*c, "cut off")
	}
}

func TestAWatchResumesAndOutlivesItsVersion(t *testing.T) {
	pod := func(name string, version int) string {
		return fmt.Sprintf(`{"metadata":{"name":%q,"uid":%[1]q,"resourceVersion":"%d"}}`, name, version)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var hasFailed, hasExpired atomic.Bool
	from := sourceOf(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		switch version := r.URL.Query().Get("resourceVersion"); {
		case version == "" && !hasExpired.Load():
			fmt.Fprintf(w, `{"metadata":{"resourceVersion":"2"},"items":[%s,%s]}`, pod("a", 1), pod("b", 2))
		case version == "":
			fmt.Fprintf(w, `{"metadata":{"resourceVersion":"9"},"items":[%s,%s,%s]}`, pod("b", 2), pod("c", 3), pod("d", 8))
		case version == "2":
			fmt.Fprintf(w, `{"type":"ADDED","object":%s}{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"5"}}}`, pod("c", 3))
		case version == "5" && !hasFailed.Swap(true):
			w.WriteHeader(http.StatusServiceUnavailable)
		case version == "5":
			hasExpired.Store(true)
			fmt.Fprint(w, `{"type":"ERROR","object":{"kind":"Status","code":410}}`)
		case version == "9":
			fmt.Fprintf(w, `{"type":"DELETED","object":%s}`, pod("b", 10))
		default:
			cancel()
		}
	})
	var got changeLog
	want := []string{"a", "b", "c", "cut off", "d", "a gone", "b gone"}
	if err := from.Watch(ctx, source.Query{Type: source.Pods}, &got); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWhatAWatchDoesWhenTheServerRefusesIt(t *testing.T) {
	for name, c := range map[string]struct {
		// answers are the codes of the watch requests, in turn.
		answers   []int
		wantLists int32
		wantLog   []string
		wantCode  int
	}{
		"forbidden from the start":      {answers: []int{403}, wantLists: 1, wantCode: 403},
		"forbidden during a restart":    {answers: []int{200, 403, 200}, wantLists: 1, wantLog: []string{"cut off"}},
		"unauthorized during a restart": {answers: []int{200, 401, 200}, wantLists: 1, wantLog: []string{"cut off"}},
		"its version is too old":        {answers: []int{410}, wantLists: 2},
		"its version is too new":        {answers: []int{504}, wantLists: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var lists, watches atomic.Int32
			from := sourceOf(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
				if !r.URL.Query().Has("watch") {
					if r.URL.Query().Get("limit") != "1" {
						lists.Add(1)
					}
					fmt.Fprint(w, `{"metadata":{"resourceVersion":"2"},"items":[]}`)
					return
				}
				if turn := int(watches.Add(1)) - 1; turn < len(c.answers) {
					w.WriteHeader(c.answers[turn])
				} else {
					cancel()
				}
			})
			var got changeLog
			err := from.Watch(ctx, source.Query{Type: source.Pods}, &got)
			if source.StatusCode(err) != c.wantCode || lists.Load() != c.wantLists || !slices.Equal(got, c.wantLog) {
				t.Errorf("got %q and %v, after %d lists", got, err, lists.Load())
			}
		})
	}
}
