package render

import (
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/text"
)

const gapCommandsLead = "To settle that, save this output and give it with --from:"

func gapCommands(gaps []v1.Gap) []string {
	return lists.Filter(lists.Unique(lists.Map(gaps, func(gap v1.Gap) string { return gap.Command })), func(command string) bool { return command != "" })
}

// gapLikeness keeps apart the gaps whose detail is their point.
func gapLikeness(gap v1.Gap) string {
	if gap.Reason == v1.GapUndecidable || gap.Reason == v1.GapElsewhere {
		return gap.Detail
	}
	return string(gap.Reason)
}

func (p *page) gapCommands(gaps []v1.Gap) {
	const shown = 6
	commands := gapCommands(gaps)
	for i, command := range commands {
		if i == 0 {
			p.line(plain, gapCommandsLead)
		} else if i == shown && p.Format != Wide {
			p.hanging("  ", "  ", dim, text.Count(len(commands)-i, "more command")+": see -o wide")
			return
		}
		p.command("  ", command)
	}
}

func (t ticket) gapCommands(gaps []v1.Gap) {
	for i, command := range gapCommands(gaps) {
		if i == 0 {
			t.printf("\n%s\n", inert(gapCommandsLead))
		}
		t.code("", command)
	}
}
