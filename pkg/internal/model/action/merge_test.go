package action

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	m.Run()
}

var kindAt = map[string]v1.Action{
	"relax":   {Kind: v1.ActionRelax, Stage: v1.StagePrepare},
	"create":  {Kind: v1.ActionCreate, Stage: v1.StagePrepare},
	"patch":   {Kind: v1.ActionPatch, Stage: v1.StageRepair},
	"nudge":   {Kind: v1.ActionNudge, Stage: v1.StageNudge},
	"follow":  {Kind: v1.ActionFinalize, Stage: v1.StageFollowUp},
	"await":   {Kind: v1.ActionAwait, Stage: v1.StageAwait},
	"restore": {Kind: v1.ActionRestore, Stage: v1.StageRestore},
}

var kindsByStage = []string{"relax", "create", "patch", "nudge", "follow", "await", "restore"}

// parse reads steps such as "patch:a await:a".
func parse(line string) []v1.Action {
	var steps []v1.Action
	for word := range strings.FieldsSeq(line) {
		kind, name, _ := strings.Cut(word, ":")
		step := kindAt[kind]
		step.Target.Name, step.Summary = name, word
		steps = append(steps, step)
	}
	return steps
}

func names(steps []v1.Action) []string {
	return lists.Map(steps, func(step v1.Action) string { return step.Summary })
}

// sortByStage is the order in which released plans have their steps.
func sortByStage(steps []v1.Action) []v1.Action {
	rank := func(step v1.Action) int {
		kind, _, _ := strings.Cut(step.Summary, ":")
		return slices.Index(kindsByStage, kind)
	}
	sorted := slices.Clone(steps)
	slices.SortStableFunc(sorted, func(a, b v1.Action) int { return cmp.Compare(rank(a), rank(b)) })
	return lists.Distinct(sorted, Key)
}

func keepsOrder(merged []v1.Action, sequences [][]v1.Action) bool {
	all := names(merged)
	for _, sequence := range sequences {
		positions := lists.Map(names(sequence), func(name string) int { return slices.Index(all, name) })
		if slices.Contains(positions, -1) || !slices.IsSorted(positions) {
			return false
		}
	}
	return true
}

// drawSteps draws distinct steps in any order.
func drawSteps(t *rapid.T, targets ...string) []v1.Action {
	word := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom(kindsByStage).Draw(t, "kind") + ":" + rapid.SampledFrom(targets).Draw(t, "target")
	})
	return parse(strings.Join(rapid.SliceOfNDistinct(word, 0, 12, rapid.ID).Draw(t, "steps"), " "))
}

func TestRemediesInStageOrderMergeAsASortByStageDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sequences := make([][]v1.Action, rapid.IntRange(1, 5).Draw(t, "remedies"))
		for i := range sequences {
			sequences[i] = sortByStage(drawSteps(t, fmt.Sprint("a", i), fmt.Sprint("b", i), "shared", "common"))
		}
		merged, sorted := Merge(sequences...), sortByStage(slices.Concat(sequences...))
		if keepsOrder(sorted, sequences) && !reflect.DeepEqual(merged, sorted) {
			t.Fatalf("got %v, want %v", names(merged), names(sorted))
		}
		// Where the sort would break a remedy's order, shared steps move only within their stage.
		if len(merged) != len(sorted) || !reflect.DeepEqual(merged, sortByStage(merged)) {
			t.Fatalf("got %v, want the stages of %v", names(merged), names(sorted))
		}
	})
}

func TestMergingKeepsEachRemedysOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Parts of one sequence never contradict each other.
		whole := drawSteps(t, "a", "b", "c")
		sequences := make([][]v1.Action, rapid.IntRange(1, 5).Draw(t, "remedies"))
		for i := range sequences {
			sequences[i] = lists.Filter(whole, func(v1.Action) bool { return rapid.Bool().Draw(t, "has") })
		}
		merged := Merge(sequences...)
		if !keepsOrder(merged, sequences) || len(merged) != len(sortByStage(slices.Concat(sequences...))) {
			t.Fatalf("got %v from %v", names(merged), lists.Map(sequences, names))
		}
	})
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct {
		remedies []string
		want     string
	}{
		"a bypass surrounds ordered steps": {
			[]string{"patch:a await:a patch:b", "relax:h restore:h"}, "relax:h patch:a await:a patch:b restore:h",
		},
		"another remedy's repair comes before a wait": {
			[]string{"await:a patch:a", "patch:b"}, "patch:b await:a patch:a",
		},
		"a shared step brings no wait forward": {
			[]string{"patch:s", "await:a patch:s", "patch:b"}, "patch:b await:a patch:s",
		},
		"the same wait after another write is kept": {
			[]string{"patch:a await:x await:x patch:b await:x", "patch:c await:x"}, "patch:a patch:c await:x patch:b await:x",
		},
		"opposite orders lose no step": {
			[]string{"relax:h patch:a patch:b restore:h", "patch:b patch:a"}, "relax:h patch:b patch:a restore:h",
		},
	} {
		got := names(Merge(lists.Map(c.remedies, parse)...))
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestInsertSortsOnlyWhatItAdds(t *testing.T) {
	got := names(Insert(parse("create:a patch:a nudge:b await:a"), parse("follow:a nudge:a nudge:b patch:b")...))
	if strings.Join(got, " ") != "create:a patch:a patch:b nudge:b nudge:a follow:a await:a" {
		t.Errorf("got %v", got)
	}
}

func TestASharedWaitHasTheLongestTimeout(t *testing.T) {
	wait := parse("await:a")[0]
	merged := Merge([]v1.Action{Within(time.Second, wait)}, []v1.Action{Within(time.Hour, wait)}, []v1.Action{wait})
	if len(merged) != 1 || Timeout(merged[0]) != time.Hour {
		t.Errorf("got %+v", merged)
	}
}

func manyRemedies(count int) [][]v1.Action {
	sequences := make([][]v1.Action, count)
	for i := range sequences {
		sequences[i] = parse(fmt.Sprintf("relax:h patch:%[1]d await:%[1]d follow:%[1]d nudge:ns await:ns restore:h", i))
	}
	return sequences
}

func TestMergingAllocatesInProportionToTheRemedies(t *testing.T) {
	allocations := func(count int) float64 {
		sequences := manyRemedies(count)
		return testing.AllocsPerRun(1, func() { Merge(sequences...) })
	}
	if few, many := allocations(200), allocations(2000); many > 12*few {
		t.Errorf("%.0f allocations for 200 remedies, and %.0f for 2,000", few, many)
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, count := range []int{2000, 20000} {
		sequences := manyRemedies(count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				Merge(sequences...)
			}
		})
	}
}
