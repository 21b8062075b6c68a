package graph

import (
	"slices"
	"testing"
)

func TestWalkVisitsEachOnceNearestFirst(t *testing.T) {
	owners := map[string][]string{"pod": {"set", "other"}, "set": {"deployment", "other"}, "deployment": {"pod", "set"}}
	got := Walk("pod", func(name string) []string { return owners[name] })
	if want := []string{"set", "other", "deployment"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
