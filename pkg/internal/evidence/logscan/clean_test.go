package logscan

import (
	"strings"
	"testing"
)

func TestNoCutPartsACredentialFromItsName(t *testing.T) {
	for padding := range 400 {
		line := strings.Repeat("x ", 300) + "postgres://app:canary@db" + strings.Repeat(" ", padding) + "the clue"
		got := presentable([]byte(line), strings.Index(line, "the clue"))
		if strings.Contains(got, "ary") || !strings.Contains(got, "the clue") {
			t.Fatalf("got %s", got)
		}
	}
}
