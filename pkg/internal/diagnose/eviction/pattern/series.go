package pattern

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const (
	// minRounds is how often something must happen before it is said to repeat.
	minRounds = 3
	// quiet separates two rounds, whenever their pods were born.
	quiet = 10 * time.Minute
	day   = 24 * time.Hour
)

// series is deaths in order of time, in rounds. Twenty pods in one drain are one round:
// the next begins when a pod dies that was born after the round began, or after a quiet.
type series struct {
	deaths []*Death
	// rounds has the first death of each.
	rounds []*Death
}

// seriesOf is nil for too few rounds.
func seriesOf(deaths []*Death) *series {
	s := &series{deaths: deaths}
	for i, death := range deaths {
		if i == 0 || startsRound(death, deaths[i-1], s.rounds[len(s.rounds)-1]) {
			s.rounds = append(s.rounds, death)
		}
	}
	if len(s.rounds) < minRounds {
		return nil
	}
	return s
}

func startsRound(death, previous, first *Death) bool {
	// A creation is rounded down to the second, and a controller may create a pod just before it deletes another.
	isReplacement := !death.Born.IsZero() && death.Born.After(first.Born) && first.At.Sub(death.Born) <= time.Second && death.At.After(first.At)
	isSameRollout := death.Cause == v1.CauseRollout && death.Template == previous.Template
	return isReplacement || (death.At.Sub(previous.At) > quiet && !isSameRollout)
}

func (s *series) last() *Death { return s.deaths[len(s.deaths)-1] }

// distinct leaves out what is not known.
func (s *series) distinct(of func(*Death) string) []string {
	return lists.Filter(lists.Unique(lists.Map(s.deaths, of)), func(value string) bool { return value != "" })
}

func (s *series) workloads() []string {
	return s.distinct(func(d *Death) string { return d.Namespace + "/" + d.Workload })
}

// onlyNode is empty unless every death is known to have been on one node.
func (s *series) onlyNode() string {
	if slices.ContainsFunc(s.deaths, func(d *Death) bool { return d.Node != s.last().Node }) {
		return ""
	}
	return s.last().Node
}

func (s *series) gaps() (gaps []time.Duration) {
	for i, round := range s.rounds[1:] {
		gaps = append(gaps, round.At.Sub(s.rounds[i].At))
	}
	return gaps
}

func (s *series) interval() time.Duration { return median(s.gaps()) }

func (s *series) isRegular() bool { return areAlike(s.gaps(), s.interval()/4) }

// commonAge is the age at which nearly all died, or zero.
func (s *series) commonAge() time.Duration {
	var ages []time.Duration
	for _, death := range s.deaths {
		if !death.Born.IsZero() {
			ages = append(ages, death.At.Sub(death.Born))
		}
	}
	const tooYoungToTell = 30 * time.Second
	if len(ages) < minRounds || median(ages) < tooYoungToTell || !areAlike(ages, median(ages)/10) {
		return 0
	}
	return median(ages)
}

// commonHour is the time of day at which nearly all rounds began, on different days. It is empty if there is none.
func (s *series) commonHour() string {
	const tolerance = 15 * time.Minute
	first := s.rounds[0].At
	var offsets []time.Duration
	days := map[time.Duration]bool{}
	for _, round := range s.rounds {
		if !round.IsDated {
			return ""
		}
		since := round.At.Sub(first)
		days[since.Round(day)] = true
		offsets = append(offsets, since-since.Round(day))
	}
	if len(days) < minRounds || !areAlike(offsets, tolerance) {
		return ""
	}
	return first.Add(median(offsets)).UTC().Format("15:04 UTC")
}

func median(values []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// areAlike reports whether four in five lie this near their median.
func areAlike(values []time.Duration, tolerance time.Duration) bool {
	middle := median(values)
	near := lists.Filter(values, func(value time.Duration) bool { return (value - middle).Abs() <= tolerance })
	return 5*len(near) >= 4*len(values)
}

// tally says how many died and how often.
func (s *series) tally() string {
	words := fmt.Sprintf("%s in %s", text.Count(len(s.deaths), "death"), duration.HumanDuration(s.last().At.Sub(s.deaths[0].At)))
	if len(s.rounds) < len(s.deaths) {
		words += fmt.Sprintf(", in %d rounds", len(s.rounds))
	}
	if s.isRegular() {
		return words + ", about every " + duration.HumanDuration(s.interval())
	}
	return words + ", " + duration.HumanDuration(slices.Min(s.gaps())) + " to " + duration.HumanDuration(slices.Max(s.gaps())) + " apart"
}

// lastVerdict names the driver where nothing more is known.
func (s *series) lastVerdict() string { return "The last pod " + s.last().Summary + "." }
