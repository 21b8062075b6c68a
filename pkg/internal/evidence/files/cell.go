package files

import (
	"bytes"
	"regexp"
)

// CloudWatch's tabular exports put a log line in one cell, and more cells may follow it.
var (
	csvHeader   = regexp.MustCompile(`^"?@?timestamp"?[,;]"?@?message\b`)
	quotedCell  = regexp.MustCompile(`^((?:[^"]|"")*)"(?:[,;]|$)`)
	leadingTime = regexp.MustCompile(`^"?(\d{13})"?[,;]`)
)

// cell is the line from start on, without the quoting and the later cells of a table that the prefix shows it to be in.
func cell(line []byte, start int) []byte {
	prefix, content := line[:start], line[start:]
	switch {
	case bytes.HasSuffix(prefix, []byte(`"`)):
		if match := quotedCell.FindSubmatch(content); match != nil {
			return bytes.ReplaceAll(match[1], []byte(`""`), []byte(`"`))
		}
	case bytes.HasPrefix(prefix, []byte("EVENTS\t")): // aws --output text
		if end := bytes.LastIndexByte(content, '\t'); end >= 0 {
			return content[:end]
		}
	case bytes.HasPrefix(prefix, []byte("| ")): // Markdown
		content, _, _ = bytes.Cut(content, []byte(" |"))
	}
	return content
}
