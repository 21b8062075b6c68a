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
	*c = append(*c, object.Name+map[bool]string{true: " gone"}[isGone])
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
