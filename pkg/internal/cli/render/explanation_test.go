package render

import (
	"strings"
	"testing"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func TestOnlyATerminalGetsAStripOfDeaths(t *testing.T) {
	start := time.Date(2025, 3, 4, 10, 0, 0, 0, time.UTC)
	explanation := &v1.Explanation{}
	for rank, minutes := range [][]time.Duration{{0, 0, 0, 0, 8}, {16}} {
		incident := v1.Incident{Cause: v1.CauseDeleted, Impact: v1.Impact{Rank: rank + 1, Namespaces: []string{"shop"}, Workloads: []string{"deployment/web"}}}
		for _, minute := range minutes {
			incident.Pods = append(incident.Pods, len(explanation.Pods))
			explanation.Pods = append(explanation.Pods, v1.ExplainedPod{Time: start.Add(minute * time.Minute)})
		}
		explanation.Incidents = append(explanation.Incidents, incident)
	}
	const rows = "shop        deployment/web   5        ▄······▂········   deleted\nshop        deployment/web   1        ···············▂   deleted\n"
	for width, want := range map[int]bool{80: true, 0: false} {
		var out strings.Builder
		err := Explanation(&out, explanation, Style{Format: Tree, Width: width})
		if err != nil || strings.Contains(out.String(), rows) != want || strings.Contains(out.String(), "·") != want {
			t.Errorf("at width %d: %v\n%s", width, err, &out)
		}
	}
}
