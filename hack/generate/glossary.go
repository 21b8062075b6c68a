package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

const apiFolder = "pkg/api/v1"

var (
	declaration = regexp.MustCompile(`(?m)\b(Code|Cause|Risk) += "([^"]+)"`)
	kinds       = map[string]string{"Code": "finding", "Cause": "cause", "Risk": "risk"}

	// A table describes codes if its first heading is one of these.
	headings = map[string]string{"Code": "finding", "`cause`": "cause", "Risk": "risk"}
	quoted   = regexp.MustCompile("`([a-z-]+)`")
	link     = regexp.MustCompile(`\[([^]]+)]\([^)]+\)`)
	footnote = regexp.MustCompile(`(?m)^\\\* (.*)`)
)

// glossary takes each code's row from the manual, and fails if a code has none or a row has no code.
func glossary() (any, error) {
	declared := map[[2]string]bool{}
	err := eachFile(apiFolder+"/*.go", func(_, content string) {
		for _, match := range declaration.FindAllStringSubmatch(content, -1) {
			declared[[2]string{kinds[match[1]], match[2]}] = true
		}
	})
	var terms []v1.Term
	if err := cmp.Or(err, eachFile("docs/*.md", func(page, content string) { terms = append(terms, termsIn(page, content)...) })); err != nil {
		return nil, err
	}
	var wrong []string
	for _, term := range terms {
		if !declared[[2]string{term.Kind, term.Code}] {
			wrong = append(wrong, fmt.Sprintf("%s describes the %s %s, which does not exist", term.Page, term.Kind, term.Code))
		}
	}
	for code := range declared {
		if !slices.ContainsFunc(terms, func(term v1.Term) bool { return code == [2]string{term.Kind, term.Code} }) {
			wrong = append(wrong, fmt.Sprintf("no table in docs describes the %s %s", code[0], code[1]))
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		return nil, fmt.Errorf("%s", strings.Join(wrong, "\n"))
	}
	slices.SortStableFunc(terms, func(a, b v1.Term) int { return cmp.Compare(a.Code, b.Code) })
	return terms, nil
}

func eachFile(pattern string, visit func(path, content string)) error {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		visit(filepath.ToSlash(path), string(content))
	}
	return nil
}

func termsIn(page, content string) (terms []v1.Term) {
	var header []string
	for line := range strings.Lines(content) {
		cells := strings.Split(strings.Trim(line, "| \r\n"), " | ")
		switch {
		case !strings.HasPrefix(line, "|"):
			header = nil
		case header == nil:
			header = cells
		case headings[header[0]] != "" && len(cells) == len(header):
			for _, code := range quoted.FindAllStringSubmatch(cells[0], -1) {
				term := v1.Term{Code: code[1], Kind: headings[header[0]], Page: page, Meaning: plain(cells[1])}
				if i := slices.IndexFunc(header, func(heading string) bool { return strings.HasPrefix(heading, "Remed") }); i >= 0 {
					term.Remedies = plain(cells[i])
				}
				if note := footnote.FindStringSubmatch(content); note != nil && strings.Contains(line, `\*`) {
					term.Remedies += ". * " + plain(note[1])
				}
				terms = append(terms, term)
			}
		}
	}
	return terms
}

func plain(cell string) string {
	return strings.NewReplacer("`", "", `\*`, "*").Replace(link.ReplaceAllString(cell, "$1"))
}
