package files

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

const agePattern = `(?:(?:\d+[ydhms])+|<unknown>|<invalid>)`

// Rows are matched by their words, as pasting seldom keeps the columns or the header.
var (
	tableHeader = regexp.MustCompile(`^(NAMESPACE )?LAST SEEN TYPE REASON OBJECT |^No (resources|events) found`)
	tableRow    = regexp.MustCompile(`^(?:([a-z0-9-]+) )?(` + agePattern + `)(?: \(x(\d{1,9}) over ` + agePattern + `\))? (Normal|Warning) (.+?) ([A-Za-z][\w.]*)/(\S+) ?(.*)$`)
	wideEnd     = regexp.MustCompile(` ` + agePattern + ` (\d{1,9}) \S+\.[0-9a-f]{12,}$`)
	wideStart   = regexp.MustCompile(`^(?:(spec\.\w+\{\S+\}) )?(?:([a-z][\w./-]*(?:-[\w./-]+|let|er))(?:, (\S+))? )?`)
	agePart     = regexp.MustCompile(`(\d{1,6})([ydhms])`)
	ageUnits    = map[string]time.Duration{"y": 365 * 24 * time.Hour, "d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second}
)

func (p *parser) tableLine(line string) bool {
	if !strings.Contains(line, "Normal") && !strings.Contains(line, "Warning") && !strings.Contains(line, "REASON") && !strings.Contains(line, " found") {
		return false
	}
	line = strings.TrimLeft(strings.Join(strings.Fields(line), " "), "> ")
	if tableHeader.MatchString(line) {
		p.recognise(KindTable)
		return true
	}
	row := tableRow.FindStringSubmatch(line)
	if row == nil {
		return false
	}
	kind, _, _ := strings.Cut(row[6], ".")
	event := &corev1.Event{Type: row[4], Reason: row[5], Message: row[8], InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: row[1], Name: row[7]}}
	count := row[3]
	if end := wideEnd.FindStringSubmatch(event.Message); end != nil {
		start := wideStart.FindStringSubmatch(event.Message)
		event.Message = strings.TrimPrefix(strings.TrimSuffix(event.Message, end[0]), start[0])
		event.InvolvedObject.FieldPath, event.Source, count = start[1], corev1.EventSource{Component: start[2], Host: start[3]}, end[1]
	}
	repeats, _ := strconv.ParseInt(cmp.Or(count, "1"), 10, 32) // the pattern took nine digits at most
	event.Count = int32(repeats)
	object := evidence.EventOf(event, p.found(KindTable))
	object.Seen.Age = row[2]
	p.tableRows = append(p.tableRows, object)
	p.hold(len(line))
	return true
}

func timeOfAge(age string, now time.Time) evidence.Time {
	moment := evidence.Time{Age: age}
	if parts := agePart.FindAllStringSubmatch(age, -1); parts != nil {
		moment.Time = now
		for _, part := range parts {
			amount, _ := strconv.Atoi(part[1]) // the pattern took only digits
			moment.Slack = ageUnits[part[2]]
			moment.Time = moment.Add(-time.Duration(amount) * moment.Slack)
		}
	}
	return moment
}
