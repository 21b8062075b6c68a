package files

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// auditOpening is how the API server itself starts each entry. Its fields are
// then in a fixed order, with the verb and the object before any body.
var auditOpening = []byte(`{"kind":"Event","apiVersion":"audit.k8s.io/`)

// auditLine decodes an entry only if its verb and its object's name are wanted.
func (p *parser) auditLine(line []byte) error {
	verb, rest := valueAfter(line, `,"verb":"`, '"')
	if verb == nil {
		return p.audit(line)
	}
	if !p.isWantedVerb(verb) {
		p.found(KindAudit)
		return nil
	}
	if reference, _ := valueAfter(rest, `Ref":{`, '}'); reference != nil {
		if call, isPlain := callIn(string(verb), string(reference)); isPlain && !p.Sink.Wants(call) {
			p.found(KindAudit)
			return nil
		}
	}
	return p.audit(line)
}

// callIn reads the members of an objectRef, which are all strings. It gives up on anything but the API server's own form.
func callIn(verb, members string) (call evidence.Call, isPlain bool) {
	call.Verb = verb
	for member := range strings.SplitSeq(members, ",") {
		colon := strings.IndexByte(member, ':')
		if colon < 0 || len(member) < colon+3 || member[colon+1] != '"' || member[len(member)-1] != '"' {
			return call, false
		}
		switch value := member[colon+2 : len(member)-1]; member[:colon] {
		case `"apiGroup"`:
			call.Group = value
		case `"resource"`:
			call.Resource = value
		case `"subresource"`:
			call.Subresource = value
		case `"namespace"`:
			call.Namespace = value
		case `"name"`:
			call.Name = value
		}
	}
	return call, call.Resource != ""
}

func (p *parser) isWantedVerb(verb []byte) bool {
	return p.Verbs == nil || slices.ContainsFunc(p.Verbs, func(wanted string) bool { return wanted == string(verb) })
}

func valueAfter(line []byte, key string, end byte) (value, rest []byte) {
	start := bytes.Index(line, []byte(key))
	if start < 0 {
		return nil, nil
	}
	line = line[start+len(key):]
	length := bytes.IndexByte(line, end)
	if length < 0 {
		return nil, nil
	}
	return line[:length], line[length:]
}

type auditEntry struct {
	Stage, RequestURI, Verb, UserAgent string
	User, ImpersonatedUser             struct{ Username string }
	ObjectRef                          struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus                     struct{ Code int }
	RequestObject, ResponseObject      json.RawMessage
	RequestReceivedTimestamp           time.Time
}

func (p *parser) audit(content []byte) error {
	var entry auditEntry
	if err := json.Unmarshal(content, &entry); err != nil {
		return malformedError{err}
	} else if entry.Verb == "" {
		return errUnreadable
	}
	origin, about := p.found(KindAudit), entry.ObjectRef
	call := evidence.Call{Verb: entry.Verb, Group: about.APIGroup, Resource: about.Resource, Subresource: about.Subresource, Namespace: about.Namespace, Name: about.Name}
	if (entry.Stage != "ResponseComplete" && entry.Stage != "") || !p.isWantedVerb([]byte(entry.Verb)) || !p.Sink.Wants(call) {
		return nil
	}
	p.Sink.Request(evidence.Request{
		Call: call, Time: entry.RequestReceivedTimestamp, URI: entry.RequestURI, Code: entry.ResponseStatus.Code, DryRun: entry.isDryRun(),
		User: entry.User.Username, Impersonated: entry.ImpersonatedUser.Username, Tool: entry.UserAgent,
		Body: entry.RequestObject, Response: entry.ResponseObject, Origin: origin,
	})
	return nil
}

func (e *auditEntry) isDryRun() bool {
	if strings.Contains(e.RequestURI, "dryRun=") {
		return true
	}
	var options struct {
		DryRun        []string
		DeleteOptions struct{ DryRun []string }
	}
	return bytes.Contains(e.RequestObject, []byte(`"dryRun"`)) && json.Unmarshal(e.RequestObject, &options) == nil &&
		len(options.DryRun)+len(options.DeleteOptions.DryRun) > 0
}
