package live

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

const (
	// watchSpan is how long the server keeps one watch open, and so how soon a dead connection is noticed.
	watchSpan    = time.Minute
	pauseStep    = 200 * time.Millisecond
	longestPause = 5 * time.Second
	// forbiddenTries outlast a server that has just started, and has not read its roles yet.
	forbiddenTries = 20
)

// watch resumes by itself. client-go's Reflector holds whole lists. Its RetryWatcher
// hides a lost connection, retries a version that the server refuses for ever, and
// stops at the first 401 or 403 of a server that is starting.
type watch struct {
	source   *Source
	query    source.Query
	observer source.Observer
	// version is where to resume. It is empty when a list is needed.
	version string
	known   map[types.UID]metav1.ObjectMeta
}

// Watch implements source.Watcher.
func (s *Source) Watch(ctx context.Context, query source.Query, observer source.Observer) error {
	if !query.Type.Namespaced {
		query.Namespace = ""
	}
	w := &watch{source: s, query: query, observer: observer, known: map[types.UID]metav1.ObjectMeta{}}
	hasWorked, failures := false, 0
	pause := wait.DelayFunc(func() time.Duration { return min(time.Duration(failures)*pauseStep, longestPause) })
	err := pause.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := w.stream(ctx, func() {
			hasWorked, failures = true, 0
			observer.Connected(nil)
		})
		switch code := source.StatusCode(err); {
		case ctx.Err() != nil: // whatever failed was only the end of the watch
			return true, ctx.Err()
		case code == http.StatusForbidden && (!hasWorked || failures >= forbiddenTries):
			return true, err
		case code == http.StatusGone || code == http.StatusGatewayTimeout: // the version is too old, or too new after a restore
			w.version = ""
		case err != nil:
			observer.Connected(err)
		}
		failures++
		return false, nil
	})
	if wait.Interrupted(err) {
		return nil
	}
	return err
}

func (w *watch) request(parameters url.Values) kube.Request {
	parameters.Set("labelSelector", w.query.Labels)
	parameters.Set("fieldSelector", w.query.Fields)
	return kube.Request{Method: http.MethodGet, Path: kube.Path(w.query.Type.GroupVersionResource, w.query.Namespace, ""), Query: parameters}
}

// list takes the version first, so that the watch repeats changes rather than misses one.
func (w *watch) list(ctx context.Context) error {
	var start metav1.List
	err := w.source.read(ctx, w.query.Type, w.request(url.Values{"limit": {"1"}}), func(response *kube.Response) error {
		return json.NewDecoder(response.Body).Decode(&start)
	})
	if err != nil {
		return err
	}
	listed := map[types.UID]bool{}
	err = source.Each(ctx, w.source, w.query, func(content *json.RawMessage) { listed[w.report(*content, false).UID] = true })
	if err != nil {
		return err
	}
	for uid, meta := range w.known {
		if !listed[uid] {
			meta.ResourceVersion = ""
			if stub, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: meta}); err == nil {
				w.report(stub, true)
			}
		}
	}
	w.version = start.ResourceVersion
	return nil
}

// report passes on what is newer than the last state of that object.
func (w *watch) report(content []byte, isGone bool) metav1.ObjectMeta {
	var object metav1.PartialObjectMetadata
	if json.Unmarshal(content, &object) != nil || object.UID == "" { // a bookmark
		return object.ObjectMeta
	}
	version, _ := strconv.ParseUint(object.ResourceVersion, 10, 64)
	known, _ := strconv.ParseUint(w.known[object.UID].ResourceVersion, 10, 64)
	switch {
	case isGone:
		delete(w.known, object.UID)
	case version != 0 && version <= known:
		return object.ObjectMeta
	default:
		w.known[object.UID] = metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion}
	}
	w.observer.Changed(content, isGone)
	return object.ObjectMeta
}

func (w *watch) stream(ctx context.Context, onConnect func()) error {
	if w.version == "" {
		if err := w.list(ctx); err != nil {
			return err
		}
	}
	request := w.request(url.Values{
		"watch":               {"true"},
		"allowWatchBookmarks": {"true"},
		"resourceVersion":     {w.version},
		"timeoutSeconds":      {strconv.Itoa(int(watchSpan.Seconds()))},
	})
	request.Timeout = watchSpan + w.source.connection.Timeout
	response, err := w.source.connection.Send(ctx, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	onConnect()
	for changes := json.NewDecoder(response.Body); ; {
		var change metav1.WatchEvent
		if err := changes.Decode(&change); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if change.Type == "ERROR" {
			failure := &apierrors.StatusError{}
			return errors.Join(json.Unmarshal(change.Object.Raw, &failure.ErrStatus), failure)
		}
		w.version = w.report(change.Object.Raw, change.Type == "DELETED").ResourceVersion
	}
}
