package execute

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/action"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/plan"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// inProcess serves requests without a socket, so that a test can run on synctest's clock.
type inProcess func(http.ResponseWriter, *http.Request)

func (serve inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	serve(recorder, request)
	return recorder.Result(), nil
}

func executorOn(t *testing.T, serve inProcess) *Executor {
	connection, err := kube.Connect(&rest.Config{Host: "http://127.0.0.1", Transport: serve})
	if err != nil {
		t.Fatal(err)
	}
	return New(Connected(connection), nil)
}

// slowThing has a controller that takes this long to copy each new spec.size to the status.
func slowThing(t *testing.T, delay time.Duration) (*racer, *Executor) {
	server := &racer{object: thing(`"uid":"1"`, `,"spec":{"size":0},"status":{"ready":0},"webhooks":[{"name":"b","failurePolicy":"Fail"}]`)}
	var ready int
	var due time.Time
	var mutex sync.Mutex
	return server, executorOn(t, func(w http.ResponseWriter, request *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		isResized := strings.Contains(server.object, fmt.Sprintf(`"size":%d`, ready+1))
		if isResized && !time.Now().Before(due) {
			server.object = strings.Replace(server.object, fmt.Sprintf(`"ready":%d`, ready), fmt.Sprintf(`"ready":%d`, ready+1), 1)
			ready++
		}
		if request.Method != http.MethodGet && request.URL.Query().Get("fieldManager") != renewalManager {
			due = time.Now().Add(delay)
		}
		server.ServeHTTP(w, request)
	})
}

// growth is "patch, await" so many times. A timeout of zero leaves the default.
func growth(times int, timeout time.Duration) []v1.Action {
	var steps []v1.Action
	for size := range times {
		isReady := v1.Check{Object: target, State: v1.StateEquals, Field: "/status/ready", Value: fieldpath.JSON(size + 1)}
		steps = append(steps,
			action.Patch(target, "/spec/size", fieldpath.JSON(size), fieldpath.JSON(size+1), "grow"),
			action.Within(timeout, action.Await(isReady)))
	}
	return steps
}

func chosen(steps []v1.Action) v1.Finding {
	return v1.Finding{Remedies: []v1.Remedy{{Chosen: true, Actions: steps}}}
}

func results(steps []v1.Action) []v1.Result {
	return lists.Map(steps, func(step v1.Action) v1.Result { return step.Result })
}

func TestStepsWaitInOrderAndWithinTheirBounds(t *testing.T) {
	const done, failed, notRun = v1.ResultDone, v1.ResultFailed, v1.ResultNotRun
	bypass := action.Relax(target, relaxation, "", "")
	for name, c := range map[string]struct {
		remedy, other []v1.Action
		// delay and took are on synctest's clock.
		delay, took time.Duration
		want        []v1.Result
	}{
		"each wait has the default": {
			remedy: growth(2, 0), delay: 80 * time.Second, took: 160 * time.Second, want: []v1.Result{done, done, done, done},
		},
		"the default runs out": {
			remedy: growth(2, 0), delay: time.Hour, took: 90 * time.Second, want: []v1.Result{done, failed, notRun, notRun},
		},
		"a longer timeout": {
			remedy: growth(2, 3*time.Minute), delay: 2 * time.Minute, took: 4 * time.Minute, want: []v1.Result{done, done, done, done},
		},
		"a shorter timeout": {
			remedy: growth(2, 5*time.Second), delay: time.Minute, took: 5 * time.Second, want: []v1.Result{done, failed, notRun, notRun},
		},
		"a relaxation cuts all waits short": {
			remedy: growth(2, time.Hour), other: bypass, delay: time.Minute, took: 90 * time.Second,
			want: []v1.Result{done, done, done, done, failed, done},
		},
		"so does one that a killed run left": {
			remedy: growth(1, time.Hour), other: bypass[1:], delay: 2 * time.Minute, took: 90 * time.Second,
			want: []v1.Result{done, failed, v1.ResultAlreadyDone},
		},
		"one that is restored does not": {
			remedy: slices.Concat(bypass, growth(1, time.Hour)), delay: 2 * time.Minute, took: 2 * time.Minute,
			want: []v1.Result{done, done, done, done},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, executor := slowThing(t, c.delay)
				steps := plan.Steps([]v1.Finding{chosen(c.remedy), chosen(c.other)})
				start := time.Now()
				err := executor.Run(t.Context(), steps, &journal{}, func(string) {})
				took := time.Since(start)
				if !slices.Equal(results(steps), c.want) || took != c.took || (err != nil) != slices.Contains(c.want, failed) {
					t.Errorf("%v after %s: %v", results(steps), took, err)
				}
				if strings.Contains(server.object, "Ignore") {
					t.Errorf("left %s", server.object)
				}
			})
		})
	}
}

func TestThousandsOfWaitsTakeTenTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, executor := slowThing(t, 110*time.Second)
		start := time.Now()
		err := executor.Run(t.Context(), growth(2000, 2*time.Minute), &journal{}, func(string) {})
		if took := time.Since(start); err == nil || took != 20*time.Minute {
			t.Errorf("after %s: %v", took, err)
		}
	})
}

// interrupter is a journal that interrupts the run once this step is over.
type interrupter struct {
	journal
	after     int
	interrupt func()
}

func (i *interrupter) Conclude(index int, _ v1.Action) error {
	if index == i.after {
		i.interrupt()
	}
	return nil
}

func TestAnInterruptStartsNoLaterPreparation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, executor := slowThing(t, time.Second)
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		steps := slices.Concat(growth(1, 0), action.Relax(target, relaxation, "", ""))
		err := executor.Run(ctx, steps, &interrupter{after: 1, interrupt: interrupt}, func(string) {})
		if err == nil || len(server.writes) != 1 {
			t.Errorf("sent %v, %v", server.writes, err)
		}
	})
}

func TestTheRunsTimeoutEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, executor := slowThing(t, time.Hour)
		const timeout = 10*time.Second + time.Millisecond
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		start := time.Now()
		err := executor.Run(ctx, growth(1, 0), &journal{}, func(string) {})
		if took := time.Since(start); took != timeout || !strings.Contains(fmt.Sprint(err), context.DeadlineExceeded.Error()) {
			t.Errorf("after %s: %v", took, err)
		}
	})
}
