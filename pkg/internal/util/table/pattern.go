package table

import (
	"regexp"
	"sync"
)

// Pattern is a regular expression that is compiled on first use. One that a row leaves out matches everything.
type Pattern struct {
	compiled func() *regexp.Regexp
}

// UnmarshalText takes the expression.
func (p *Pattern) UnmarshalText(text []byte) error {
	expression := string(text)
	p.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return nil
}

// Match returns what the named groups matched. Groups may share a name, and empty ones are left out.
func (p Pattern) Match(message string) (values map[string]string, isMatch bool) {
	if p.compiled == nil {
		return map[string]string{}, true
	}
	groups := p.compiled().FindStringSubmatch(message)
	if groups == nil {
		return nil, false
	}
	values = map[string]string{}
	for i, name := range p.compiled().SubexpNames() {
		if name != "" && groups[i] != "" {
			values[name] = groups[i]
		}
	}
	return values, true
}

// HasGroup reports whether the expression has a group of this name.
func (p Pattern) HasGroup(name string) bool {
	return p.compiled != nil && p.compiled().SubexpIndex(name) >= 0
}
