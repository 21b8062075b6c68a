// Package iam reads and evaluates AWS's IAM policies. Where IAM's answer rests
// on something that is not known here, the answer is Undecided, never a guess.
package iam

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Policy is a trust policy or a permissions policy.
type Policy struct {
	statements []statement
	// document is kept as it was written, so that an addition drops nothing.
	document json.RawMessage
}

type statement struct {
	Sid, Effect             string
	Principal, NotPrincipal principals
	Action, NotAction       oneOrMany[string]
	Resource, NotResource   oneOrMany[string]
	Condition               map[string]map[string]oneOrMany[scalar]
}

type oneOrMany[T any] []T

func (o *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*[]T)(o))
	}
	*o = make([]T, 1)
	return json.Unmarshal(data, &(*o)[0])
}

// scalar is a condition's value. IAM takes numbers and booleans without quotes too.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[:1], `"{[`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// principals are by type, such as Federated.
type principals map[string]oneOrMany[string]

func (p *principals) UnmarshalJSON(data []byte) error {
	if string(data) == `"*"` {
		*p = principals{"AWS": {"*"}}
		return nil
	}
	return json.Unmarshal(data, (*map[string]oneOrMany[string])(p))
}

// Parse takes a document as JSON, URL-encoded as the API sends it, or as a JSON string of either.
func Parse(content []byte) (*Policy, error) {
	document := strings.TrimSpace(string(content))
	if strings.HasPrefix(document, `"`) {
		if err := json.Unmarshal([]byte(document), &document); err != nil {
			return nil, fmt.Errorf("the policy is not valid JSON: %w", err)
		}
	}
	if strings.HasPrefix(document, "%") {
		var err error
		if document, err = url.PathUnescape(document); err != nil { // a plus sign is no space here
			return nil, fmt.Errorf("the policy's URL encoding is damaged: %w", err)
		}
	}
	var parsed struct{ Statement oneOrMany[statement] }
	if err := json.Unmarshal([]byte(document), &parsed); err != nil {
		return nil, fmt.Errorf("the policy is not valid: %w", err)
	}
	if parsed.Statement == nil {
		return nil, errors.New("the policy has no Statement")
	}
	for i, s := range parsed.Statement {
		if s.Effect != "Allow" && s.Effect != "Deny" {
			return nil, fmt.Errorf("the Effect of the policy's %s is %q, not Allow or Deny", s.name(i), s.Effect)
		}
		if (len(s.Action) == 0) == (len(s.NotAction) == 0) {
			return nil, fmt.Errorf("the policy's %s needs either Action or NotAction", s.name(i))
		}
	}
	return &Policy{parsed.Statement, json.RawMessage(document)}, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Policy) UnmarshalJSON(data []byte) error {
	parsed, err := Parse(data)
	if err == nil {
		*p = *parsed
	}
	return err
}

// String is the document on one line, with its keys in order.
func (p *Policy) String() string { return encode(p.tree()) }

func (p *Policy) tree() map[string]any {
	var tree map[string]any
	decoder := json.NewDecoder(bytes.NewReader(p.document))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // Parse has decoded it
	return tree
}

func encode(value any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it is made of maps, lists and strings
	return strings.TrimSpace(encoded.String())
}

// IsTrust reports whether the policy names principals, as only a trust policy does.
func (p *Policy) IsTrust() bool {
	return slices.ContainsFunc(p.statements, func(s statement) bool { return s.Principal != nil || s.NotPrincipal != nil })
}

func (s statement) name(index int) string {
	if s.Sid != "" {
		return fmt.Sprintf("statement %d (%s)", index+1, s.Sid)
	}
	return fmt.Sprintf("statement %d", index+1)
}

// conditions are in a stable order.
func (s statement) conditions() []condition {
	var all []condition
	for _, operator := range slices.Sorted(maps.Keys(s.Condition)) {
		for _, key := range slices.Sorted(maps.Keys(s.Condition[operator])) {
			c := condition{operator: operator, key: key}
			for _, value := range s.Condition[operator][key] {
				c.values = append(c.values, string(value))
			}
			all = append(all, c)
		}
	}
	return all
}

// Grant is one statement of a permissions policy.
type Grant struct {
	Actions, Resources []string
	// Tag, if set, is a key that the resource must have.
	Tag string
}

// Granting writes a permissions policy.
func Granting(grants ...Grant) string {
	var statements []any
	for _, grant := range grants {
		s := map[string]any{"Effect": "Allow", "Action": grant.Actions, "Resource": grant.Resources}
		if grant.Tag != "" {
			s["Condition"] = map[string]any{"Null": map[string]any{"aws:ResourceTag/" + grant.Tag: "false"}}
		}
		if len(grant.Actions) > 0 {
			statements = append(statements, s)
		}
	}
	return encode(map[string]any{"Version": "2012-10-17", "Statement": statements})
}
