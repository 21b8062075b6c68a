package live

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestTheMinorVersionIsTheEmulatedOne(t *testing.T) {
	for answer, want := range map[string]uint{
		`{"gitVersion":"v1.34.3","emulationMajor":"1","emulationMinor":"32"}`:        32,
		`{"gitVersion":"v1.34.3-eks-1","emulationMajor":"1","emulationMinor":"33+"}`: 33,
		`{"gitVersion":"v1.31.2"}`: 31,
		`{}`:                       0,
	} {
		from := sourceOf(t, time.Minute, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
		if got := minorOf(from.version(t.Context())); got != want {
			t.Errorf("%s gives %d, want %d", answer, got, want)
		}
	}
}
