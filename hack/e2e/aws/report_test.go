package aws_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

// report is a run of `kubectl fix`. Its methods fail the test unless they hold.
type report struct {
	v1.Report
	site    *site
	printed string
}

func (s *site) fix(want v1.Outcome, line string) *report {
	s.t.Helper()
	r := &report{site: s}
	r.printed = s.plugin("fix "+line, &r.Report).String()
	return r.holds(r.Outcome == want, "the outcome is %s, want %s", r.Outcome, want)
}

func (r *report) holds(isSo bool, format string, args ...any) *report {
	r.site.t.Helper()
	if !isSo {
		r.site.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), r.printed)
	}
	return r
}

func sameSet[T ~string](a, b []T) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// finds lists every finding that is a problem.
func (r *report) finds(want ...v1.Code) *report {
	r.site.t.Helper()
	var got []v1.Code
	for _, finding := range r.Findings {
		if finding.Severity != v1.SeverityInfo {
			got = append(got, finding.Code)
		}
	}
	return r.holds(len(got) == len(want) && sameSet(got, want), "found %q, want %q", got, want)
}

func (r *report) rates(want v1.Confidence) *report {
	r.site.t.Helper()
	return r.holds(r.Findings[0].Confidence == want, "the first finding is not %s", want)
}

// plans lists every chosen remedy.
func (r *report) plans(want ...string) *report {
	r.site.t.Helper()
	var got []string
	for _, finding := range r.Findings {
		for _, remedy := range finding.Remedies {
			if remedy.Chosen {
				got = append(got, remedy.Name)
			}
		}
	}
	return r.holds(sameSet(got, want), "chose %q, want %q", got, want)
}

// lacks lists the reason of every gap.
func (r *report) lacks(want ...v1.GapReason) *report {
	r.site.t.Helper()
	var got []v1.GapReason
	for _, gap := range r.Gaps {
		got = append(got, gap.Reason)
	}
	return r.holds(sameSet(got, want), "the gaps are %q, want %q", got, want)
}

// unsaid returns the first part that no string of the document holds. A part that starts with ! must be in none.
func unsaid(document any, parts []string) string {
	content, _ := json.Marshal(document)
	for _, part := range parts {
		wanted, isBanned := strings.CutPrefix(part, "!")
		quoted, _ := json.Marshal(wanted)
		if strings.Contains(string(content), string(quoted[1:len(quoted)-1])) == isBanned {
			return part
		}
	}
	return ""
}

func (r *report) says(parts ...string) *report {
	r.site.t.Helper()
	part := unsaid(r.Report, parts)
	return r.holds(part == "", "it should say %q", part)
}

func (r *report) commands(remedy string) (commands []string) {
	for _, finding := range r.Findings {
		for _, offered := range finding.Remedies {
			for _, step := range offered.Manual {
				if offered.Name == remedy && step.Command != "" {
					commands = append(commands, step.Command)
				}
			}
		}
	}
	return commands
}

// follow runs a manual remedy's commands, as they were printed.
func (r *report) follow(remedy string) {
	r.site.t.Helper()
	commands := r.commands(remedy)
	r.holds(len(commands) > 0, "no commands for %s", remedy)
	r.site.sh(strings.Join(commands, "\n"))
}

func (r *report) fillGaps() {
	r.site.t.Helper()
	r.site.fillGaps(r.Gaps)
}

// fillGaps runs the gaps' commands, as they were printed, in the folder "saved".
func (s *site) fillGaps(gaps []v1.Gap) {
	s.t.Helper()
	script := "rm -rf saved; mkdir saved; cd saved"
	for _, gap := range gaps {
		if gap.Command == "" {
			s.t.Fatalf("no command for %+v", gap)
		}
		script += "\n" + gap.Command
	}
	s.sh(script)
}
