package clusterautoscaler

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyAnInstanceThatWasTerminatedCountsAsRemoved(t *testing.T) {
	const (
		marking     = "] Marking unregistered node aws:///a/i-0000000a for removal\n"
		removing    = "] Removing unregistered node aws:///a/i-0000000a\n"
		terminating = "] Terminating EC2 instance: i-0000000a\n"
		spared      = "] Failed to remove node aws:///a/i-0000000a: node group min size reached, skipping unregistered node removal\n"
		removed     = "removed [i-0000000a], marked []"
		marked      = "removed [], marked [i-0000000a]"
	)
	for log, want := range map[string]string{
		marking:               marked,
		marking + terminating: removed,
		marking + "] Event(): reason: 'DeleteUnregistered' Removed unregistered node aws:///a/i-0000000a": removed,
		terminating:                  "removed [], marked []", // an ordinary scale-down
		removing:                     removed,
		removing + spared:            marked,
		removing + spared + removing: removed,
		removing + removing + spared: removed,
		removing + "] No node group for node aws:///a/i-0000000a, skipping": marked,
		removing + "] Failed to remove node aws:///a/i-0000000b: denied":    removed,
	} {
		traces := Traces{Logged: map[string]string{}, marked: map[string]bool{}}
		if err := traces.scan(strings.NewReader(log)); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("removed %v, marked %v", traces.Removed(), traces.Marked()); got != want {
			t.Errorf("%s: got %s, want %s", log, got, want)
		}
	}
}
