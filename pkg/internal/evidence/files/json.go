package files

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// jsonDocument splits one JSON value into records as its bytes arrive: a list's
// items one by one, or else the whole. Unlike a json.Decoder it can give up on
// a value that was cut off, and leave the next line intact.
type jsonDocument struct {
	depth               int
	inString, isEscaped bool
	// itemDepth is the depth inside the list that is being split, or 0.
	itemDepth int
	// list is the key of that list, if there was one.
	list []byte
	// envelope is the value without those items. Neither keeps white space.
	envelope, item []byte
	last           byte
}

var (
	listKeys     = []string{"items", "events", "logEvents", "results", "entries", "records", "value", "operations"}
	listKey      = regexp.MustCompile(`"(` + strings.Join(listKeys, "|") + `)":$`)
	envelopeKind = regexp.MustCompile(`"kind":"(\w*)List"`)
	errTooDeep   = fmt.Errorf("it is nested more than %d deep, which is the limit", maxNesting)
)

// isInterruptedBy reports whether the line starts anew, so that the document was cut off.
func (d *jsonDocument) isInterruptedBy(line []byte) bool {
	if len(line) == 0 {
		return false
	}
	awaitsValue := d.last == '[' || d.last == ',' || d.last == ':'
	switch line[0] {
	case '{':
		return !awaitsValue || (len(line) > 1 && d.depth != d.itemDepth)
	case ' ', '\t', '"', '}', ']', '[', ',':
		return false
	default:
		return true
	}
}

func (p *parser) feedJSON(data []byte, endsLine bool) error {
	for i, b := range data {
		if p.json == nil {
			if b <= ' ' || b == ',' {
				continue
			}
			p.recordLine = p.line
			if b != '{' && b != '[' {
				return p.count(p.text(data[i:], stamp{}))
			}
			p.json = &jsonDocument{}
		}
		if err := p.jsonByte(b); err != nil {
			return err
		}
	}
	if p.json != nil && p.json.inString && endsLine {
		return p.abandonJSON()
	}
	return nil
}

func (p *parser) jsonByte(b byte) error {
	d := p.json
	switch {
	case len(d.item)+len(d.envelope) > maxRecordBytes:
		return errTooLong
	case d.inString:
		d.inString, d.isEscaped = d.isEscaped || b != '"', !d.isEscaped && b == '\\'
		if d.itemDepth > 0 && d.depth == d.itemDepth {
			return p.stringItem(b)
		}
	case b <= ' ':
		return nil
	case b == '{' || b == '[':
		return p.openJSON(b)
	case b == '}' || b == ']':
		return p.closeJSON(b)
	case b == '"':
		d.inString = true
	}
	d.keep(b)
	return nil
}

// stringItem reads a list of lines, such as `--query events[].message` makes.
func (p *parser) stringItem(b byte) error {
	d := p.json
	d.item = append(d.item, b)
	if d.inString {
		return nil
	}
	quoted := append([]byte{'"'}, d.item...)
	d.item, d.last, p.recordLine = d.item[:0], b, p.line
	return p.count(p.unwrap(quoted, stamp{}, nil))
}

func (d *jsonDocument) keep(b byte) {
	switch d.last = b; {
	case d.itemDepth == 0:
		d.envelope = append(d.envelope, b)
	case d.depth > d.itemDepth:
		d.item = append(d.item, b)
	}
}

func (p *parser) openJSON(b byte) error {
	d := p.json
	if d.depth++; d.depth > maxNesting {
		return errTooDeep
	}
	if d.itemDepth > 0 && d.depth == d.itemDepth+1 {
		p.recordLine = p.line
	}
	key := d.envelope[max(0, len(d.envelope)-len(`"operations":`)):]
	opensList := b == '[' && d.itemDepth == 0 && (d.depth == 1 || (d.depth == 2 && listKey.Match(key)))
	d.keep(b)
	if opensList {
		d.itemDepth, d.list = d.depth, append([]byte{}, key...)
	}
	return nil
}

func (p *parser) closeJSON(b byte) error {
	d := p.json
	if d.depth == d.itemDepth {
		d.itemDepth = 0
	}
	d.keep(b)
	switch d.depth--; {
	case d.depth == 0 && d.list != nil:
		p.json = nil
		return p.endJSONList(d)
	case d.depth == 0:
		p.json = nil
		return p.count(p.record(d.envelope, stamp{}))
	case d.depth == d.itemDepth:
		item := d.item
		d.item = d.item[:0]
		return p.count(p.record(item, stamp{}))
	}
	return nil
}

func (p *parser) endJSONList(d *jsonDocument) error {
	if match := envelopeKind.FindSubmatch(d.envelope); match != nil {
		p.recognise(KindObjects)
		return p.endList(string(match[1]))
	}
	if p.summary.Records+p.summary.SkippedLines == 0 && bytes.HasSuffix(d.list, []byte(`"events":`)) {
		p.recognise(KindLog) // a search of CloudWatch that found nothing
	}
	return p.endList("")
}

// abandonJSON gives up on a document that was cut off. Its complete items have been read.
func (p *parser) abandonJSON() error {
	d := p.json
	p.json = nil
	if d == nil {
		return nil
	}
	if d.list != nil && len(d.item) == 0 {
		p.recordLine = p.line
	}
	p.skip(p.recordLine, max(p.line-p.recordLine, 1))
	if d.list == nil {
		return nil
	}
	return p.endJSONList(d)
}
