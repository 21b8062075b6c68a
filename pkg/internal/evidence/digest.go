package evidence

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Text is the entry's message, with its error if that is a field of its own.
func (l LogLine) Text() string { return strings.TrimSuffix(l.Message+": "+l.Fields["err"], ": ") }

// Digest is a sink that keeps the latest log line of each key, so that its
// size does not grow with a log's. It takes events as lines too.
type Digest struct {
	// Key is empty for a line that is of no interest.
	Key    func(LogLine) string
	latest map[string]LogLine
}

// Log implements Sink.
func (d *Digest) Log(line LogLine) {
	key := d.Key(line)
	if kept, isKnown := d.latest[key]; key == "" || (isKnown && line.Origin.File != kept.Origin.File && line.Time.Before(kept.Time.Time)) {
		return
	}
	if d.latest == nil {
		d.latest = map[string]LogLine{}
	}
	d.latest[key] = line
}

// Object implements Sink.
func (d *Digest) Object(object Object) {
	if event, isEvent := object.Value.(*corev1.Event); isEvent {
		d.Log(LogLine{Time: At(event.LastTimestamp.Time), Host: event.Source.Host, Message: event.Reason + ": " + event.Message, Origin: object.Origin})
	}
}

// Wants implements Sink.
func (*Digest) Wants(Call) bool { return false }

// Request implements Sink.
func (*Digest) Request(Request) {}

// Lines returns what was kept, in order of key.
func (d *Digest) Lines() []LogLine {
	var lines []LogLine
	for _, key := range slices.Sorted(maps.Keys(d.latest)) {
		lines = append(lines, d.latest[key])
	}
	return lines
}
