package lab

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

type verdictRecorder struct {
	testing.TB
	said string
}

func (r *verdictRecorder) Skip(args ...any) { r.said = "skip: " + fmt.Sprint(args...) }
func (r *verdictRecorder) Fatalf(format string, args ...any) {
	r.said = "fail: " + fmt.Sprintf(format, args...)
}

func TestTheKubeadmTierIsSkippedOnlyOutsideCI(t *testing.T) {
	for isCI, want := range map[bool]string{false: "skip: ", true: "fail: "} {
		recorder := &verdictRecorder{TB: t}
		skipOrFail(recorder, errors.New("it needs root"), isCI)
		if !strings.HasPrefix(recorder.said, want) || !strings.Contains(recorder.said, "it needs root") {
			t.Errorf("with CI=%t: %q", isCI, recorder.said)
		}
	}
}

func TestCheckKubeadmGivesAReason(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if err := CheckKubeadm(); err == nil || !strings.Contains(err.Error(), "it needs") {
		t.Errorf("got %v", err)
	}
}
