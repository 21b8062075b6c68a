package files

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

const (
	klogShape  = "0000 00:00:00.000000"
	klogLayout = "2006 0102 15:04:05.000000"
	// leapYear stands in for the year that klog leaves out.
	leapYear = "2000 "
)

// findKlog returns the position of a header such as "I0102 15:04:05.000000", or -1.
func findKlog(line []byte) int {
	for start := 0; start+len(klogShape) < len(line); start++ {
		if level := line[start]; (level == 'I' || level == 'W' || level == 'E' || level == 'F') && hasKlogShape(line[start+1:]) {
			return start
		}
	}
	return -1
}

func hasKlogShape(header []byte) bool {
	for i := range len(klogShape) {
		isDigit := header[i] >= '0' && header[i] <= '9'
		if want := klogShape[i]; (want == '0' && !isDigit) || (want != '0' && header[i] != want) {
			return false
		}
	}
	return true
}

func (p *parser) klog(line string, outer stamp) error {
	yearless, err := time.ParseInLocation(klogLayout, leapYear+line[1:1+len(klogShape)], p.zone())
	_, message, hasMessage := strings.Cut(line, "]")
	if err != nil || !hasMessage {
		return errUnreadable
	}
	message, fields, isWhole := structured(strings.TrimSpace(message))
	if !isWhole {
		return errUnreadable
	}
	p.log(outer, yearless, message, fields)
	return nil
}

// log prefers a prefix's time, which has a year and a zone.
func (p *parser) log(outer stamp, yearless time.Time, message string, fields map[string]string) {
	when := evidence.At(outer.time)
	if outer.time.IsZero() && !yearless.IsZero() {
		when = evidence.Time{Time: yearless, Yearless: true}
	}
	p.Sink.Log(evidence.LogLine{Time: when, Host: outer.host, Message: message, Fields: fields, Origin: p.found(KindLog)})
}

// structured splits `"message" key="value" key=value`. Any other line is all message.
// A line that ends inside a value is not whole: half a name would pass for another pod's.
func structured(line string) (message string, fields map[string]string, isWhole bool) {
	message, rest, isQuoted := cutQuoted(line)
	if !isQuoted {
		return line, nil, !isLeftOpen(line)
	}
	fields = map[string]string{}
	for {
		key, after, found := strings.Cut(strings.TrimLeft(rest, " "), "=")
		if !found {
			return message, fields, true
		} else if isLeftOpen(after) {
			return "", nil, false
		}
		fields[key], rest = cutValue(after)
	}
}

// isLeftOpen reports whether the text starts a string or a list, and does not end it.
func isLeftOpen(s string) bool {
	if strings.HasPrefix(s, "[") {
		return !strings.Contains(s, "]")
	}
	_, err := strconv.QuotedPrefix(s)
	return strings.HasPrefix(s, `"`) && err != nil
}

func cutQuoted(s string) (value, rest string, ok bool) {
	quoted, err := strconv.QuotedPrefix(s)
	if err != nil || s[0] != '"' {
		return "", s, false
	}
	value, err = strconv.Unquote(quoted)
	return value, s[len(quoted):], err == nil
}

func cutValue(s string) (value, rest string) {
	if value, rest, ok := cutQuoted(s); ok {
		return value, rest
	}
	if strings.HasPrefix(s, "[") || strings.HasPrefix(s, "{") {
		var raw json.RawMessage
		if json.NewDecoder(strings.NewReader(s)).Decode(&raw) == nil {
			return flat(raw), s[len(raw):]
		}
		if value, rest, isList := strings.Cut(s[1:], "]"); isList && s[0] == '[' { // older klog prints [a b]
			return value, rest
		}
	}
	value, rest, _ = strings.Cut(s, " ")
	return value, rest
}

func (p *parser) jsonLog(m members, outer stamp) error {
	if own := cmp.Or(timeIn(m["ts"]), timeIn(m["time"])); !own.IsZero() {
		outer.time = own
	}
	p.log(outer, time.Time{}, strings.TrimSpace(cmp.Or(m.text("msg"), m.text("message"))), flatten(m))
	return nil
}

func flatten(m members) map[string]string {
	fields := make(map[string]string, len(m))
	for key, raw := range m {
		fields[key] = flat(raw)
	}
	return fields
}

// flat writes a JSON value as klog's text format would.
func flat(raw json.RawMessage) string {
	var value any
	if json.Unmarshal(raw, &value) != nil {
		return ""
	}
	return cmp.Or(namesIn(value), strings.Trim(string(raw), `"`))
}

func namesIn(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		names := make([]string, len(value))
		for i, item := range value {
			names[i] = namesIn(item)
		}
		return strings.TrimSpace(strings.Join(names, " "))
	case map[string]any:
		if namespace := namesIn(value["namespace"]); namespace != "" {
			return namespace + "/" + namesIn(value["name"])
		}
		return cmp.Or(namesIn(value["name"]), namesIn(value["Node"])) // Karpenter lists pairs of Node and NodeClaim
	}
	return ""
}
