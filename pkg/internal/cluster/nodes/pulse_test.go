package nodes

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// agedLease is a cluster whose every object is a Lease of this age.
type agedLease struct {
	source.Source
	age time.Duration
}

func (l agedLease) Now() time.Time { return time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC).Add(l.age) }

func (agedLease) Get(_ context.Context, _ v1.ObjectRef, into any) error {
	return json.Unmarshal([]byte(`{"spec": {"renewTime": "2025-03-04T10:00:00.000000Z", "leaseDurationSeconds": 40}}`), into)
}

func TestAKubeletIsAliveUntilItsLeaseRunsOut(t *testing.T) {
	for seconds, want := range map[int]Pulse{
		19: {true, "its Lease is being renewed"},
		20: {true, "its Lease, last renewed 20s ago, has not run out yet"},
		39: {true, "its Lease, last renewed 39s ago, has not run out yet"},
		40: {false, "its Lease was last renewed 40s ago"},
	} {
		if got, err := TakePulse(t.Context(), agedLease{age: time.Duration(seconds) * time.Second}, "worker", nil); got != want || err != nil {
			t.Errorf("after %d seconds: got %+v, %v", seconds, got, err)
		}
	}
}
