package facts

import (
	"maps"
	"reflect"
)

// sharing lets records that are alike hold one copy between them. A large audit log has a hundred thousand pods of a few templates.
type sharing struct {
	pods     map[Key]PodRecord
	requests map[[2]string]Fact
}

// mostShared bounds both maps, for a watch that never ends.
const mostShared = 4096

// pod compares the record with the last one of the same owner. What it shares is only ever replaced, and not changed.
func (s *sharing) pod(record *PodRecord) {
	if s.pods == nil || len(s.pods) > mostShared {
		s.pods = map[Key]PodRecord{}
	}
	last := s.pods[record.Owner.Key]
	if last.Owner == record.Owner {
		record.Owner = last.Owner
	}
	if maps.Equal(last.Containers, record.Containers) {
		record.Containers = last.Containers
	}
	if maps.Equal(last.Labels, record.Labels) {
		record.Labels = last.Labels
	}
	if len(record.Tolerations) > 0 && reflect.DeepEqual(last.Tolerations, record.Tolerations) {
		record.Tolerations = last.Tolerations
	}
	s.pods[record.Owner.Key] = *record
}

// request compares a finished fact with the last one of the same caller and type.
func (s *sharing) request(f *Fact) {
	if s.requests == nil || len(s.requests) > mostShared {
		s.requests = map[[2]string]Fact{}
	}
	key := [2]string{f.Actor, string(f.Type)}
	if last, isKnown := s.requests[key]; isKnown && maps.Equal(last.Details, f.Details) && last.Tool == f.Tool {
		f.Actor, f.Tool, f.Details = last.Actor, last.Tool, last.Details
	} else {
		s.requests[key] = *f
	}
}
