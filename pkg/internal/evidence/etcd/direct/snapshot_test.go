package direct

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"testing"
)

func TestOnlyAWholeSnapshotChecksOut(t *testing.T) {
	data := bytes.Repeat([]byte("page"), 128)
	sum := sha256.Sum256(data)
	whole := slices.Concat(data, sum[:])
	for name, content := range map[string][]byte{"whole": whole, "empty": nil, "cut off": whole[:500], "damaged": slices.Concat([]byte("P"), whole[1:])} {
		if err := check(bytes.NewReader(content), int64(len(content))); (err == nil) != (name == "whole") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
