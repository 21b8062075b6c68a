package iam

import (
	"fmt"
	"slices"
	"strings"
)

// truth has a third value, for what is not known. And is min, and or is max.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) not() truth { return yes - t }

func anyOf(values []string, test func(string) truth) truth {
	result := no
	for _, value := range values {
		result = max(result, test(value))
	}
	return result
}

type condition struct {
	operator, key string
	values        []string
}

func (c condition) String() string {
	return fmt.Sprintf("%s %s %s", c.operator, c.key, encode(c.values))
}

// comparison returns nil for an operator that is not about strings or ARNs.
func comparison(operator string) (compare func(wanted, actual string) bool, isNegated bool) {
	switch operator {
	case "StringEquals", "StringNotEquals":
		compare = func(wanted, actual string) bool { return wanted == actual }
	case "StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase":
		compare = strings.EqualFold
	case "StringLike", "StringNotLike":
		compare = isLike
	case "ArnEquals", "ArnLike", "ArnNotEquals", "ArnNotLike":
		compare = isLikeARN
	}
	return compare, strings.Contains(operator, "Not")
}

// isLikeARN matches the six parts one by one, so a wildcard does not reach into the next.
func isLikeARN(pattern, arn string) bool {
	return pattern == "*" || slices.EqualFunc(strings.SplitN(pattern, ":", 6), strings.SplitN(arn, ":", 6), isLike)
}

// parts splits an operator such as ForAnyValue:StringLikeIfExists.
func (c condition) parts() (set, base string, ifExists bool) {
	set, base, hasSet := strings.Cut(c.operator, ":")
	if !hasSet {
		set, base = "", set
	}
	base, ifExists = strings.CutSuffix(base, "IfExists")
	return set, base, ifExists
}

func (c condition) holds(request Request) truth {
	actual, isPresent := request.lookup(c.key)
	if c.operator == "Null" {
		return anyOf(c.values, func(wantsAbsent string) truth {
			if strings.EqualFold(wantsAbsent, "true") {
				return isPresent.not()
			}
			return isPresent
		})
	}
	set, base, ifExists := c.parts()
	compare, isNegated := comparison(base)
	switch {
	case isPresent == maybe || compare == nil || !slices.Contains([]string{"", "ForAnyValue", "ForAllValues"}, set):
		return maybe
	case strings.HasPrefix(base, "Arn") && ParseARN(actual) == ARN{}:
		return maybe
	case isPresent == no && set == "ForAnyValue" && ifExists: // AWS documents both answers
		return maybe
	case isPresent == no:
		return truthOf(set == "ForAllValues" || (set == "" && (ifExists || isNegated)))
	}
	matches := anyOf(c.values, func(wanted string) truth {
		if hasVariable(wanted) {
			return maybe
		}
		return truthOf(compare(wanted, actual))
	})
	if isNegated {
		return matches.not()
	}
	return matches
}

func hasVariable(value string) bool { return strings.Contains(value, "${") }

// isLike matches * and ?, which also stand for colons and slashes.
func isLike(pattern, s string) bool {
	wanted, actual := []rune(pattern), []rune(s)
	w, star, resume := 0, -1, 0
	for a := 0; a < len(actual); {
		switch {
		case w < len(wanted) && wanted[w] == '*':
			star, resume = w, a
			w++
		case w < len(wanted) && (wanted[w] == '?' || wanted[w] == actual[a]):
			w, a = w+1, a+1
		case star >= 0:
			resume++
			w, a = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(wanted[w:]), "*") == ""
}
