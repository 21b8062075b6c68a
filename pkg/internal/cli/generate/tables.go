package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/contract/diagnosis"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/all"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/causes"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/glossary"
)

// table is a generated part of the manual.
type table struct {
	// page is its file, and name tells it from the others there.
	page, name string
	markdown   string
	// introduction, if set, opens the page where that does not exist yet.
	introduction string
}

// tables returns the manual's tables of commands, codes, causes and risks.
func tables() []table {
	found := []table{commandTable(), causeTable(), riskTable()}
	for _, definition := range glossary.Definitions() {
		found = append(found, codeTable(definition))
	}
	return found
}

func commandTable() table {
	var rows [][]string
	for _, definition := range all.Definitions {
		if !definition.HasCommand() {
			continue
		}
		command := "kubectl fix " + definition.Name
		rows = append(rows, []string{definition.Symptom, fmt.Sprintf("[`%s`](%s)", command, glossary.PageOf(definition))})
	}
	return table{page: "README.md", name: "commands", markdown: markdown([]string{"Symptom", "Command"}, rows)}
}

func codeTable(definition *diagnosis.Definition) table {
	var rows [][]string
	for _, code := range definition.Codes {
		rows = append(rows, []string{"`" + string(code.Name) + "`", code.Meaning, cmp.Or(glossary.Remedies(code), "none")})
	}
	return table{
		page: glossary.PageOf(definition), name: "codes", markdown: markdown([]string{"Code", "Meaning", "Remedies, safest first"}, rows),
		introduction: fmt.Sprintf("# kubectl fix %s\n\n%s\n\n```sh\n%s\n```\n\n## Findings\n\n",
			definition.Name, strings.Join(strings.Fields(definition.Long), " "), strings.TrimSpace(strings.ReplaceAll(definition.Example, "\n  ", "\n"))),
	}
}

func causeTable() table {
	var rows [][]string
	for _, cause := range causes.All {
		rows = append(rows, []string{"`" + string(cause.Name) + "`", cause.Meaning, cause.TestedOn})
	}
	return table{page: glossary.CausesPage, name: "causes", markdown: markdown([]string{"`cause`", "Meaning", "Tested on"}, rows)}
}

func riskTable() table {
	var rows [][]string
	for _, each := range risk.All {
		rows = append(rows, []string{"`" + string(each.Name) + "`", each.Meaning})
	}
	return table{page: glossary.RisksPage, name: "risks", markdown: markdown([]string{"Risk", "Accepting it means"}, rows)}
}

func markdown(header []string, rows [][]string) string {
	var written strings.Builder
	fmt.Fprintf(&written, "| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(&written, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		written.WriteString("|\n")
	}
	return written.String()
}
