package whyevicted_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func saveLines(t *testing.T, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "evidence")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// substance is all of an answer but the names of files, and it checks that each timeline goes forward.
func substance(t *testing.T, found *v1.Explanation) string {
	t.Helper()
	var out strings.Builder
	for _, pod := range found.Pods {
		fmt.Fprintln(&out, pod.Summary, pod.Time, pod.Mechanism, pod.Cause, pod.Confidence, pod.Actor, pod.RuledOut, pod.Notes)
		var latest v1.TimelineLink
		for _, link := range pod.Chain {
			fmt.Fprintln(&out, " ", link.Time, link.Text, link.Source)
			if link.Time.IsZero() {
				continue
			}
			if link.Time.Before(latest.Time) {
				t.Errorf("%s: %q comes after %q", pod.Summary, link.Text, latest.Text)
			}
			latest = link
		}
	}
	fmt.Fprintln(&out, found.Outcome, found.Incidents, found.Patterns, found.Routine)
	return out.String()
}

// scatter repeats some lines, shuffles them all, and cuts them into up to four parts.
func scatter(random *rand.Rand, trace []string) (parts [][]string) {
	lines := slices.Clone(trace)
	for range 1 + random.IntN(len(trace)) {
		lines = append(lines, trace[random.IntN(len(trace))])
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for range random.IntN(4) {
		if len(lines) > 1 {
			cut := 1 + random.IntN(len(lines)-1)
			parts, lines = append(parts, lines[:cut]), lines[cut:]
		}
	}
	return append(parts, lines)
}

func TestShuffledRepeatedAndSplitEvidenceGivesTheSameAnswer(t *testing.T) {
	check := func(name, target string, trace, outputs []string) {
		random := rand.New(rand.NewPCG(1, uint64(len(name))))
		ask := func(parts, outputParts [][]string) string {
			var flags []string
			for _, part := range slices.Concat(parts[1:], outputParts) {
				flags = append(flags, "--from", saveLines(t, part...))
			}
			return substance(t, explain(t, target, parts[0], flags...))
		}
		var whole [][]string
		if outputs != nil {
			whole = append(whole, outputs)
		}
		want := ask([][]string{trace}, whole)
		for range 3 {
			parts, outputParts := scatter(random, trace), whole
			if outputs != nil {
				outputParts = scatter(random, outputs)
			}
			if got := ask(parts, outputParts); got != want {
				t.Errorf("%s: got\n%swant\n%sfrom %q", name, got, want, parts)
				return
			}
		}
	}
	for _, s := range stories {
		check(s.name, cmp.Or(s.target, "web"), s.trace, nil)
	}
	for _, s := range patternStories() {
		check(s.name, "ns/shop", s.trace, nil)
	}
	for _, s := range awsStories() {
		check(s.name, "web", s.trace, s.outputs)
	}
}

// depth ranks causes from no answer, over a mere mechanism, to what set that off.
func depth(cause v1.Cause) int {
	switch cause {
	case v1.CauseUnknown, v1.CauseNone:
		return 0
	case v1.CauseDeleted, v1.CauseTaint, v1.CauseAPIEviction, v1.CauseAdmissionRejected:
		return 1
	case v1.CauseNodeLost, v1.CauseNodeShutdown, v1.CauseKarpenter:
		return 2
	case v1.CauseInstanceTerminated:
		return 3
	default:
		return 4
	}
}

func TestMoreEvidenceNeverMakesAVerdictShallower(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, s := range depthStories {
		for range 4 {
			// The first line says where the pod is.
			lines := slices.Clone(s.trace)
			random.Shuffle(len(lines)-1, func(i, j int) { lines[i+1], lines[j+1] = lines[j+1], lines[i+1] })
			deepest := v1.CauseUnknown
			for i := range lines {
				cause := explain(t, cmp.Or(s.target, "web"), lines[:i+1]).Pods[0].Cause
				if depth(cause) < depth(deepest) {
					t.Errorf("%s: from %s to %s with the last of\n%s", s.name, deepest, cause, strings.Join(lines[:i+1], "\n"))
				}
				deepest = cause
			}
		}
	}
}

func TestAVerdictOutlastsItsPod(t *testing.T) {
	for _, s := range stories {
		target := cmp.Or(s.target, "web")
		before := explain(t, target, s.trace).Pods
		pod := before[len(before)-1]
		if depth(pod.Cause) == 0 {
			continue
		}
		gone := line("{kind: Pod, metadata: {namespace: shop, name: %s, annotations: {kubectl-fix/record: v1, kubectl-fix/seen: %q, kubectl-fix/gone: 'true'}}}", pod.Name, at(9500))
		after := explain(t, target, append([]string{gone}, s.trace...)).Pods
		if got := after[len(after)-1]; got.Cause != pod.Cause || got.Actor != pod.Actor || (pod.Confidence == v1.Proven && got.Confidence != v1.Proven) {
			t.Errorf("%s: from %q (%s) to %q (%s)", s.name, pod.Summary, pod.Confidence, got.Summary, got.Confidence)
		}
	}
}
