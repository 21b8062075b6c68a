package etcd

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// trio is members 1 to 3 in pods, in states that real ones hold only for a moment.
type trio struct {
	Reader
	// status is what the member says when asked from the pod of another, or nil.
	status func(from, member ID) *Status
}

func idOf(address string) ID { return ID(address[0] - '0') }

func (trio) Members(_ context.Context, route Route) (Listing, error) {
	time.Sleep(time.Duration(idOf(route.Endpoint)) * time.Millisecond) // the first answers first
	return Listing{AnsweredBy: idOf(route.Endpoint), Members: lists.Map([]string{"1", "2", "3"}, func(name string) Listed {
		return Listed{ID: idOf(name), Name: name, ClientURLs: []string{name}}
	})}, nil
}

func (c trio) Status(_ context.Context, route Route, address string) (Status, error) {
	status := c.status(idOf(route.Endpoint), idOf(address))
	if status == nil {
		return Status{}, &SilenceError{}
	}
	status.MemberID = idOf(address)
	return *status, nil
}

func TestSurvey(t *testing.T) {
	var began time.Time
	isEarly := func() bool { return time.Since(began) < time.Second }
	alarmed := func(alarm string) func(_, _ ID) *Status {
		return func(_, _ ID) *Status { return &Status{Leader: 1, Errors: []string{alarm}} }
	}
	for name, c := range map[string]struct {
		status func(from, member ID) *Status
		want   string
	}{
		"an election is waited for": {func(_, _ ID) *Status {
			return map[bool]*Status{true: {}, false: {Leader: 2}}[isEarly()]
		}, "[healthy healthy healthy]"},
		"a leader that has just died is not believed": {func(_, member ID) *Status {
			return map[ID]*Status{1: map[bool]*Status{true: {Leader: 2}, false: {}}[isEarly()]}[member]
		}, "[no-leader silent silent]"},
		"a member that is cut off does not speak for the others": {func(from, member ID) *Status {
			if (from == 1) != (member == 1) {
				return nil
			}
			return map[bool]*Status{true: {}, false: {Leader: 2}}[member == 1]
		}, "[silent healthy healthy]"},
		"a corrupt member is not live":         {alarmed("memberID:3 alarm:CORRUPT "), "[healthy healthy corrupt]"},
		"an alarm of nobody's corrupts nobody": {alarmed("alarm:CORRUPT "), "[healthy healthy healthy]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began = time.Now()
			routes := lists.Map([]string{"1", "2", "3"}, func(name string) Route { return Route{&Pod{}, name} })
			cluster, err := Survey(t.Context(), trio{status: c.status}, routes)
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(lists.Map(cluster.Members, func(member *Member) v1.MemberHealth { return member.Health })); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		})
	}
}

// moved is a trio whose second member also has the address of the third.
type moved struct{ trio }

func (moved) Status(_ context.Context, _ Route, address string) (Status, error) {
	return Status{MemberID: min(idOf(address), 2), Leader: 1}, nil
}

func TestAnotherMembersAnswerIsNotCountedTwice(t *testing.T) {
	cluster, err := Survey(t.Context(), moved{}, []Route{{Endpoint: "1"}})
	if err != nil {
		t.Fatal(err)
	}
	if third := cluster.Member(3); third.Health != v1.MemberReplaced || third.Detail != "3 answers as the member 2" || cluster.Quorum().Live != 2 {
		t.Errorf("got %+v, and %+v", third, cluster.Quorum())
	}
}
