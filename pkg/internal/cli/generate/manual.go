package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const endMark = "<!-- end of generated table -->\n"

func startMark(name string) string { return "<!-- make generate: " + name + " -->\n" }

// manual returns each page that has a generated table, with its tables renewed.
func manual() (map[string]string, error) {
	pages := map[string]string{}
	for _, each := range tables() {
		if _, isRead := pages[each.page]; !isRead {
			content, err := os.ReadFile(each.page)
			if errors.Is(err, fs.ErrNotExist) && each.introduction != "" {
				content, err = []byte(each.introduction+startMark(each.name)+endMark), nil
			}
			if err != nil {
				return nil, err
			}
			pages[each.page] = string(content)
		}
		before, rest, _ := strings.Cut(pages[each.page], startMark(each.name))
		_, after, isMarked := strings.Cut(rest, endMark)
		if !isMarked {
			return nil, fmt.Errorf("%s lacks the lines %q and %q", each.page, startMark(each.name), endMark)
		}
		// Without the blank line, Markdown would take the mark for a row.
		pages[each.page] = before + startMark(each.name) + each.markdown + "\n" + endMark + after
	}
	return pages, nil
}
